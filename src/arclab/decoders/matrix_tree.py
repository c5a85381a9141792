"""Sums over spanning trees in O(n³), by the matrix-tree theorem (Koo et al. 2007).

The partition function is a determinant of the graph's Laplacian. Gaussian elimination of word k
reroutes each path h → k → m as an arc h → m, and its pivot is the total weight of the arcs into k.
Taking the pivot as that sum avoids all subtraction (Grassmann, Taksar and Heyman 1985), so it can
be done on logarithms and stays accurate where the matrix is nearly singular.

For one root, the root's arcs count as infinitely light: they add nothing to a pivot, and the word
that is left with no other arc becomes the root's child.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

from arclab._support.loops import Index, T, at, put, tabulate, when


def marginals(
    arc: Float[Array, "n n"], length: Index, single_root: bool
) -> tuple[Float[Array, "n n"], Float[Array, ""]]:
    words = jnp.arange(len(arc))
    real = (words <= length) & (words[:, None] <= length) & (words != words[:, None])
    original = jnp.where(real & (words[:, None] > 0), arc.T, -jnp.inf)  # [modifier, head]
    in_pivot = (words > 0) | (not single_root)

    def pivot(weights: Array, kept: Array, k: Array) -> tuple[Array, Array, Array]:
        """The pivot, each remaining head's log share of it, and which words remain."""
        remains = (words > k) | kept
        into = jnp.where(remains, at(weights, k), -jnp.inf)
        peak = jnp.max(jnp.where(in_pivot, into, -jnp.inf))
        rest = jnp.log(jnp.sum(jnp.where(in_pivot, jnp.exp(into - peak), 0)))
        return jnp.where(peak > -jnp.inf, peak + rest, peak), into - peak - rest, remains

    def through(weights: Array, k: Array, shares: Array, m: Array) -> Array:
        return jnp.where(words == m, -jnp.inf, shares + at(weights, m, k))

    def eliminate(k: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        weights, kept, log_partition = state
        log_pivot, shares, remains = pivot(weights, kept, k)
        stuck = log_pivot == -jnp.inf

        def reroute(m: Array, weights: Array) -> Array:
            row = jnp.logaddexp(at(weights, m), through(weights, k, shares, m))
            return put(weights, m, value=row)

        weights = _each(remains & ~stuck, length, reroute, weights)
        return weights, put(kept, k, value=stuck), log_partition + jnp.where(stuck, 0, log_pivot)

    start = (original, words == 0, jnp.float32(0))
    weights, kept, log_partition = lax.fori_loop(1, length + 1, eliminate, start)
    child = kept & (words > 0)
    log_partition += jnp.sum(jnp.where(child, weights[:, 0], 0))
    exists = (jnp.sum(child) <= single_root) & (log_partition > -jnp.inf)

    def restore(step: Array, used: Array) -> Array:
        """Undo an elimination. `used` holds the probabilities of the rerouted arcs."""
        k = length - step
        _, shares, remains = pivot(weights, kept, k)

        def split(m: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            out_of, into = state
            via_k = at(used, m) * _ratio(through(weights, k, shares, m), at(weights, m))
            return put(out_of, m, value=jnp.sum(via_k)), into + via_k

        zeros = jnp.zeros(len(arc))
        out_of, into = _each(remains, length, split, (zeros, zeros))
        # Word k has one head, however many paths went through it.
        into += (1 - jnp.sum(into)) * jnp.where(in_pivot, jnp.exp(shares), 0)
        used = lax.dynamic_update_slice(used, out_of[:, None], (0, k))
        return put(used, k, value=jnp.maximum(into, 0))

    def restore_unless_kept(step: Array, used: Array) -> Array:
        return when(~at(kept, length - step), lambda used: restore(step, used), used)

    used = lax.fori_loop(0, length, restore_unless_kept, jnp.float32(child[:, None] & (words == 0)))

    def row(m: Array) -> Array:
        # Among tied, huge scores, rounding can give each rival the whole of an arc.
        share = at(used, m) * _ratio(at(original, m), at(weights, m))
        return jnp.where(exists & (m > 0), share / jnp.sum(share), 0)

    return tabulate(row, length + 1, len(arc)).T, jnp.where(exists, log_partition, -jnp.inf)


def _ratio(part: Array, whole: Array) -> Array:
    return jnp.where(part > -jnp.inf, jnp.exp(jnp.minimum(part - whole, 0)), 0)


def _each(chosen: Bool[Array, " n"], length: Index, step: Callable[[Array, T], T], state: T) -> T:
    def visit(m: Array, state: T) -> T:
        return when(at(chosen, m), lambda state: step(m, state), state)

    return lax.fori_loop(1, length + 1, visit, state)
