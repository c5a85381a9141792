"""The scores that are worth computing before a search starts."""

from collections.abc import Callable, Mapping

import jax.numpy as jnp
from jax import Array, lax

from arclab._support.loops import at, put, total
from arclab.data.batches import Example
from arclab.decoders.base import NO_HEAD, Scores

PartScore = Callable[..., Array]


def tabulated(example: Example, score: Mapping[str, PartScore]) -> Scores:
    """Tables for arcs and stops. An arc that the pruner has dropped is masked, and never scored."""
    size, kept = example.candidates.shape

    def store_arc(h: Array, m: Array, table: Array) -> Array:
        return put(table, h, m, value=score["arc"](h, m))

    arc = _each_arc(example, store_arc, jnp.full((size, size), -jnp.inf))
    higher = {part: score[part] for part in score if part != "arc"}
    if "stop" in higher:
        higher["stop"] = _tabulated_stops(example, higher["stop"])
    return Scores(example.length, example.masked(arc), higher, max_heads=kept or None)


def _tabulated_stops(example: Example, stop: PartScore) -> PartScore:
    """A decoder asks for a stop's score O(n³) times, though there are only O(n²) of them."""

    def last_child(h: Array, s: Array, table: Array) -> Array:
        side = jnp.int32(s > h)
        return put(table, h, s + side, value=stop(h, s, side))

    def no_child(i: Array, table: Array) -> Array:
        h, side = i >> 1, i & 1
        return put(table, h, h + side, value=stop(h, h, side))

    size = len(example.words)
    table = _each_arc(example, last_child, jnp.zeros((size, size)))
    table = lax.fori_loop(0, 2 * (example.length + 1), no_child, table)
    return lambda h, s, side: at(table, h, s + side)


def _each_arc(example: Example, visit: Callable[..., Array], table: Array) -> Array:
    """`visit(h, m, table)` for each arc that the pruner has kept or, with no pruner, every arc."""
    kept = example.candidates.shape[1]

    def arcs_into(m: Array, table: Array) -> Array:
        if not kept:
            return lax.fori_loop(0, example.length + 1, lambda h, t: visit(h, m, t), table)
        heads = at(example.candidates, m)
        count = total(lambda k: at(heads, k) != NO_HEAD, 0, kept).astype(int)
        return lax.fori_loop(0, count, lambda k, t: visit(at(heads, k), m, t), table)

    return lax.fori_loop(1, example.length + 1, arcs_into, table)
