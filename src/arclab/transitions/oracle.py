"""The moves that build a given tree. It swaps as late as it can (Nivre et al. 2009)."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Int

from arclab.transitions.configuration import LEFT, RIGHT, ROOT, SHIFT, SWAP, Configuration
from arclab.transitions.systems import TransitionSystem


def derive(
    system: TransitionSystem, heads: Int[Array, " n"], length: Array
) -> tuple[Int[Array, " steps"], Configuration]:
    """The moves, padded with SHIFT, and where they end: not final if the tree is out of reach."""
    words = jnp.arange(len(heads))
    heads = jnp.where((words > 0) & (words <= length), heads, len(heads))  # nobody's children
    moves, end = _follow(system, heads, length, lambda c: jnp.bool_(False))
    if system.projective:
        return moves, end

    # What can be built with no swap is built first: a word never stops inside such a component.
    up = jnp.where(end.heads < 0, words, end.heads)
    component = lax.fori_loop(0, len(heads).bit_length(), lambda _, up: up[up], up)
    rank = _projective_order(heads, length)

    def should_swap(c: Configuration) -> Array:
        (s0, s1), [b0] = c.stack(2), c.buffer(1)
        return (rank[s0] < rank[s1]) & (component[s0] != component[b0])

    return _follow(system, heads, length, should_swap)


def _follow(
    system: TransitionSystem,
    heads: Int[Array, " n"],
    length: Array,
    should_swap: Callable[[Configuration], Array],
) -> tuple[Int[Array, " steps"], Configuration]:
    def choose(c: Configuration) -> Array:
        def can_attach(h: Array, m: Array) -> Array:
            return (heads[m] == h) & ~jnp.any((heads == m) & (c.heads < 0))

        (s0, s1), legal = c.stack(2), system.legal(c)
        wanted = {
            LEFT: can_attach(s0, s1),
            RIGHT: can_attach(s1, s0),
            ROOT: can_attach(s1, s0),
            SWAP: should_swap(c),
        }
        return jnp.select([legal[move] & wanted[move] for move in wanted], list(wanted), SHIFT)

    def step(state: tuple[Array, Array, Configuration]) -> tuple[Array, Array, Configuration]:
        t, moves, c = state
        move = choose(c)
        return t + 1, moves.at[t].set(move), c.after(move, jnp.int32(0))

    none = jnp.full(system.steps_per_word * (len(heads) - 1), SHIFT, int)
    start = (jnp.int32(0), none, Configuration.start(length, len(heads)))
    return lax.while_loop(lambda s: s[2].has_buffer | (choose(s[2]) != SHIFT), step, start)[1:]


def _projective_order(heads: Int[Array, " n"], length: Array) -> Int[Array, " n"]:
    """Each word's place in an in-order walk of the tree, an order in which no arcs cross."""
    words = jnp.arange(len(heads))

    def sizes(_: Array, size: Array) -> Array:
        return jnp.ones_like(size).at[heads].add(size, mode="drop")

    size = lax.fori_loop(0, length + 1, sizes, jnp.ones_like(words))

    def before(parent: Array) -> Array:
        """The words under those children of each word's `parent` that come before the word."""
        return jnp.sum(size * ((heads == parent[:, None]) & (words < words[:, None])), axis=1)

    offset = before(heads) + (words > heads)  # of a word's subtree, within its head's

    def starts(_: Array, start: Array) -> Array:
        return start.at[heads].get(mode="fill", fill_value=0) + offset

    return lax.fori_loop(0, length + 1, starts, offset) + before(words)
