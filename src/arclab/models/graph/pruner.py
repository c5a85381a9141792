"""Coarse to fine: a cheap first-order CRF keeps a few heads for each word."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Int

from arclab._support.loops import arg_max, at, put, tabulate
from arclab.data.batches import Example
from arclab.data.corpus import Corpus
from arclab.decoders import Decoder, Eisner1, Mst
from arclab.decoders.base import NO_HEAD
from arclab.models.graph.parser import GraphParser
from arclab.pipeline.stage import Stage


class Pruner(Stage):
    """Keeps each word's likeliest heads, by the marginals of a first-order parser.

    Args:
        parser: That parser.
        heads: The most that a word keeps.
        threshold: The lowest probability kept, as a share of that of the word's likeliest head.
    """

    parser: GraphParser
    heads: int
    threshold: float

    name = "pruner"
    keys = ("parser", "heads", "threshold")
    writes = ("candidates",)

    def __call__(self, corpus: Corpus) -> Corpus:
        kept = self.each(self.candidates, self.words(corpus), corpus, np.float32(self.threshold))
        return replace(corpus, candidates=kept)

    def for_training(self, corpus: Corpus) -> Corpus:
        """The corpus with more candidates than in parsing, each word's target among them."""
        kept = self.each(self.candidates, self.words(corpus), corpus, self.training_threshold)
        return replace(corpus, candidates=np.column_stack([corpus.heads, kept]))

    @property
    def training_threshold(self) -> np.float32:
        """A lower threshold, since a pruner is too sure of its own training data."""
        return np.float32(self.threshold / 10)

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.parser.attributes

    @property
    def reads(self) -> set[str]:
        return self.parser.reads

    @property
    def settings(self) -> dict[str, Any]:
        return {"pruner.heads": self.heads, "pruner.threshold": self.threshold}

    def candidates(self, example: Example, threshold: Array) -> Int[Array, "n heads"]:
        """Each word's likeliest heads, and then `NO_HEAD`.

        The first is its head in the best projective tree, so that every decoder finds a tree.
        """
        scores = self.parser.scores(example)
        tree = Eisner1(self.parser.decoder.single_root).best(scores)
        probability, _ = self.parser.exact_for(example).marginals(scores)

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


def first_order(decoder: Decoder) -> Decoder:
    """The decoder whose marginals prune for this one."""
    return (Eisner1 if decoder.projective else Mst)(decoder.single_root)
