"""The parts that a tree consists of."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Int

from arclab._support.loops import Index, at, put
from arclab.decoders.base import LEFT, RIGHT


class Family(NamedTuple):
    """Who stands next to whom among the children of a head."""

    inner: Int[Array, " n"]  # each word's sibling towards its head, or else the head
    outer: Int[Array, " n"]  # its sibling away from the head, or else the head
    last: Int[Array, "n 2"]  # its last child on each side, or else the word itself


def family(heads: Int[Array, " n"], length: Index) -> Family:
    def visit(step: Array, family: Family) -> Family:
        # Right children from left to right, then left children from right to left.
        side = jnp.where(step < length, RIGHT, LEFT)
        m = jnp.where(step < length, step + 1, 2 * length - step)
        h = at(heads, m)
        s, is_turn = at(family.last, h, side), (m > h) == (side == RIGHT)
        # What should not be written goes to position 0, which is nobody's child.
        return Family(
            put(family.inner, m * is_turn, value=s),
            put(family.outer, s * (is_turn & (s != h)), value=m),
            put(family.last, h, side, value=jnp.where(is_turn, m, s)),
        )

    words = jnp.arange(len(heads))
    return lax.fori_loop(
        0, 2 * length, visit, Family(heads, heads, jnp.stack([words, words], axis=1))
    )


def tree_parts(
    heads: Int[Array, " n"], length: Array
) -> dict[str, tuple[Int[Array, "rows positions"], Array]]:
    """The parts of each kind, in the order of their words, and how many of the rows are real."""
    h, m = jnp.maximum(heads, 0), jnp.arange(len(heads))
    s, _, last = family(h, length)
    g, t = h[h], jnp.where(s == h, h, s[s])
    columns = {
        "arc": (h, m),
        "sibling": (h, s, m),
        "stop": (jnp.repeat(m, 2), last.ravel(), jnp.tile(jnp.array([LEFT, RIGHT]), len(m))),
        "grandparent": (g, h, m),
        "grandsibling": (g, h, s, m),
        "trisibling": (h, t, s, m),
    }
    # The root has no head and no left side, so its first row goes.
    return {
        kind: (jnp.stack(positions, axis=1)[1:], 2 * length + 1 if kind == "stop" else length)
        for kind, positions in columns.items()
    }
