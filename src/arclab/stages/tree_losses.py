"""A network's losses on whole trees. A search finds them, and says which parts they depend on."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from arclab._support.compilation import via_cpu
from arclab._support.loops import add, at, one_kernel, when
from arclab.data.batches import Example
from arclab.data.rows import Rows
from arclab.decoders.base import Parts, Scores
from arclab.scorers.parts import tree_parts
from arclab.scorers.products import Vectors
from arclab.scorers.sparse import Tally
from arclab.stages.graph import Tallies
from arclab.stages.products import ProductPruningStage, ProductStage


@dataclass(frozen=True)
class TreeLoss(ProductStage):
    """The hinge, max_y [score(y) + loss(y)] - score(target), or else -log P(target)."""

    pruner: ProductPruningStage | None
    is_crf: bool
    augment: float

    def __call__(self, vectors: Vectors, rows: Rows) -> Float[Array, ""]:
        """The sum over the sentences."""
        fixed = lax.stop_gradient(vectors)
        loss, gradient = via_cpu(partial(_of_rows, self))(fixed, rows)
        return loss + jnp.vdot(gradient, vectors - fixed)  # that value, with that gradient

    def of_sentence(self, example: Example) -> tuple[Float[Array, ""], Vectors]:
        """The loss, and its gradient in the example's vectors."""
        layout = self.layout
        if self.pruner:
            # As in a linear model's training: the target survives, and the threshold is lower.
            prune = one_kernel(self.pruner.candidates)
            likely = prune(self.plain, example, jnp.float32(self.pruner.training_threshold))
            example = example._replace(candidates=jnp.column_stack([example.heads, likely]))
        search = one_kernel(self._expected if self.is_crf else self._rival)
        loss, tallies, expected_arcs = search(example)

        def lead(vectors: Vectors) -> Array:
            """How far the rivals' score is ahead of the target's."""
            ahead, is_root = jnp.float32(0), jnp.arange(len(vectors)) == 0
            if expected_arcs is not None:
                ahead += jnp.vdot(expected_arcs.T, layout.arc_table(vectors, is_root))
            for kind, tally in tallies.items():
                scores = jax.vmap(partial(layout.score, vectors, kind))(*tally.parts.T)
                is_used = jnp.arange(len(tally.parts)) < tally.used
                ahead -= jnp.where(is_used, tally.weights, 0) @ scores
            return ahead

        ahead, gradient = jax.value_and_grad(lead)(example.words)
        if self.is_crf:
            return loss, gradient
        # An inexact search may find a rival that is worse than the target.
        return jnp.maximum(loss + ahead, 0), gradient * (loss + ahead > 0)

    def _rival(self, example: Example) -> tuple[Array, Tallies, None]:
        scores = self._scores(jnp.asarray(self.plain), self.sentence(example), self.augment)
        trees = self._search(scores, example, 1)
        loss = self.augment * example.loss(example.heads, trees[0])
        return loss, self._tallies(example, trees, jnp.int32(0)), None

    def _expected(self, example: Example) -> tuple[Array, Tallies, Float[Array, "n n"]]:
        """The arcs' marginals are exact. The many unlikely higher-order parts are sampled."""

        def visit(state: tuple[Tallies, Array], parts: Parts, p: Array) -> tuple[Tallies, Array]:
            tallies, arcs = state
            seen = {kind: tallies[kind].minus(parts[kind], p) for kind in parts if kind in tallies}
            return tallies | seen, add(arcs, *parts["arc"], value=p) if "arc" in parts else arcs

        scores = self._scores(jnp.asarray(self.plain), self.sentence(example), self.augment)
        target = tree_parts(example.heads, example.length)
        higher = {kind: Tally.of_target(*target[kind]) for kind in scores.higher}
        decoder = self._exact(example)
        loss, (higher, arcs) = decoder.expect(scores, visit, (higher, jnp.zeros_like(scores.arc)))
        for kind in self.parts(example):
            parts, count = target[kind]
            loss = lax.fori_loop(0, count, partial(_minus_score, scores, kind, parts), loss)
        parts, count = target["arc"]
        return loss, higher | {"arc": Tally(parts, jnp.ones(len(parts)), count)}, arcs


def _minus_score(scores: Scores, kind: str, parts: Array, i: Array, loss: Array) -> Array:
    return loss - scores.of({kind: tuple(at(parts, i))})


def _of_rows(tree_loss: TreeLoss, vectors: Vectors, rows: Rows) -> tuple[Array, Vectors]:
    count, size = rows.position.shape

    def flat(field: Array | np.ndarray) -> Array:
        """With a spare row, so that a whole window follows each root."""
        return jnp.concatenate([*field, jnp.zeros_like(field[0])])

    fields = [flat(field) for field in (vectors, rows.heads, rows.labels, rows.cost)]
    lengths = jnp.where(rows.position == 0, rows.length, 0).ravel()

    def add_sentence(root: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
        window = partial(lax.dynamic_slice_in_dim, start_index=root, slice_size=size)
        unused = [jnp.zeros((size, 0), int)] * (len(Example._fields) - 1 - len(fields))
        example = Example._make([at(lengths, root), *map(window, fields), *unused])
        loss, gradient = tree_loss.of_sentence(example)
        gradient += window(sums[1])
        return sums[0] + loss, lax.dynamic_update_slice_in_dim(sums[1], gradient, root, 0)

    def visit(i: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
        return when(at(lengths, i) > 0, partial(add_sentence, i), sums)

    zeros = jnp.float32(0), jnp.zeros_like(fields[0])
    loss, gradient = lax.fori_loop(0, count * size, visit, zeros)
    return loss, gradient[:-size].reshape(vectors.shape)
