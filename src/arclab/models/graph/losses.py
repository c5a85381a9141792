"""The losses by which a network learns heads: word by word, or on whole trees."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from arclab._support.compilation import via_cpu
from arclab._support.loops import add, at, when
from arclab._support.programs import as_kernel
from arclab.data.batches import Example, Layout
from arclab.decoders.parts import Parts, tree_parts
from arclab.encoders.base import Vectors
from arclab.learners.neural import cross_entropy
from arclab.learners.sparse import PartCounts
from arclab.models.graph.parser import Counts, GraphParser, tree_score
from arclab.models.graph.pruner import Pruner
from arclab.models.graph.roles import Projection
from arclab.scorers import NeuralScorer
from arclab.scorers.base import Roles


@dataclass(frozen=True)
class HeadSelection:
    """A softmax over the other positions of each word's sentence (Zhang et al. 2017)."""

    def __call__(
        self, stage: Projection, vectors: Vectors, layout: Layout, target: Example, key: Array
    ) -> Float[Array, ""]:
        roles = stage.of_rows(vectors, layout.position, key)
        return head_selection(stage.scorer, roles, layout, target)


def head_selection(
    scorer: NeuralScorer, roles: Roles, layout: Layout, target: Example
) -> Float[Array, ""]:
    """The sum over the words of -log P(head | word)."""
    root = layout.root
    is_possible = (root[..., None] == root[:, None]) & ~np.eye(root.shape[1], dtype=bool)
    scores = jax.vmap(scorer.arc_table)(roles, layout.position == 0)
    return cross_entropy(jnp.where(is_possible, scores, -1e9), root + target.heads, target.cost)


class TreeLoss(eqx.Module):
    """The hinge, max_y [score(y) + loss(y)] - score(target), or else a CRF's -log P(target).

    Args:
        parser: Searches by the network's scores.
        pruner: Keeps the candidate heads, if there is one.
        is_crf: Whether it sums over the trees, or takes the best.
        augment: The multiple of a tree's loss that is added to its score.
    """

    parser: GraphParser
    pruner: Pruner | None
    is_crf: bool
    augment: float

    def __call__(
        self, stage: Projection, vectors: Vectors, layout: Layout, target: Example, key: Array
    ) -> Float[Array, ""]:
        roles = stage.of_rows(vectors, layout.position, key)
        loss = self.of_rows(roles, layout, target)
        if self.is_crf and not self.pruner:
            return loss
        # Pruning goes by the arcs' scores, so those must also be good by themselves.
        return loss + head_selection(stage.scorer, roles, layout, target)

    def of_rows(self, roles: Roles, layout: Layout, target: Example) -> Float[Array, ""]:
        """The sum over the sentences of a minibatch."""
        fixed = lax.stop_gradient(roles)
        loss, gradient = via_cpu(partial(_of_rows, self))(target._replace(roles=fixed), layout)
        return loss + sum(jnp.vdot(gradient[k], roles[k] - fixed[k]) for k in roles)

    def of_sentence(self, example: Example) -> tuple[Float[Array, ""], Roles]:
        """The loss, and its gradient in the example's vectors."""
        scorer: Any = self.parser.scorer
        if self.pruner:
            # As in a linear model's training: the target survives, and the threshold is lower.
            likely = as_kernel(self.pruner.candidates, example, self.pruner.training_threshold)
            example = example._replace(candidates=jnp.column_stack([example.heads, likely]))
        loss, counts, arcs = as_kernel(self._expected if self.is_crf else self._rival, example)

        def lead(roles: Roles) -> Array:
            """How far the rivals' score is ahead of the target's."""
            ahead, is_root = jnp.float32(0), jnp.arange(example.size) == 0
            if arcs is not None:
                ahead += jnp.vdot(arcs.T, scorer.scorer.arc_table(roles, is_root))
            for kind, counted in counts.items():
                scores = jax.vmap(partial(scorer.scorer.score, roles, kind))(*counted.parts.T)
                is_used = jnp.arange(len(counted.parts)) < counted.used
                ahead -= jnp.where(is_used, counted.weights, 0) @ scores
            return ahead

        ahead, gradient = jax.value_and_grad(lead)(example.roles)
        if self.is_crf:
            return loss, gradient
        # An inexact search may find a rival that is worse than the target.
        is_violated = loss + ahead > 0
        return is_violated * (loss + ahead), jax.tree.map(lambda g: g * is_violated, gradient)

    def _rival(self, example: Example) -> tuple[Array, Counts, None]:
        trees = self.parser.rival_trees(example, self.parser.scores(example, self.augment), 1)
        loss = self.augment * example.loss(example.heads, trees[0])
        return loss, self.parser.counts(example, trees, jnp.int32(0)), None

    def _expected(self, example: Example) -> tuple[Array, Counts, Float[Array, "n n"]]:
        """The arcs' marginals are exact. The many unlikely higher-order parts are sampled."""

        def visit(state: tuple[Counts, Array], parts: Parts, p: Array) -> tuple[Counts, Array]:
            counts, arcs = state
            seen = {kind: counts[kind].minus(parts[kind], p) for kind in parts if kind in counts}
            return counts | seen, add(arcs, *parts["arc"], value=p) if "arc" in parts else arcs

        scores = self.parser.scores(example, self.augment)
        target = tree_parts(example.heads, example.length)
        higher = {kind: PartCounts.of_target(*target[kind]) for kind in scores.higher}
        start = higher, jnp.zeros_like(scores.arc)
        log_partition, (higher, arcs) = self.parser.exact_for(example).expect(scores, visit, start)
        parts, count = target["arc"]
        counts = higher | {"arc": PartCounts(parts, jnp.ones(len(parts)), count)}
        return log_partition - tree_score(scores, example.heads), counts, arcs


def _of_rows(tree_loss: TreeLoss, words: Example, layout: Layout) -> tuple[Array, Roles]:
    count, size = layout.position.shape
    # With a spare row, so that a whole window follows each root.
    flat = jax.tree.map(lambda field: jnp.concatenate([*field, jnp.zeros_like(field[0])]), words)
    lengths = jnp.where(layout.position == 0, layout.length, 0).ravel()

    def add_sentence(root: Array, sums: tuple[Array, Roles]) -> tuple[Array, Roles]:
        window = partial(lax.dynamic_slice_in_dim, start_index=root, slice_size=size)

        def added(total: Array, gradient: Array) -> Array:
            return lax.dynamic_update_slice_in_dim(total, window(total) + gradient, root, 0)

        example = jax.tree.map(window, flat)._replace(length=at(lengths, root))
        loss, gradient = tree_loss.of_sentence(example)
        return sums[0] + loss, jax.tree.map(added, sums[1], gradient)

    def visit(i: Array, sums: tuple[Array, Roles]) -> tuple[Array, Roles]:
        return when(at(lengths, i) > 0, partial(add_sentence, i), sums)

    zeros = jnp.float32(0), jax.tree.map(jnp.zeros_like, flat.roles)
    loss, gradient = lax.fori_loop(0, count * size, visit, zeros)
    return loss, {k: g[:-size].reshape(words.roles[k].shape) for k, g in gradient.items()}
