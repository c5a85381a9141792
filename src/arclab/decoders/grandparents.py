"""Projective decoding with grandparents and grand-siblings (Koo and Collins 2010).

O(n⁴), or O(K n³) where no word has more than K possible heads.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from arclab.decoders import candidates
from arclab.decoders.base import Decoder, Scores
from arclab.decoders.chart import ExactChartDecoder
from arclab.decoders.eisner import span_kinds
from arclab.decoders.grammar import Grammar, Items, Way, Ways
from arclab.decoders.parts import LEFT, RIGHT
from arclab.decoders.siblings import Eisner2, sibling_grammar


@dataclass(frozen=True)
class Eisner3(ExactChartDecoder):
    """The projective decoder with grand-siblings (model 1).

    It has the items of `Eisner2`, each built once for every possible head g of its first word.
    The index k says which of those heads g is.
    """

    name = "eisner3"
    parts: ClassVar[tuple[str, ...]] = ("arc", "sibling", "stop", "grandparent", "grandsibling")

    def grammar(self, scores: Scores) -> Grammar:
        depth = scores.max_heads or scores.size
        kinds = span_kinds(scores.size, depth)
        adjacent, incomplete, complete = kinds[0], kinds[1:3], kinds[3:]  # the last two by side
        children, heads = candidates.Children(scores, self.single_root), candidates.Heads(scores)

        def if_outside(g: Array, a: Array, b: Array, ways: Ways) -> Ways:
            """A span's head lies outside it, unless that is the root, as its own head."""
            outside = (g < jnp.minimum(a, b)) | (g > jnp.maximum(a, b)) | (a == 0)
            return replace(ways, stop=jnp.where(outside, ways.stop, ways.start))

        def meet(i: Array, j: Array, k: Array) -> Ways:
            # A[h, i, j] = max_r C[h, i, r] + C[h, j, r + 1]
            h = heads.head(i, k)
            stop = jnp.where(candidates.is_allowed(scores, h, j), j, i)

            def split(r: Array) -> Way:
                return Way(complete[RIGHT](i, r, k), complete[LEFT](j, r + 1, heads.number(h, j)))

            return if_outside(h, i, j, Ways(split, i, stop))

        def attach(side: int, h: Array, m: Array, k: Array) -> Ways:
            # I[g, h, m] = max_s I[g, h, s] + A[h, s, m] + the parts that end in m
            g, under_h = heads.head(h, k), partial(heads.number, h)

            def after(s: Array) -> Way:
                pair = adjacent(s, m, under_h(s)) if side == RIGHT else adjacent(m, s, under_h(m))
                alone = complete[1 - side](m, h + 1 if side == RIGHT else h - 1, under_h(m))
                parts = {
                    "arc": (h, m),
                    "sibling": (h, s, m),
                    "grandparent": (g, h, m),
                    "grandsibling": (g, h, s, m),
                }
                return Way(incomplete[side](h, s, k), jnp.where(s == h, alone, pair), parts)

            return if_outside(g, h, m, children.before(side, h, m, after))

        def finish(side: int, h: Array, e: Array, k: Array) -> Ways:
            # C[g, h, e] = max_m I[g, h, m] + C[h, m, e] + stop(h, m)
            def with_last(m: Array) -> Way:
                rest = complete[side](m, e, heads.number(h, m))
                return Way(incomplete[side](h, m, k), rest, {"stop": (h, m, side)})

            return if_outside(heads.head(h, k), h, e, children.as_far_as(side, h, e, with_last))

        def possible_heads(items: Items, a: Array, b: Array) -> Array:
            is_needed = candidates.is_allowed(scores, a, b) if items in incomplete else True
            return heads.count(a) * is_needed

        return replace(sibling_grammar(scores, kinds, meet, attach, finish), depth=possible_heads)

    def for_size(self, size: int, pruned: bool) -> Decoder:
        return self if size <= (504 if pruned else 168) else Eisner2(self.single_root)


@dataclass(frozen=True)
class Eisner2g(Eisner3):
    """The projective decoder with grandparents (model 0): `Eisner3` with no sibling scores."""

    name = "eisner2g"
    parts = ("arc", "grandparent")


@dataclass(frozen=True)
class Eisner2sg(Eisner3):
    """The projective decoder with siblings and grandparents, but not the two in one part."""

    name = "eisner2sg"
    parts = ("arc", "sibling", "stop", "grandparent")
