"""Projective decoding with adjacent siblings in O(n³) (McDonald and Pereira 2006)."""

from dataclasses import dataclass
from functools import partial

import jax.numpy as jnp
from jax import Array

from arclab.decoders import candidates
from arclab.decoders.base import Scores
from arclab.decoders.chart import ExactChartDecoder
from arclab.decoders.eisner import span_kinds
from arclab.decoders.grammar import Grammar, Items, Rule, Way, Ways
from arclab.decoders.parts import LEFT, RIGHT


@dataclass(frozen=True)
class Eisner2(ExactChartDecoder):
    """The projective decoder with adjacent siblings.

    It has the items of `Eisner1`, but a head takes each child together with the child before it.
    """

    name = "eisner2"
    parts = ("arc", "sibling", "stop")

    def grammar(self, scores: Scores) -> Grammar:
        kinds = span_kinds(scores.size)
        adjacent, incomplete, complete = kinds[0], kinds[1:3], kinds[3:]  # the last two by side
        children = candidates.Children(scores, self.single_root)

        def meet(i: Array, j: Array) -> Ways:
            # A[i, j] = max_r C[i, r] + C[j, r + 1]
            return Ways(lambda r: Way(complete[RIGHT](i, r), complete[LEFT](j, r + 1)), i, j)

        def attach(side: int, h: Array, m: Array) -> Ways:
            # I[h, m] = max_s I[h, s] + A[s, m] + arc(h, m) + sibling(h, s, m)
            def after(s: Array) -> Way:
                pair = adjacent(s, m) if side == RIGHT else adjacent(m, s)
                # For a first child, I[h, h] is empty and the complete span of m reaches up to h.
                alone = complete[LEFT](m, h + 1) if side == RIGHT else complete[RIGHT](m, h - 1)
                parts = {"arc": (h, m), "sibling": (h, s, m)}
                return Way(incomplete[side](h, s), jnp.where(s == h, alone, pair), parts)

            return children.before(side, h, m, after)

        def finish(side: int, h: Array, e: Array) -> Ways:
            # C[h, e] = max_m I[h, m] + C[m, e] + stop(h, m)
            def with_last(m: Array) -> Way:
                return Way(incomplete[side](h, m), complete[side](m, e), {"stop": (h, m, side)})

            return children.as_far_as(side, h, e, with_last)

        return sibling_grammar(scores, kinds, meet, attach, finish)


def sibling_grammar(
    scores: Scores, kinds: list[Items], meet: Rule, attach: Rule, finish: Rule
) -> Grammar:
    """The grammar with these rules for adjacent, incomplete and complete spans, and with stops."""
    adjacent, incomplete_left, incomplete_right, complete_left, complete_right = kinds
    return Grammar(
        goal=complete_right(0, scores.length),
        rules={
            adjacent: meet,
            incomplete_left: partial(attach, LEFT),
            incomplete_right: partial(attach, RIGHT),
            complete_left: partial(finish, LEFT),
            complete_right: partial(finish, RIGHT),
        },
        leaves={
            complete_left: lambda h: {"stop": (h, h, LEFT)},
            complete_right: lambda h: {"stop": (h, h, RIGHT)},
        },
    )
