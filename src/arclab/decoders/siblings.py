"""Projective decoding with adjacent siblings in O(n³) (McDonald and Pereira 2006)."""

from dataclasses import dataclass
from functools import partial

import jax.numpy as jnp
from jax import Array

from arclab.decoders import candidates
from arclab.decoders.base import LEFT, RIGHT, Scores
from arclab.decoders.chart import ExactChartDecoder
from arclab.decoders.grammar import Grammar, Items, Rule, Way, Ways, item_kinds


@dataclass(frozen=True)
class Eisner2(ExactChartDecoder):
    """The items of `Eisner1`, but a head takes each child together with the child before it."""

    name = "eisner2"
    parts = ("arc", "sibling", "stop")

    def grammar(self, scores: Scores) -> Grammar:
        kinds = item_kinds(RIGHT, LEFT, RIGHT, LEFT, RIGHT, size=scores.size)
        facing, arc, half = kinds[0], kinds[1:3], kinds[3:]  # the last two by side
        children = candidates.Children(scores, self.single_root)

        def meet(i: Array, j: Array) -> Ways:
            # F[i, j] = max_r C[i, r] + C[j, r + 1]
            return Ways(lambda r: Way(half[RIGHT](i, r), half[LEFT](j, r + 1)), i, j)

        def attach(side: int, h: Array, m: Array) -> Ways:
            # I[h, m] = max_s I[h, s] + F[s, m] + arc(h, m) + sibling(h, s, m)
            def after(s: Array) -> Way:
                pair = facing(s, m) if side == RIGHT else facing(m, s)
                # For a first child, I[h, h] is empty and the inner half of m reaches up to h.
                alone = half[LEFT](m, h + 1) if side == RIGHT else half[RIGHT](m, h - 1)
                parts = {"arc": (h, m), "sibling": (h, s, m)}
                return Way(arc[side](h, s), jnp.where(s == h, alone, pair), parts)

            return children.before(side, h, m, after)

        def finish(side: int, h: Array, e: Array) -> Ways:
            # C[h, e] = max_m I[h, m] + C[m, e] + stop(h, m)
            def with_last(m: Array) -> Way:
                return Way(arc[side](h, m), half[side](m, e), {"stop": (h, m, side)})

            return children.as_far_as(side, h, e, with_last)

        return sibling_grammar(scores, kinds, meet, attach, finish)


def sibling_grammar(
    scores: Scores, kinds: list[Items], meet: Rule, attach: Rule, finish: Rule
) -> Grammar:
    facing, left_arc, right_arc, left, right = kinds
    return Grammar(
        goal=right(0, scores.length),
        rules={
            facing: meet,
            left_arc: partial(attach, LEFT),
            right_arc: partial(attach, RIGHT),
            left: partial(finish, LEFT),
            right: partial(finish, RIGHT),
        },
        leaves={left: lambda h: {"stop": (h, h, LEFT)}, right: lambda h: {"stop": (h, h, RIGHT)}},
    )
