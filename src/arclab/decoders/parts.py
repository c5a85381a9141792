"""The parts of a tree that a model can score: one table of them, and how to find them in a tree."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Int

from arclab._support.loops import Index, at, put

LEFT, RIGHT = 0, 1


class Part(NamedTuple):
    """A kind of part, such as an arc or a pair of siblings.

    Args:
        roles: What each index of such a part stands for: a word, where 0 is the root, or a "side".

    >>> PARTS["sibling"].shape(5), PARTS["stop"].shape(5)
    ((5, 5, 5), (5, 5, 2))
    """

    roles: Sequence[str]

    def shape(self, size: int) -> tuple[int, ...]:
        """The shape of a table of all such parts, for sentences padded to `size` positions."""
        return tuple(2 if role == "side" else size for role in self.roles)


PARTS = {
    "arc": Part("hm"),  # h is the head of m
    "sibling": Part("hsm"),  # m follows its inner sibling s; s == h marks a first child
    "stop": Part(("h", "s", "side")),  # s is the last child of h on that side; s == h marks none
    "grandparent": Part("ghm"),  # g is the head of h; the root counts as its own head
    "grandsibling": Part("ghsm"),  # a sibling and a grandparent at once
    "trisibling": Part("htsm"),  # t, s and m follow each other; t == h if s is first or absent
}

# At most one part of each kind, by its indices: {"arc": (h, m), "sibling": (h, s, m)}.
Parts = Mapping[str, tuple[Index, ...]]


class Family(NamedTuple):
    """The siblings and the outermost children of each word in a tree."""

    inner: Int[Array, " n"]  # each word's sibling towards its head, or else the head
    outer: Int[Array, " n"]  # its sibling away from the head, or else the head
    last: Int[Array, "n 2"]  # its last child on each side, or else the word itself


def family(heads: Int[Array, " n"], length: Index) -> Family:
    """The siblings and the outermost children of each of a tree's `length` words."""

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
) -> dict[str, tuple[Int[Array, "rows roles"], Array]]:
    """A tree's parts of each kind, in the order of their words, and how many of the rows are real.

    >>> rows, count = tree_parts(jnp.array([-1, 0, 1, 1, -1]), 3)["sibling"]
    >>> rows[:count].tolist()
    [[0, 0, 1], [1, 1, 2], [1, 2, 3]]
    """
    h, m = jnp.maximum(heads, 0), jnp.arange(len(heads))
    s, _, last = family(h, length)
    of_word = {"g": h[h], "h": h, "t": jnp.where(s == h, h, s[s]), "s": s, "m": m}
    sides = jnp.tile(jnp.array([LEFT, RIGHT]), len(m))
    of_side = {"h": jnp.repeat(m, 2), "s": last.ravel(), "side": sides}

    def rows(part: Part) -> tuple[Array, Array]:
        columns, count = (of_side, 2 * length + 1) if "side" in part.roles else (of_word, length)
        # The root has no head and no left side, so its first row goes.
        return jnp.stack([columns[role] for role in part.roles], axis=1)[1:], count

    return {name: rows(part) for name, part in PARTS.items()}
