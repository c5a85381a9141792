"""The parts that a tree consists of."""

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Int

from arclab.decoders.base import LEFT, RIGHT
from arclab.loops import Index, at, put


def siblings(heads: Int[Array, " n"], length: Index) -> tuple[Int[Array, " n"], Int[Array, "n 2"]]:
    """Each word's inner sibling (or else its head), and its last child (or else itself) a side."""
    words = jnp.arange(len(heads))

    def visit(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        # Right children from left to right, then left children from right to left.
        inner, last = state
        side, m = (
            jnp.where(step < length, RIGHT, LEFT),
            jnp.where(step < length, step + 1, 2 * length - step),
        )
        h = at(heads, m)
        is_turn = (m > h) == (side == RIGHT)
        before = at(last, h, side)
        inner = put(inner, jnp.where(is_turn, m, 0), value=before)
        return inner, put(last, h, side, value=jnp.where(is_turn, m, before))

    inner, last = lax.fori_loop(0, 2 * length, visit, (words, jnp.stack([words, words], axis=1)))
    return put(inner, 0, value=0), last


def tree_parts(heads: Int[Array, " n"], length: Index) -> dict[str, Int[Array, "rows positions"]]:
    """The parts of each kind, with a row for each position (for stops, two)."""
    h, m = jnp.maximum(heads, 0), jnp.arange(len(heads))
    s, last = siblings(heads, length)
    sides = jnp.tile(jnp.array([LEFT, RIGHT]), len(heads))
    return {
        "arc": jnp.stack([h, m], axis=1),
        "sibling": jnp.stack([h, s, m], axis=1),
        "stop": jnp.stack([jnp.repeat(m, 2), last.ravel(), sides], axis=1),
    }
