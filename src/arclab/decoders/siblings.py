"""Projective decoding with adjacent siblings in O(n³) (McDonald and Pereira 2006)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from arclab.decoders.base import LEFT, RIGHT, Scores
from arclab.decoders.chart import ChartDecoder, Grammar, Way, Ways, item_kinds


@dataclass(frozen=True)
class Eisner2(ChartDecoder):
    name = "eisner2"
    parts = ("arc", "sibling", "stop")

    def grammar(self, scores: Scores) -> Grammar:
        kinds = item_kinds(len(scores.arc), RIGHT, LEFT, RIGHT, LEFT, RIGHT)
        facing, left_arc, right_arc, left, right = kinds

        def attach_left(h, m):
            return Ways(
                lambda s: Way(
                    left_arc(h, s),
                    jnp.where(s == h, right(m, h - 1), facing(m, s)),
                    {"arc": (h, m), "sibling": (h, s, m)},
                ),
                m + 1,
                h + 1,
            )

        def attach_right(h, m):
            return Ways(
                lambda s: Way(
                    right_arc(h, s),
                    jnp.where(s == h, left(m, h + 1), facing(s, m)),
                    {"arc": (h, m), "sibling": (h, s, m)},
                ),
                h,
                jnp.where(self.single_root & (h == 0), 1, m),
            )

        return Grammar(
            goal=right(0, scores.length),
            rules={
                facing: lambda i, j: Ways(lambda r: Way(right(i, r), left(j, r + 1)), i, j),
                left_arc: attach_left,
                right_arc: attach_right,
                left: lambda h, e: Ways(
                    lambda m: Way(left_arc(h, m), left(m, e), {"stop": (h, m, LEFT)}), e, h
                ),
                right: lambda h, e: Ways(
                    lambda m: Way(right_arc(h, m), right(m, e), {"stop": (h, m, RIGHT)}),
                    h + 1,
                    e + 1,
                ),
            },
            leaves={
                left: lambda h: {"stop": (h, h, LEFT)},
                right: lambda h: {"stop": (h, h, RIGHT)},
            },
        )
