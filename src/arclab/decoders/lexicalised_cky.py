"""Lexicalised CKY in O(n⁵): the obvious algorithm, on which Eisner's improves."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax

from arclab.decoders.base import Decoder, Scores
from arclab.decoders.chart import ChartDecoder
from arclab.decoders.eisner import Eisner1
from arclab.decoders.grammar import IMPOSSIBLE, Grammar, Way, Ways, item_kinds
from arclab.decoders.parts import RIGHT


@dataclass(frozen=True)
class Cky(ChartDecoder):
    """Lexicalised CKY, for projective trees whose score is a sum over their arcs.

    subtree(i, j, k) covers the words from i to j, and its head is word i + k.
    A head may take its left and right children in any order, so a tree has many derivations.
    """

    name = "cky"

    def grammar(self, scores: Scores) -> Grammar:
        [subtree] = item_kinds(RIGHT, size=scores.size, depth=scores.size, names=["subtree"])

        def join(i: Array, j: Array, k: Array) -> Ways:
            # T[i, j, h] = max_{r, m} T[i, r, h] + T[r + 1, j, m] + arc(h, m), or its mirror image
            h, words = i + k, j - i + 1

            def way(choice: Array) -> Way:
                r, m = i + lax.div(choice, words), i + lax.rem(choice, words)
                left, right = jnp.minimum(h, m), jnp.maximum(h, m)
                fits = (left <= r) & (r < right) & (m != 0)
                first = jnp.where(fits, subtree(i, r, left - i), IMPOSSIBLE)
                return Way(first, subtree(r + 1, j, jnp.maximum(right - r - 1, 0)), {"arc": (h, m)})

            splits = jnp.where(self.single_root & (h == 0), 1, j - i)
            return Ways(way, 0, splits * words)

        return Grammar(subtree(0, scores.length), {subtree: join}, depth=lambda _, i, j: j - i + 1)

    def for_size(self, size: int, pruned: bool) -> Decoder:
        return self if size <= 56 else Eisner1(self.single_root)
