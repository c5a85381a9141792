"""The moves after which some given arcs can all still be built.

One projective tree must be able to hold those arcs. Then no search ever reaches a dead end.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Int

from arclab.transitions.configuration import Configuration


def keeping(given: Int[Array, " n"]) -> Callable[[Configuration], Bool[Array, " moves"]]:
    """A function from a configuration to the moves that keep the given arcs possible.

    `given` holds a word's head, or -1 for a free word, for the root and for the padding.
    """
    words = jnp.arange(len(given))
    # Until an arc is built, all that is shifted after its right end must come to lie under that.
    deadline = _reach(given)[jnp.maximum(words, given)]

    def allowed(c: Configuration) -> Bool[Array, " moves"]:
        (s0, s1), [b0] = c.stack(2), c.buffer(1)
        is_pending = (given >= 0) & (c.heads < 0)

        def can_attach(h: Array | int, m: Array) -> Array:
            return ((given[m] < 0) | (given[m] == h)) & ~jnp.any(is_pending & (given == m))

        shift = c.is_final | ~jnp.any(is_pending & (deadline < b0))
        # A word that no pending arc touches may go anywhere. The others keep their order.
        swap = can_attach(-1, s0) | can_attach(-1, s1)
        left, right = can_attach(s0, s1), can_attach(s1, s0)
        return jnp.stack([shift, swap, left, right, right])

    return allowed


def _reach(given: Int[Array, " n"]) -> Int[Array, " n"]:
    """For each word y, the last e such that all the words in (y, e] can lie under y."""
    words = jnp.arange(len(given))
    y, e, head = words[:, None], words, jnp.where(given >= 0, given, words)
    # The leftmost and the rightmost word to which each has an arc.
    first = jnp.minimum(words, head).at[head].min(words)
    last = jnp.maximum(words, head).at[head].max(words)
    is_closed = (lax.cummin(jnp.where(e > y, first, y), axis=1) >= y) & (
        lax.cummax(jnp.where(e > y, last, 0), axis=1) <= e
    )
    holds_head = (y < head[:, None]) & (head[:, None] <= e)
    return jnp.max(jnp.where(is_closed & ~holds_head, e, 0), axis=1)
