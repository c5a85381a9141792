"""Differences of feature vectors: what a stage hands to a learner."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int, UInt32

from arclab._support.loops import Index, add, at, put, tabulate, total
from arclab.decoders.counts import PartCounts


class Differences(NamedTuple):
    """Δf = f(target) - f(rival) for k rivals, as lists in which a feature may occur many times."""

    indices: UInt32[Array, "k room"]
    values: Float[Array, "k room"]
    lengths: Int[Array, " k"]

    @classmethod
    def of(
        cls, counts: Callable[[Array], dict[str, PartCounts]], features: Callable[..., Any], k: int
    ) -> "Differences":
        """From `counts(rival)`, by kind of part, and `features(kind, *positions)`.

        That gives the indices of a part's features and, unless they are all 1, their values.
        """

        def entries(kind: str, *positions: Array) -> tuple[Array, Array]:
            found = features(kind, *positions)
            return found if isinstance(found, tuple) else (found, jnp.ones(len(found)))

        def difference(rival: Array) -> tuple[Array, Array, Array]:
            kinds = counts(rival)
            room = sum(
                len(t.parts) * len(entries(kind, *t.parts[0])[0]) for kind, t in kinds.items()
            )
            state = (jnp.zeros(room, jnp.uint32), jnp.zeros(room), jnp.int32(0))
            for kind, counted in kinds.items():
                state = lax.fori_loop(
                    0, counted.used, partial(_append, counted, partial(entries, kind)), state
                )
            return state

        if k == 1:  # a table of one row would be a needless copy
            return cls(*(field[None] for field in difference(jnp.int32(0))))
        return cls(*tabulate(difference, k, k))

    def dot(self, i: Index, table: Float[Array, " table"]) -> Float[Array, ""]:
        """The product of difference i with a table of weights."""

        def term(p: Array) -> Array:
            return at(self.values, i, p) * at(table, at(self.indices, i, p))

        return total(term, 0, at(self.lengths, i))

    def add_to(self, i: Index, table: Float[Array, " table"], scale: Array | float) -> Array:
        """The table plus a multiple of difference i."""

        def term(p: Array, table: Array) -> Array:
            return add(table, at(self.indices, i, p), value=scale * at(self.values, i, p))

        return lax.fori_loop(0, at(self.lengths, i) * (scale != 0), term, table)

    def gram(self, zeros: Float[Array, " table"]) -> tuple[Float[Array, "k k"], Array]:
        """The inner products of the differences, and `zeros` again for reuse.

        Writing a difference into a table cancels its equal features and sums its repeated ones.
        """
        rivals = jnp.arange(len(self.lengths))

        def clear(i: Array, p: Array, table: Array) -> Array:
            return put(table, at(self.indices, i, p), value=0)

        def row(zeros: Array, i: Array) -> tuple[Array, Array]:
            dense = self.add_to(i, zeros, 1.0)
            products = lax.map(lambda j: self.dot(j, dense), rivals)
            # Depending on the products makes XLA read the table before it clears it, not copy it.
            count = at(self.lengths, i) * (at(products, i) != -jnp.inf)
            return lax.fori_loop(0, count, partial(clear, i), dense), products

        zeros, gram = lax.scan(row, zeros, rivals)
        return gram, zeros


def _append(
    counted: PartCounts, entries: Callable[..., Any], row: Array, state: tuple[Array, Array, Array]
) -> tuple[Array, Array, Array]:
    indices, values, end = state
    (block, amounts), weight = entries(*at(counted.parts, row)), at(counted.weights, row)
    return (
        lax.dynamic_update_slice(indices, block, (end,)),
        lax.dynamic_update_slice(values, weight * amounts, (end,)),
        end + len(block) * (weight != 0),  # otherwise the next block overwrites this one
    )
