"""The orders in which to visit a grammar's items."""

from collections.abc import Callable
from functools import partial

from jax import Array, lax

from arclab._support.loops import Index, T
from arclab.decoders.grammar import Grammar, Items, Ways

Step = Callable[[T, Index, Ways], T]  # on one item
LayerStep = Callable[[Items, Index, T], T]  # on all the items of one kind and width


def narrow_to_wide(grammar: Grammar, length: Index, step: LayerStep[T], state: T) -> T:
    """Apply `step` to each kind and width of item, after those that it is built from."""

    def spans(width: Array, state: T) -> T:
        for items in grammar.rules:
            state = step(items, width, state)
        return state

    for items in grammar.leaves:
        state = step(items, 0, state)
    return lax.fori_loop(1, length + 1, spans, state)


def wide_to_narrow(grammar: Grammar, length: Index, step: LayerStep[T], state: T) -> T:
    """`narrow_to_wide` in reverse."""

    def spans(done: Array, state: T) -> T:
        for items in reversed(grammar.rules):
            state = step(items, length - done, state)
        return state

    state = lax.fori_loop(0, length, spans, state)
    for items in grammar.leaves:
        state = step(items, 0, state)
    return state


def bottom_up(grammar: Grammar, length: Index, step: Step[T], state: T) -> T:
    """Apply `step` to every item, after the items that it is built from."""
    return narrow_to_wide(grammar, length, partial(_each_item, grammar, length, step), state)


def top_down(grammar: Grammar, length: Index, step: Step[T], state: T) -> T:
    """`bottom_up` in reverse."""
    return wide_to_narrow(grammar, length, partial(_each_item, grammar, length, step), state)


def ways_at(grammar: Grammar, items: Items, start: Array, width: Index, k: Index) -> Ways:
    """The ways to build an item of a `LayerStep`, whose width is the integer 0 for the leaves."""
    if isinstance(width, int) and width == 0:
        return grammar.leaf(items, start)
    return grammar.ways(items, *items.ends(start, width), k)


def _each_item(
    grammar: Grammar, length: Index, step: Step[T], items: Items, width: Index, state: T
) -> T:
    def span(start: Array, state: T) -> T:
        a, b = items.ends(start, width)

        def item(k: Index, state: T) -> T:
            return step(state, items(a, b, k), ways_at(grammar, items, start, width, k))

        if grammar.depth is None:
            return item(0, state)
        return lax.fori_loop(0, grammar.depth(items, a, b), item, state)

    return lax.fori_loop(0, length + 1 - width, span, state)
