"""The state of a transition parser, and the moves that change it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int

from arclab.decoders.base import NO_HEAD

# With s0 on top of the stack and s1 under it:
#   SHIFT  pushes the first word of the buffer
#   SWAP   puts s1 back at the front of the buffer
#   LEFT   makes s1 a child of s0, and pops s1
#   RIGHT  makes s0 a child of s1, and pops s0
#   ROOT   is RIGHT where s1 is the root
SHIFT, SWAP, LEFT, RIGHT, ROOT = range(5)
NO_LABEL = -1

# The words that a scorer sees: s0l2 is the second leftmost child of s0, and s0ll the leftmost
# child of its leftmost child.
_KIN = ("l", "l2", "r", "r2")
CHILDREN = (
    *(f"s{i}{kin}" for i in (0, 1) for kin in _KIN),
    *(f"s{i}{kin}" for i in (0, 1) for kin in ("ll", "rr")),
)
FOCUS = ("s0", "s1", "s2", "s3", "b0", "b1", "b2", "b3", *CHILDREN)


class Configuration(NamedTuple):
    """A stack, a buffer and the arcs so far.

    The stack is `order[:depth]` and the buffer `order[front : length + 1]`.
    The last position is always padding, and stands for a word that is absent.
    """

    length: Int[Array, ""]
    depth: Int[Array, ""]
    front: Int[Array, ""]
    swaps: Int[Array, ""]
    order: Int[Array, " n"]
    heads: Int[Array, " n"]
    labels: Int[Array, " n"]
    children: Int[Array, "4 n"]  # the two outermost on the left, then on the right

    @classmethod
    def start(cls, length: Array, size: int) -> "Configuration":
        """The root on the stack and all the words in the buffer, padded to `size`."""
        one, none = jnp.int32(1), jnp.int32(0)
        arcs = jnp.full(size, NO_HEAD, int), jnp.full(size, NO_LABEL, int)
        return cls(
            length, one, one, none, jnp.arange(size), *arcs, jnp.full((4, size), size - 1, int)
        )

    @property
    def has_buffer(self) -> Bool[Array, ""]:
        """Whether any word is left in the buffer."""
        return self.front <= self.length

    @property
    def is_final(self) -> Bool[Array, ""]:
        """Whether the tree is complete."""
        return (self.depth == 1) & ~self.has_buffer

    def stack(self, count: int) -> Int[Array, " count"]:
        """The top words of the stack: s0, s1 and so on."""
        places = self.depth - 1 - jnp.arange(count)
        return self._words(places, places >= 0)

    def buffer(self, count: int) -> Int[Array, " count"]:
        """The first words of the buffer: b0, b1 and so on."""
        places = self.front + jnp.arange(count)
        return self._words(places, places <= self.length)

    def focus(self) -> Int[Array, " 20"]:
        """The words that `FOCUS` names."""
        stack = self.stack(4)
        children = self.children.at[:, stack[:2]].get(mode="clip").T
        grandchildren = self.children.at[jnp.array([0, 2]), children[:, ::2]].get(mode="clip")
        return jnp.concatenate([stack, self.buffer(4), children.ravel(), grandchildren.ravel()])

    def arc(self, move: Array) -> tuple[Array, Array]:
        """The head and the modifier that a move would join."""
        s0, s1 = self.stack(2)
        return jnp.where(move == LEFT, s0, s1), jnp.where(move == LEFT, s1, s0)

    def after(self, move: Array, label: Array) -> "Configuration":
        """The next configuration. SHIFT leaves one with an empty buffer as it is."""
        (s0, s1), [b0], (h, m) = self.stack(2), self.buffer(1), self.arc(move)
        shifts, swaps, joins = (move == SHIFT) & self.has_buffer, move == SWAP, move >= LEFT
        i, kin = jnp.arange(len(self.order)), jnp.arange(4)[:, None]

        order = jnp.where(shifts & (i == self.depth), b0, self.order)
        order = jnp.where((swaps | (move == LEFT)) & (i == self.depth - 2), s0, order)
        order = jnp.where(swaps & (i == self.front - 1), s1, order)
        # m becomes the outermost child on its side, and the one before it the second.
        grown = jnp.where(kin % 2 == 0, m, jnp.repeat(self.children[::2], 2, axis=0))
        is_grown = joins & (i == h) & ((kin < 2) == (move == LEFT))
        return Configuration(
            self.length,
            self.depth + shifts - (move != SHIFT),
            self.front + shifts - swaps,
            self.swaps + swaps,
            order,
            jnp.where(joins & (i == m), h, self.heads),
            jnp.where(joins & (i == m), label, self.labels),
            jnp.where(is_grown, grown, self.children),
        )

    def _words(self, places: Array, exist: Array) -> Array:
        return jnp.where(exist, self.order.at[places].get(mode="clip"), len(self.order) - 1)
