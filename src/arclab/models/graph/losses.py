"""The losses by which a network learns heads: word by word, or on whole trees."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import Partial
from jaxtyping import Bool, Float

from arclab.data.batches import Example, Layout
from arclab.decoders import Eisner1, Scores, learning
from arclab.decoders.base import NO_HEAD, exact
from arclab.encoders.base import Vectors
from arclab.learners.neural import cross_entropy
from arclab.models.graph.parser import GraphParser
from arclab.models.graph.pruner import Pruner
from arclab.models.graph.roles import Projection
from arclab.scorers import NeuralScorer
from arclab.scorers.base import Roles

TOGETHER = 32  # the sentences that an accelerator searches at once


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
        vectorised: Whether to search as suits an accelerator. By default, on one.
    """

    parser: GraphParser
    pruner: Pruner | None
    is_crf: bool
    augment: float
    vectorised: bool = eqx.field(default_factory=lambda: jax.default_backend() != "cpu")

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
        """The sum over the sentences of a minibatch, which lie end to end in its rows.

        Their number varies, and JAX cannot go backwards through such a loop. So each step of it
        takes its own gradient.
        """
        words = jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:]), target._replace(roles=roles))
        fixed, size = lax.stop_gradient(words), layout.position.shape[1]
        lengths = jnp.where(layout.position == 0, layout.length, 0).ravel()
        together = TOGETHER if self.vectorised else 1
        roots = jnp.flatnonzero(lengths, size=len(lengths) + together, fill_value=len(lengths))

        def of_root(root: Array) -> tuple[Array, Roles]:
            example = jax.tree.map(partial(_rows, root + jnp.arange(size)), fixed)
            example = example._replace(length=_rows(root, lengths))
            loss = jax.value_and_grad(lambda roles: self.of_sentence(example._replace(roles=roles)))
            return loss(example.roles)

        def add_group(number: Array, sums: tuple[Array, Roles]) -> tuple[Array, Roles]:
            group = lax.dynamic_slice_in_dim(roots, number * together, together)
            losses, gradient = jax.vmap(of_root)(group) if self.vectorised else of_root(group[0])
            places = jnp.squeeze(group[:, None] + jnp.arange(size))
            added = {k: sums[1][k].at[places].add(gradient[k], mode="drop") for k in gradient}
            return sums[0] + losses.sum(), added

        zeros = jnp.float32(0), jax.tree.map(jnp.zeros_like, fixed.roles)
        loss, gradient = lax.fori_loop(0, -(-(lengths > 0).sum() // together), add_group, zeros)
        return loss + sum(jnp.vdot(gradient[k], words.roles[k] - fixed.roles[k]) for k in roles)

    def of_sentence(self, example: Example) -> Float[Array, ""]:
        """The loss on one sentence."""
        scores, gold = self.scores(example), example.heads
        if self.is_crf:
            every = learning.log_partition(self.parser.exact_for(example), scores)
            return every - scores.of_tree(gold)
        rival = learning.best(self.parser.decoder_for(example), scores)
        lead = scores.of_tree(jnp.where(rival == NO_HEAD, gold, rival)) - scores.of_tree(gold)
        return jax.nn.relu(lead)  # an inexact search may find a rival that is worse than the target

    def scores(self, example: Example) -> Scores:
        """The network's scores, with each arc's loss added, and the pruned arcs masked."""
        network: Any = self.parser.scorer
        h = jnp.arange(example.size)
        arc = network.scorer.arc_table(example.roles, h == 0).T
        scores = Scores(example.length, arc, vectorised=self.vectorised)
        is_gold = h[:, None] == example.heads
        arc += self.augment * example.cost * ~is_gold
        if self.pruner:  # as in a linear model's training, the target always survives
            arc = jnp.where(is_gold | _survivors(self.pruner, scores), arc, -jnp.inf)
        higher = {
            part: Partial(partial(_score, network.scorer, part), example.roles)
            for part in self.parser.parts(example)
            if part != "arc"
        }
        kept = self.pruner.heads + 1 if self.pruner else None
        return replace(scores, arc=arc, higher=higher, max_heads=kept)


def _survivors(pruner: Pruner, scores: Scores) -> Bool[Array, "h m"]:
    """The arcs that `Pruner.candidates` keeps in training, found for all words at once."""
    decoder, h = pruner.parser.decoder, jnp.arange(scores.size)[:, None]
    in_tree = h == learning.best(Eisner1(decoder.single_root), scores)
    p = learning.marginals(exact(decoder, "marginals"), scores)
    floor, p = pruner.training_threshold * p.max(0), jnp.where(in_tree | ~scores.is_arc, -1, p)
    likeliest = lax.top_k(p.T, min(pruner.heads - 1, scores.size))[1]
    return in_tree | ((h[..., None] == likeliest).any(-1) & (p >= floor))


def _score(scorer: NeuralScorer, part: str, roles: Roles, *positions: Array) -> Array:
    return scorer.score(roles, part, *positions)


def _rows(places: Array, array: Array) -> Array:
    return jnp.asarray(array).at[places].get(mode="fill", fill_value=0)
