"""Differences of feature vectors: what a scorer hands to a learner."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int, UInt32

from arclab.loops import Index, add, at, put


class Aligned(NamedTuple):
    """The parts of one kind in a target and its rivals, lined up so that equal rows cancel."""

    target: Int[Array, "rows positions"]
    rivals: Int[Array, "k rows positions"]
    count: Index  # later rows are padding
    features: Callable[..., UInt32[Array, " features"]]  # of a part, from its positions


class Differences(NamedTuple):
    """f(target) - f(rival) for k rivals. Each pair of indices counts +1 and -1."""

    pairs: UInt32[Array, "pairs 2"]
    bounds: Int[Array, " k+1"]  # rival i has the pairs from bounds[i] to bounds[i + 1]

    @classmethod
    def of(cls, kinds: list[Aligned]) -> "Differences":
        k = len(kinds[0].rivals)
        room = sum(len(kind.target) * len(kind.features(*kind.target[0])) for kind in kinds)

        def append_rival(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            pairs, bounds = state
            end = at(bounds, i)
            for kind in kinds:
                pairs, end = _append(kind, i, pairs, end)
            return pairs, put(bounds, i + 1, value=end)

        empty = (jnp.zeros((k * room, 2), jnp.uint32), jnp.zeros(k + 1, int))
        return cls(*lax.fori_loop(0, k, append_rival, empty))

    def dot(self, i: Index, table: Float[Array, " table"]) -> Float[Array, ""]:
        def term(p: Array, total: Array) -> Array:
            return total + (at(table, at(self.pairs, p, 0)) - at(table, at(self.pairs, p, 1)))

        return lax.fori_loop(at(self.bounds, i), at(self.bounds, i + 1), term, jnp.float32(0))

    def add_to(self, i: Index, table: Float[Array, " table"], scale: Array | float) -> Array:
        flat = self.pairs.ravel()

        def term(p: Array, table: Array) -> Array:
            return add(table, at(flat, p), value=jnp.where(p & 1, -scale, scale))

        return lax.fori_loop(2 * at(self.bounds, i), 2 * at(self.bounds, i + 1), term, table)

    def gram(self, zeros: Float[Array, " table"]) -> tuple[Float[Array, "k k"], Array]:
        """The inner products of the differences, and `zeros` again for reuse.

        Writing a difference into a table cancels its equal features and sums its repeated ones.
        """
        k = len(self.bounds) - 1

        def row(zeros: Array, i: Array) -> tuple[Array, Array]:
            dense = self.add_to(i, zeros, 1.0)
            products = lax.map(lambda j: self.dot(j, dense), jnp.arange(k))
            # Depending on the products makes XLA read the table before it clears it, not copy it.
            return self.add_to(i, dense, jnp.where(at(products, i) >= 0, -1.0, 0.0)), products

        zeros, gram = lax.scan(row, zeros, jnp.arange(k))
        return gram, zeros


def _append(kind: Aligned, rival: Array, pairs: Array, end: Array) -> tuple[Array, Array]:
    def append_row(row: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        pairs, end = state
        right, wrong = at(kind.target, row), at(kind.rivals, rival, row)
        block = jnp.stack([kind.features(*right), kind.features(*wrong)], axis=1)
        pairs = lax.dynamic_update_slice(pairs, block, (end, 0))
        return pairs, end + len(block) * jnp.any(right != wrong)

    return lax.fori_loop(0, kind.count, append_row, (pairs, end))
