"""The matrix-tree theorem by inverting the Laplacian (Koo et al. 2007), for a batch on a CPU.

It is made of matrix products, so it is many times quicker than `matrix_tree`. But it subtracts,
and loses its digits where the best arcs form a strong cycle. It says when that has happened.
"""

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

from arclab.decoders.base import Scores

BLOCK = 16  # the words that are eliminated by one matrix product
MOST_GROWTH = 50  # the factor by which rounding errors may grow
LEAST_SHARE = 1e-5  # of a difference in its terms; anything less may be a rounded 0


def marginals(
    scores: Scores, single_root: bool
) -> tuple[Float[Array, "batch n n"], Float[Array, " batch"], Bool[Array, " batch"]]:
    """The arcs' marginals, the log-partition function, and whether the two are accurate.

    Args:
        scores: Those of a batch: each array has one more axis.
        single_root: Whether the root takes exactly one child.
    """
    size = scores.arc.shape[-1]
    spare = -(size - 1) % BLOCK if size > 1 else 1
    arc = jnp.pad(scores.arc, ((0, 0), (0, spare), (0, spare)))
    is_word = jnp.arange(size - 1 + spare) < scores.length[:, None]
    is_diagonal = jnp.eye(size - 1 + spare, dtype=bool)
    is_arc = is_word[:, :, None] & is_word[:, None] & ~is_diagonal
    root, arc = jnp.where(is_word, arc[:, 0, 1:], -jnp.inf), arc[:, 1:, 1:]
    arc = jnp.where(is_arc, arc, -jnp.inf)

    # Each word's best arc gets a weight of 1.
    peak = lax.stop_gradient(arc.max(1) if single_root else jnp.maximum(arc.max(1), root))
    unit = jnp.where(peak == -jnp.inf, 0, peak)
    weights, root = jnp.exp(arc - unit[:, None]), root - unit
    into = weights.sum(1)
    if single_root:
        # Sum the trees under one word c. Those under r weigh inverse[r, c] / inverse[c, c] as much.
        c = jnp.where(is_word, root + unit - peak, -jnp.inf).argmax(1, keepdims=True)
        is_c, root_unit = jnp.arange(root.shape[1]) == c, jnp.take_along_axis(root, c, 1)
        root, diagonal = jnp.exp(root - root_unit), into + is_c * (into + 1)
    else:
        root = jnp.exp(root)
        diagonal = into + root
    diagonal = jnp.where(is_word, diagonal, 1)
    inverse, log_partition = _invert(jnp.where(is_diagonal, diagonal[:, None], -weights))
    log_partition += unit.sum(1)

    # slope[h, m] is the derivative of log Z in the Laplacian's [h, m].
    slope, own = inverse.mT, jnp.diagonal(inverse, axis1=1, axis2=2)
    size_of_terms, from_root = own, root * own
    if single_root:
        under = jnp.take_along_axis(inverse, c[:, None], 2)[..., 0]
        total = (root * under).sum(1, keepdims=True)
        left = (root[..., None] * inverse).sum(1) / total
        slope, own = slope - left[..., None] * under[:, None], own - left * under
        size_of_terms += left.max(1, keepdims=True) * under
        from_root = root * under / total
        log_partition += (jnp.log(total) + root_unit)[:, 0]
    gain = own[:, None] - slope
    table = jnp.concatenate([from_root[:, None], weights * jnp.maximum(gain, 0)], axis=1)

    # A mask can leave an arc in no tree, and then its marginal must be exactly 0.
    is_masked = (is_arc & (weights == 0)).any((1, 2)) | (is_word & (root == 0)).any(1)
    may_be_zero = ((weights > 0) & (gain < LEAST_SHARE * size_of_terms[:, None])).any((1, 2))
    is_accurate = jnp.isfinite(log_partition) & (size_of_terms * diagonal < MOST_GROWTH).all(1)
    table = jnp.pad(table, ((0, 0), (0, 0), (1, 0)))[:, :size, :size]
    return table, log_partition, is_accurate & ~(is_masked & may_be_zero)


def _invert(matrix: Float[Array, "batch n n"]) -> tuple[Array, Float[Array, " batch"]]:
    """The inverse and log-determinant, by Gauss-Jordan elimination. A Laplacian needs no swaps."""
    batch, size, _ = matrix.shape
    if size <= BLOCK:
        return _invert_block(matrix)

    def eliminate(block: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (matrix, log_determinant), start = state, block * BLOCK
        rows, columns = (lax.dynamic_slice_in_dim(matrix, start, BLOCK, axis) for axis in (1, 2))
        pivot, log_pivot = _invert_block(lax.dynamic_slice_in_dim(rows, start, BLOCK, 2))
        rows = lax.dynamic_update_slice_in_dim(pivot @ rows, pivot, start, 2)
        matrix = jnp.where(jnp.arange(size) // BLOCK == block, 0, matrix) - columns @ rows
        return lax.dynamic_update_slice_in_dim(matrix, rows, start, 1), log_determinant + log_pivot

    return lax.fori_loop(0, size // BLOCK, eliminate, (matrix, jnp.zeros(batch)))


def _invert_block(matrix: Float[Array, "batch n n"]) -> tuple[Array, Float[Array, " batch"]]:
    """The same, a word at a time. With the batch last, each step is a few vector operations."""
    words = jnp.arange(matrix.shape[1])[:, None]

    def eliminate(matrix: Array, k: Array) -> tuple[Array, Array]:
        row, column = matrix[k], matrix[:, k, None]
        pivot = row[k]
        row = jnp.where(words == k, 1, row) / pivot
        rest = jnp.where(words == k, 0, matrix) - column * row
        return jnp.where(words[:, None] == k, row, rest), pivot

    inverse, pivots = lax.scan(eliminate, matrix.transpose(1, 2, 0), words[:, 0])
    return inverse.transpose(2, 0, 1), jnp.log(pivots).sum(0)
