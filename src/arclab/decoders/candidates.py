"""The arcs that a mask allows, as lists, so that a search can skip the others."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Int

from arclab._support.loops import Index, at, put
from arclab.decoders.base import Scores
from arclab.decoders.grammar import Way, Ways
from arclab.decoders.parts import RIGHT


def is_allowed(scores: Scores, h: Index, m: Index) -> Array:
    """Whether the mask leaves the arc from h to m."""
    return (at(scores.arc, h, m) != -jnp.inf) & (m != h) & (m != 0)


class Children:
    """The possible children of each word."""

    def __init__(self, scores: Scores, single_root: bool) -> None:
        self.scores, self.single_root = scores, single_root
        # A word is in its own list, where it stands for "no sibling".
        self.members, self.ranks = _lists(scores, lambda h, m: is_allowed(scores, h, m) | (m == h))

    def as_far_as(self, side: int, h: Array, e: Array, way: Callable[[Array], Way]) -> Ways:
        """`way(m)` for each possible child m of h, out to e."""
        return self._within(h, *((h + 1, e + 1) if side == RIGHT else (e, h)), way)

    def before(self, side: int, h: Array, m: Array, way: Callable[[Array], Way]) -> Ways:
        """`way(s)` for h and each possible inner sibling s of its child m."""
        start, stop = (h, m) if side == RIGHT else (m + 1, h + 1)
        stop = jnp.where(self.single_root & (h == 0), 1, stop)
        return self._within(h, start, jnp.where(is_allowed(self.scores, h, m), stop, start), way)

    def _within(self, h: Array, start: Array, stop: Array, way: Callable[[Array], Way]) -> Ways:
        ranks = at(self.ranks, h, start), at(self.ranks, h, stop)
        return Ways(lambda rank: way(at(self.members, h, rank)), *ranks)


class Heads:
    """The possible heads of each word, numbered from 0. The root is its own."""

    def __init__(self, scores: Scores) -> None:
        self.length = scores.length
        self.members, self.ranks = _lists(
            scores, lambda m, h: is_allowed(scores, h, m) | (m + h == 0)
        )

    def count(self, m: Array) -> Array:
        """How many possible heads m has."""
        return at(self.ranks, m, self.length + 1)

    def number(self, h: Array, m: Array) -> Array:
        """The number of h among the possible heads of m."""
        return at(self.ranks, m, h)

    def head(self, m: Array, number: Array) -> Array:
        """The possible head of m that has this number."""
        return at(self.members, m, number)


Lists = tuple[Int[Array, "n n+1"], Int[Array, "n n+1"]]


def _lists(scores: Scores, belongs: Callable[[Array, Array], Array]) -> Lists:
    """For each word: the members of its list, and how many lie before each position."""
    if scores.vectorised:
        words = jnp.arange(scores.size)
        is_member = jax.vmap(lambda word: jax.vmap(partial(belongs, word))(words))(words)
        is_member &= words <= scores.length
        members = jnp.pad(jnp.argsort(~is_member, axis=1), ((0, 0), (0, 1)))
        return members, jnp.pad(is_member.cumsum(1), ((0, 0), (1, 0)))

    def list_of(word: Array, lists: Lists) -> Lists:
        def consider(other: Array, state: tuple[Lists, Array]) -> tuple[Lists, Array]:
            (members, ranks), count = state
            members = put(members, word, count, value=other)  # overwritten unless it belongs
            count += belongs(word, other)
            return (members, put(ranks, word, other + 1, value=count)), count

        return lax.fori_loop(0, scores.length + 1, consider, (lists, jnp.int32(0)))[0]

    empty = jnp.zeros((scores.size, scores.size + 1), int)
    return lax.fori_loop(0, scores.length + 1, list_of, (empty, empty))
