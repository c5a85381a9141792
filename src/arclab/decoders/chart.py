"""The engine under every chart decoder: a decoder states its recurrence, and this runs it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.decoders.base import LEFT, NO_HEAD, RIGHT, Decoder, Parts, Scores
from arclab.loops import Index, arg_max, at, maximum, one_kernel, put, when

NOTHING = 0  # the item that covers no words and scores 0


@dataclass(frozen=True)
class Way:
    """One way to build an item: from two smaller items, and any parts that joining them adds."""

    first: Index = NOTHING
    second: Index = NOTHING
    parts: Parts = field(default_factory=dict)


@dataclass(frozen=True)
class Ways:
    """All the ways to build an item: `way(r)` for each `r` in `range(start, stop)`."""

    way: Callable[[Array], Way]
    start: Index = 0
    stop: Index = 1


@dataclass(frozen=True)
class Items:
    """One kind of item. `items(a, b)` numbers the item whose span runs from word a to word b."""

    number: int
    side: int  # where b lies, seen from a
    size: int

    def __call__(self, a: Index, b: Index) -> Index:
        return 1 + (self.number * self.size + a) * self.size + b


@dataclass(frozen=True)
class Grammar:
    """A recurrence for one sentence."""

    goal: Index
    # How to build an item of two or more words. Within a width, the kinds are built in this order.
    rules: dict[Items, Callable[[Array, Array], Ways]]
    # The parts in an item of one word. Other kinds have none.
    leaves: dict[Items, Callable[[Array], Parts]] = field(default_factory=dict)


def item_kinds(size: int, *sides: int) -> list[Items]:
    return [Items(number, side, size) for number, side in enumerate(sides)]


@dataclass(frozen=True)
class ChartDecoder(Decoder):
    @abstractmethod
    def grammar(self, scores: Scores) -> Grammar: ...

    def best(self, scores: Scores) -> Int[Array, " n"]:
        grammar = self.grammar(scores)
        return backtrack(grammar, scores, fill(grammar, scores))


def value(chart: Array, scores: Scores, way: Way) -> Array:
    return at(chart, way.first) + at(chart, way.second) + scores.of(way.parts)


def fill(grammar: Grammar, scores: Scores) -> Float[Array, " items"]:
    """The best score of every item, narrow spans first."""
    size = len(scores.arc)

    def leaf(items: Items, i: Array, chart: Array) -> Array:
        return put(chart, items(i, i), value=scores.of(grammar.leaves[items](i)))

    def span(items: Items, width: Array, i: Array, chart: Array) -> Array:
        a, b = (i + width, i) if items.side == LEFT else (i, i + width)
        ways = grammar.rules[items](a, b)
        best = maximum(lambda r: value(chart, scores, ways.way(r)), ways.start, ways.stop)
        return put(chart, items(a, b), value=best)

    def spans(width: Array, chart: Array) -> Array:
        for items in grammar.rules:
            chart = lax.fori_loop(0, scores.length + 1 - width, partial(span, items, width), chart)
        return chart

    chart = jnp.zeros(1 + len(grammar.rules) * size * size)
    for items in grammar.leaves:
        chart = lax.fori_loop(0, scores.length + 1, partial(leaf, items), chart)
    return lax.fori_loop(1, scores.length + 1, spans, chart)


def backtrack(grammar: Grammar, scores: Scores, chart: Array) -> Int[Array, " n"]:
    """Walk down from the goal, take the best way to each item, and note the arcs."""
    size = len(scores.arc)

    def best_way(items: Items, a: Array, b: Array) -> tuple[Array, ...]:
        ways = grammar.rules[items](a, b)
        r, _ = arg_max(lambda r: value(chart, scores, ways.way(r)), ways.start, ways.stop)
        way = ways.way(r)
        return tuple(map(jnp.int32, (way.first, way.second, *way.parts.get("arc", (NO_HEAD, 0)))))

    branches = [partial(best_way, items) for items in sorted(grammar.rules, key=lambda k: k.number)]

    def expand(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        heads, queue, count = state
        return state

    def is_span(item: Array) -> Array:
        _, a, b = locate(item)
        return (item != NOTHING) & (a != b)

    def locate(item: Array) -> tuple[Array, Array, Array]:
        return (
            lax.div(item - 1, size * size),
            lax.rem(lax.div(item - 1, size), size),
            lax.rem(item - 1, size),
        )

    def visit(state):
        heads, queue, done, count = state
        kind, a, b = locate(at(queue, done))
        first, second, h, m = lax.switch(kind, branches, a, b)
        for item in (first, second):
            queue = put(queue, count, value=item)
            count += is_span(item)
        return put(heads, m, value=h), queue, done + 1, count

    found = (at(chart, grammar.goal) > -jnp.inf) & (scores.length > 0)
    start = (jnp.full(size, NO_HEAD), jnp.full(3 * size, grammar.goal), 0, found.astype(int))
    return lax.while_loop(lambda s: s[2] < s[3], visit, start)[0]
