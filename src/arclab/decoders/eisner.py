"""First-order projective decoding in O(n³) (Eisner 1996)."""

from dataclasses import dataclass
from functools import partial

import jax.numpy as jnp
from jax import Array

from arclab.decoders.base import Scores
from arclab.decoders.chart import ExactChartDecoder
from arclab.decoders.grammar import Grammar, Items, Way, Ways, item_kinds
from arclab.decoders.parts import LEFT, RIGHT


@dataclass(frozen=True)
class Eisner1(ExactChartDecoder):
    """Eisner's algorithm, for projective trees whose score is a sum over their arcs.

    A word collects its left and its right descendants apart, so a head sits at a span's end.

    complete    C[h, e]  h and its descendants on one side, as far as e
    incomplete  I[h, m]  the arc from h to m, and all that lies under it; m may get more children
    adjacent    A[i, j]  a complete span of i and one of j, which meet between them
    """

    name = "eisner1"

    def grammar(self, scores: Scores) -> Grammar:
        kinds = span_kinds(scores.size)
        adjacent, incomplete, complete = kinds[0], kinds[1:3], kinds[3:]  # the last two by side

        def meet(i: Array, j: Array) -> Ways:
            # A[i, j] = max_r C[i, r] + C[j, r + 1]
            # A root with one child has no other descendants when it takes that child.
            stop = jnp.where(self.single_root & (i == 0), 1, j)
            return Ways(lambda r: Way(complete[RIGHT](i, r), complete[LEFT](j, r + 1)), i, stop)

        def attach(side: int, h: Array, m: Array) -> Ways:
            # I[h, m] = A[h, m] + arc(h, m)
            below = adjacent(h, m) if side == RIGHT else adjacent(m, h)
            return Ways(lambda _: Way(below, parts={"arc": (h, m)}))

        def finish(side: int, h: Array, e: Array) -> Ways:
            # C[h, e] = max_m I[h, m] + C[m, e]
            children = (h + 1, e + 1) if side == RIGHT else (e, h)
            return Ways(lambda m: Way(incomplete[side](h, m), complete[side](m, e)), *children)

        return Grammar(
            goal=complete[RIGHT](0, scores.length),
            rules={
                adjacent: meet,
                incomplete[LEFT]: partial(attach, LEFT),
                incomplete[RIGHT]: partial(attach, RIGHT),
                complete[LEFT]: partial(finish, LEFT),
                complete[RIGHT]: partial(finish, RIGHT),
            },
        )


def span_kinds(size: int, depth: int = 1) -> list[Items]:
    """The adjacent spans, then the incomplete and the complete ones, each to the left and right."""
    names = ("adjacent", "incomplete", "incomplete", "complete", "complete")
    return item_kinds(RIGHT, LEFT, RIGHT, LEFT, RIGHT, size=size, depth=depth, names=names)
