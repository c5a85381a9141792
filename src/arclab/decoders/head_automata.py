"""Head automata: each word picks its own head and its children, heedless of the other words."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import Index, T, arg_max, at, put
from arclab.decoders import candidates
from arclab.decoders.base import Scores
from arclab.decoders.parts import LEFT, RIGHT

ByArc = Float[Array, "n heads"]  # by word, and by the number of one of its possible heads
ByHead = Float[Array, " heads"]  # for each head that an automaton's word may have


class Choices(NamedTuple):
    """The head and the children that each word's automaton has picked."""

    value: Float[Array, " n"]  # what each automaton scores
    head: Int[Array, " n"]  # the number of the head that it picks
    is_child: Bool[Array, "n heads"]  # for each arc, whether the automaton of its head picks it


class Side(NamedTuple):
    """The possible children of h on one side, numbered outwards from 1. Number 0 is h itself."""

    h: Array
    side: Array
    children: Array  # how many
    word: Callable[[Array], Array]


class Automata:
    """The head automata of a sentence's words.

    They share out the higher-order parts, which are scored once, here, for all their runs.
    Below, i and j number the children on one side, and g the heads of their head.
    """

    def __init__(self, scores: Scores, single_root: bool) -> None:
        self.scores, self.single_root = scores, single_root
        self.children = candidates.Children(scores, single_root)
        self.heads = candidates.Heads(scores)
        self.shape = (scores.size, scores.max_heads or scores.size)
        parts = [
            part for part in ("sibling", "grandparent", "grandsibling") if part in scores.higher
        ]
        self.tables = {part: self._tabulate(part) for part in parts}

    def choose(self, h: Array, as_child: ByArc, as_head: ByArc, choices: Choices) -> Choices:
        """Run the automaton of h. It gains `as_child` for an arc from h, `as_head` for one to h."""

        def run(side: Side, state: tuple[Array, ByHead]) -> tuple[Array, ByHead]:
            charts, worth = state
            charts = self._viterbi(side, as_child, charts)
            return charts, worth + _best(lambda j: self._end(side, charts, j), side.children + 1)

        charts = jnp.zeros((2, *self.shape))
        charts, worth = self._each_side(h, run, (charts, at(as_head, h)))
        g, value = arg_max(lambda g: at(worth, g), 0, self.heads.count(h))

        def walk_back(side: Side, is_child: Array) -> Array:
            def inwards(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
                (picked, is_child), i = state, side.children - step
                count = jnp.where(i == picked, self._inner_siblings(side, i), 0)
                j, _ = arg_max(lambda j: at(self._extend(side, charts, j, i), g), 0, count)
                is_child = put(is_child, *self._arc(side, i), value=i == picked)
                return jnp.where(i == picked, j, picked), is_child

            last, _ = arg_max(lambda j: at(self._end(side, charts, j), g), 0, side.children + 1)
            return lax.fori_loop(0, side.children, inwards, (last, is_child))[1]

        is_child = self._each_side(h, walk_back, choices.is_child)
        return Choices(put(choices.value, h, value=value), put(choices.head, h, value=g), is_child)

    def score(self, heads: Int[Array, " n"]) -> tuple[Array, Array]:
        """A tree's score, and the sum of the sizes of its terms, on which rounding depends."""

        def follow(side: Side, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            g = self.heads.number(jnp.maximum(at(heads, side.h), 0), side.h)

            def step(i: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
                (j, score, size), m = state, side.word(i)
                parts = sum(self._part(part, side, j, i, g) for part in self.tables)
                is_child = at(heads, m) == side.h
                term = jnp.where(is_child, at(self.scores.arc, side.h, m) + parts, 0)
                return jnp.where(is_child, i, j), score + term, size + abs(term)

            last, score, size = lax.fori_loop(1, side.children + 1, step, (jnp.int32(0), *sums))
            return score + self._stop(side, last), size + abs(self._stop(side, last))

        return self._each_head(follow, (jnp.float32(0), jnp.float32(0)))

    def _viterbi(self, side: Side, as_child: ByArc, charts: Array) -> Array:
        """`charts[side, i, g]` becomes the best score of children that end in i, under g."""

        def add_child(i: Array, charts: Array) -> Array:
            # V[i, g] = max_j V[j, g] + sibling(j, i) + grandsibling(g, j, i) + grandparent(g, i)
            best = _best(lambda j: self._extend(side, charts, j, i), self._inner_siblings(side, i))
            best += self._part("grandparent", side, 0, i) + at(as_child, *self._arc(side, i))
            is_cycle = at(self.heads.members, side.h)[: len(best)] == side.word(i)
            return put(charts, side.side, i, value=jnp.where(is_cycle, -jnp.inf, best))

        return lax.fori_loop(1, side.children + 1, add_child, charts)

    def _extend(self, side: Side, charts: Array, j: Array, i: Array) -> ByHead:
        siblings = self._part("sibling", side, j, i) + self._part("grandsibling", side, j, i)
        return at(charts, side.side, j) + siblings

    def _end(self, side: Side, charts: Array, j: Array) -> ByHead:
        return at(charts, side.side, j) + self._stop(side, j)

    def _stop(self, side: Side, j: Array) -> Array | float:
        return self.scores.of({"stop": (side.h, side.word(j), side.side)})

    def _part(self, part: str, side: Side, j: Index, i: Array, *g: Array) -> Array | float:
        """A tabulated score: under g or, without one, under each head."""
        if part not in self.tables:
            return 0.0
        rest = (j, 0) if part == "sibling" else (0 if part == "grandparent" else j, *g)
        return at(self.tables[part], *self._arc(side, i), *rest)

    def _tabulate(self, part: str) -> Float[Array, "n heads j g"]:
        """An axis has length 1 where the part has no such position."""
        has_j, has_g = part != "grandparent", part != "sibling"

        def fill(side: Side, table: Array) -> Array:
            def child(i: Array, table: Array) -> Array:
                def sibling(j: Array, table: Array) -> Array:
                    def head(g: Array, table: Array) -> Array:
                        above = [self.heads.head(side.h, g)] if has_g else []
                        inner = [side.word(j)] if has_j else []
                        score = self.scores.of({part: (*above, side.h, *inner, side.word(i))})
                        return put(table, *self._arc(side, i), j, g, value=score)

                    return lax.fori_loop(0, self.heads.count(side.h) if has_g else 1, head, table)

                return lax.fori_loop(0, i if has_j else 1, sibling, table)

            return lax.fori_loop(1, side.children + 1, child, table)

        size, heads = self.shape
        empty = jnp.zeros((size, heads, size if has_j else 1, heads if has_g else 1))
        return self._each_head(fill, empty)

    def _arc(self, side: Side, i: Array) -> tuple[Array, Array]:
        return side.word(i), self.heads.number(side.h, side.word(i))

    def _inner_siblings(self, side: Side, i: Array) -> Array:
        return jnp.where(self.single_root & (side.h == 0), 1, i)

    def _each_side(self, h: Array, visit: Callable[[Side, T], T], state: T) -> T:
        members, ranks = self.children.members, self.children.ranks
        own, end = at(ranks, h, h), at(ranks, h, self.scores.length + 1)

        def one(side: Array, state: T) -> T:
            count, outwards = jnp.where(side == LEFT, own, end - own - 1), 2 * side - 1
            return visit(Side(h, side, count, lambda i: at(members, h, own + outwards * i)), state)

        return lax.fori_loop(jnp.int32(h == 0), RIGHT + 1, one, state)  # the root has no left side

    def _each_head(self, visit: Callable[[Side, T], T], state: T) -> T:
        words = self.scores.length + 1
        return lax.fori_loop(0, words, lambda h, s: self._each_side(h, visit, s), state)


def _best(row: Callable[[Array], ByHead], count: Array) -> ByHead:
    """The highest `row(j)` for `j` in `range(count)`, for all heads at once."""

    def compare(j: Array, best: ByHead) -> ByHead:
        value = row(j)
        return lax.select(value > best, value, best)

    return lax.fori_loop(1, count, compare, row(jnp.int32(0)))
