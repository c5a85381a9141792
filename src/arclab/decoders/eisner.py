"""First-order projective decoding in O(n³) (Eisner 1996)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from arclab.decoders.base import LEFT, RIGHT, Scores
from arclab.decoders.chart import ExactChartDecoder
from arclab.decoders.grammar import Grammar, Way, Ways, item_kinds


@dataclass(frozen=True)
class Eisner1(ExactChartDecoder):
    """A word collects its left and its right descendants apart, so a head sits at a span's end.

    left(h, e), right(h, e)          a half: h and its descendants on one side, as far as e
    facing(i, j)                     the right half of i and the left half of j, which meet
    left_arc(h, m), right_arc(h, m)  the arc from h to m, and all that lies under it
    """

    name = "eisner1"

    def grammar(self, scores: Scores) -> Grammar:
        kinds = item_kinds(RIGHT, LEFT, RIGHT, LEFT, RIGHT, size=scores.size)
        facing, left_arc, right_arc, left, right = kinds

        def meet(i: Array, j: Array) -> Ways:
            # A root with one child has no other descendants when it takes that child.
            stop = jnp.where(self.single_root & (i == 0), 1, j)
            return Ways(lambda r: Way(right(i, r), left(j, r + 1)), i, stop)

        return Grammar(
            goal=right(0, scores.length),
            rules={
                # F[i, j] = max_r C[i, r] + C[j, r + 1]
                facing: meet,
                # I[h, m] = F[h, m] + arc(h, m)
                left_arc: lambda h, m: Ways(lambda _: Way(facing(m, h), parts={"arc": (h, m)})),
                right_arc: lambda h, m: Ways(lambda _: Way(facing(h, m), parts={"arc": (h, m)})),
                # C[h, e] = max_m I[h, m] + C[m, e]
                left: lambda h, e: Ways(lambda m: Way(left_arc(h, m), left(m, e)), e, h),
                right: lambda h, e: Ways(lambda m: Way(right_arc(h, m), right(m, e)), h + 1, e + 1),
            },
        )
