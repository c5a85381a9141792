"""Coarse to fine: a cheap first-order CRF keeps a few heads for each word."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Int

from arclab._support.loops import arg_max, at, put, tabulate
from arclab.data.batches import Example
from arclab.decoders import Decoder, Eisner1, Mst
from arclab.decoders.base import NO_HEAD
from arclab.errors import require
from arclab.stages.base import Weights
from arclab.stages.graph import GraphStage, TreeStage


@dataclass(frozen=True)
class Pruning:
    enabled: bool | None = None  # by default, for the higher-order decoders
    heads: int = 10
    threshold: float = 1e-4
    epochs: int = 3

    def __post_init__(self) -> None:
        require(1 <= self.heads <= 50, "pruner.heads", self.heads, "it should be from 1 to 50")
        require(
            0 <= self.threshold <= 1, "pruner.threshold", self.threshold, "it should be from 0 to 1"
        )
        require(self.epochs >= 1, "pruner.epochs", self.epochs, "it should be 1 or more")

    def applies_to(self, decoder: Decoder) -> bool:
        return len(decoder.parts) > 1 if self.enabled is None else self.enabled


def first_order(decoder: Decoder) -> Decoder:
    """The decoder whose marginals prune for this one."""
    return (Eisner1 if decoder.projective else Mst)(decoder.single_root)


@dataclass(frozen=True)
class Pruner(TreeStage):
    heads: int  # the most that a word keeps
    threshold: float  # of a head's probability, as a share of that of the word's likeliest

    @property
    def training_threshold(self) -> float:
        """Lower, since a pruner is too sure of its own training data."""
        return self.threshold / 10

    def candidates(
        self, weights: Weights, example: Example, threshold: Array
    ) -> Int[Array, "n heads"]:
        """Each word's likeliest heads, and then `NO_HEAD`.

        The first is its head in the best projective tree, so that every decoder finds a tree.
        """
        scores = self.scores(weights, example)
        tree = Eisner1(self.decoder.single_root).best(scores)
        probability, _ = self._exact(example).marginals(scores)

        def likeliest(m: Array) -> Array:
            def keep_next(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
                kept, column = state
                column = put(column, at(kept, k - 1), value=-1)
                h, p = arg_max(lambda h: at(column, h), 0, example.length + 1)
                return put(kept, k, value=jnp.where(p >= floor, h, NO_HEAD)), column

            column = put(lax.dynamic_index_in_dim(probability, m, 1, keepdims=False), m, value=-1)
            floor = threshold * arg_max(lambda h: at(column, h), 0, example.length + 1)[1]
            kept = put(jnp.full(self.heads, NO_HEAD), 0, value=at(tree, m))
            return lax.fori_loop(1, self.heads, keep_next, (kept, column))[0]

        return tabulate(likeliest, example.length + 1, scores.size)


@dataclass(frozen=True)
class PruningStage(Pruner, GraphStage):
    name = "pruning"
