"""Mildly non-projective decoding in O(n⁴) (Gómez-Rodríguez, Shi and Lee 2018)."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
from jax import Array
from jaxtyping import Int

from arclab._support.loops import at
from arclab.decoders.base import Decoder, Scores, nan_as_infinity
from arclab.decoders.chart import ChartDecoder
from arclab.decoders.grammar import IMPOSSIBLE, NOTHING, Grammar, Way, Ways, item_kinds
from arclab.decoders.parts import RIGHT
from arclab.decoders.spanning import Mst


@dataclass(frozen=True)
class Mh4(ChartDecoder):
    """The MH4 decoder, whose trees may have some crossing arcs.

    An item lists up to four words that have no head yet; all the others between them have one.
    Two items that share an end combine. An inner word leaves an item by taking any other word of
    the item as its head. Items of four words are never stored, since one of them leaves at once.

    pair(a, c)        the item [a, c]
    triple(a, c, k)   the item [a, b, c], with b = a + k + 1
    reduced(a, c, k)  the same, where a fourth word has just left
    """

    name = "mh4"
    projective = False
    builds_every_tree = False

    def best(self, scores: Scores) -> Int[Array, " n"]:
        # The last word must be an inner one too, so one more follows it, and heads nothing.
        is_word = jnp.arange(scores.size + 1)[:, None] <= scores.length
        arc = jnp.where(is_word, jnp.pad(nan_as_infinity(scores.arc), (0, 1)), -jnp.inf)
        return super().best(replace(scores, length=scores.length + 1, arc=arc))[:-1]

    def grammar(self, scores: Scores) -> Grammar:
        names = ("reduced", "triple", "pair")
        kinds = item_kinds(RIGHT, RIGHT, RIGHT, size=scores.size, depth=scores.size, names=names)
        reduced, triple, pair = kinds

        def two(a: Array, b: Array) -> Array:
            return jnp.where(b == a + 1, NOTHING, pair(a, b))

        def three(a: Array, b: Array, c: Array) -> Array:
            return jnp.where((a < b) & (b < c), triple(a, c, b - a - 1), IMPOSSIBLE)

        def link(m: Array, first: Array, *others: Array) -> dict[str, tuple[Array, Array]]:
            """The best arc into m from one of these words."""
            h = first
            for other in others:
                h = jnp.where(at(scores.arc, other, m) > at(scores.arc, h, m), other, h)
            return {"arc": (h, m)}

        def lose_one_of_four(a: Array, c: Array, k: Array) -> Ways:
            # [a, b, c] = max_m [a, x, y, c] + arc(a, b or c, m), where {x, y} = {b, m}
            # [a, x, y, c] = max([a, x] + [x, y, c], [a, x, y] + [y, c])
            b = a + k + 1

            def way(r: Array) -> Way:
                m, at_x = r >> 1, r & 1 == 0
                x, y = jnp.minimum(b, m), jnp.maximum(b, m)
                first = jnp.where(at_x, two(a, x), three(a, x, y))
                second = jnp.where(at_x, three(x, y, c), two(y, c))
                return Way(first, second, link(m, b, c, unless_root(a, b)))

            return Ways(way, 2 * (a + 1), 2 * c)

        def combine(a: Array, c: Array, k: Array) -> Ways:
            # [a, b, c] = [a, b] + [b, c], or the above
            def way(r: Array) -> Way:
                first = jnp.where(r == 0, two(a, a + k + 1), reduced(a, c, k))
                return Way(first, jnp.where(r == 0, two(a + k + 1, c), NOTHING))

            return Ways(way, 0, 2)

        def lose_one_of_three(a: Array, c: Array, _: Array) -> Ways:
            # [a, c] = max_m [a, m, c] + arc(a or c, m)
            left = jnp.where(c == scores.length, a, unless_root(a, c))
            return Ways(lambda m: Way(three(a, m, c), parts=link(m, left, c)), a + 1, c)

        def unless_root(a: Array, other: Array) -> Array:
            """A root with one child takes it last of all, since every other word is below it."""
            return jnp.where(self.single_root & (a == 0), other, a)

        return Grammar(
            goal=two(jnp.int32(0), scores.length),
            rules={reduced: lose_one_of_four, triple: combine, pair: lose_one_of_three},
            depth=lambda items, a, c: 1 if items == pair else c - a - 1,
        )

    def for_size(self, size: int, pruned: bool) -> Decoder:
        return self if size <= 168 else Mst(self.single_root)
