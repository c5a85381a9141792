"""The orders in which to visit a grammar's items."""

from collections.abc import Callable

from jax import Array, lax

from arclab._support.loops import Index, T
from arclab.decoders.grammar import Grammar, Items, Way, Ways
from arclab.decoders.parts import LEFT

Step = Callable[[T, Index, Ways], T]


def bottom_up(grammar: Grammar, length: Index, step: Step[T], state: T) -> T:
    """Apply `step` to every item, after the items that it is built from."""

    def spans(width: Array, state: T) -> T:
        for items in grammar.rules:
            state = _each_item(grammar, items, width, length, step, state)
        return state

    for items in grammar.leaves:
        state = _each_item(grammar, items, None, length, step, state)
    return lax.fori_loop(1, length + 1, spans, state)


def top_down(grammar: Grammar, length: Index, step: Step[T], state: T) -> T:
    """The same, in reverse."""

    def spans(done: Array, state: T) -> T:
        for items in reversed(grammar.rules):
            state = _each_item(grammar, items, length - done, length, step, state)
        return state

    state = lax.fori_loop(0, length, spans, state)
    for items in grammar.leaves:
        state = _each_item(grammar, items, None, length, step, state)
    return state


def _each_item(
    grammar: Grammar, items: Items, width: Array | None, length: Index, step: Step[T], state: T
) -> T:
    """The items of one kind and width. Those with no width are the leaves."""
    extent = 0 if width is None else width

    def span(i: Array, state: T) -> T:
        a, b = (i + extent, i) if items.side == LEFT else (i, i + extent)

        def item(k: Index, state: T) -> T:
            if width is None:
                leaf = Way(parts=grammar.leaves[items](a))
                return step(state, items(a, a, k), Ways(lambda _: leaf))
            return step(state, items(a, b, k), grammar.ways(items, a, b, k))

        if grammar.depth is None:
            return item(0, state)
        return lax.fori_loop(0, grammar.depth(items, a, b), item, state)

    return lax.fori_loop(0, length + 1 - extent, span, state)
