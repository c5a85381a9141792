"""Textbook loops for JAX.

A loop whose bounds are traced values is compiled once, and does only the work that each
sentence needs. Arrays keep a fixed size; what lies past a sentence's end is never read.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap
from jaxtyping import Bool, Int

Index = Int[Array, ""] | int
T = TypeVar("T")


def at(array: Array, *index: Index) -> Array:
    """`array[index]`, without the cost of allowing for negative indices."""
    if not index:
        return array
    rest = array.shape[len(index) :]
    start = _unsigned(*index, *[0] * len(rest))
    sizes = (*[1] * len(index), *rest)
    return lax.dynamic_slice(array, start, sizes).reshape(rest)


def put(array: Array, *index: Index, value: Array | float) -> Array:
    """`array.at[index].set(value)`, without the cost of allowing for negative indices."""
    rest = array.shape[len(index) :]
    update = lax.broadcast(jnp.asarray(value, array.dtype), (1,) * len(index))
    start = _unsigned(*index, *[0] * len(rest))
    return lax.dynamic_update_slice(array, update, start)


def _unsigned(*index: Index) -> list[Array | np.uint32]:
    return [
        np.uint32(i) if isinstance(i, int) else lax.convert_element_type(i, np.uint32)
        for i in index
    ]


def add(array: Array, *index: Index, value: Array | float) -> Array:
    """`array.at[index].add(value)`, without the cost of allowing for negative indices."""
    return put(array, *index, value=at(array, *index) + value)


def when(condition: Bool[Array, ""], change: Callable[[T], T], state: T) -> T:
    """`change(state) if condition else state`. Unlike `lax.cond`, a loop never copies the state."""
    return lax.fori_loop(0, condition.astype(int), lambda _, state: change(state), state)


def tabulate(entry: Callable[[Array], T], count: Index, size: int) -> T:
    """`[entry(i) for i in range(count)]`, stacked, and padded with zeros to `size`."""
    entry = jax.jit(entry)  # traced once, for both its shapes and its values
    shapes = jax.eval_shape(entry, jnp.int32(0))
    empty = jax.tree.map(lambda like: jnp.zeros((size, *like.shape), like.dtype), shapes)

    def fill(i: Array, tables: T) -> T:
        return jax.tree.map(lambda table, row: put(table, i, value=row), tables, entry(i))

    return lax.fori_loop(jnp.int32(0), count, fill, empty)


def total(term: Callable[[Array], Array], start: Index, stop: Index) -> Array:
    """`sum(term(i) for i in range(start, stop))`."""
    return lax.fori_loop(start, stop, lambda i, so_far: so_far + term(i), jnp.float32(0))


def maximum(score: Callable[[Array], Array], start: Index, stop: Index) -> Array:
    """The highest `score(i)` for `i` in `range(start, stop)`, or minus infinity."""

    def compare(i: Array, best: Array) -> Array:
        value = score(i)
        return lax.select(value > best, value, best)  # `lax.max` spends time on NaN

    return lax.fori_loop(start, stop, compare, jnp.float32(-jnp.inf))


def arg_max(score: Callable[[Array], Array], start: Index, stop: Index) -> tuple[Array, Array]:
    """The first `i` in `range(start, stop)` with the highest `score(i)`, and that score."""

    def compare(i: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        value = score(i)
        better = value > best[1]
        return lax.select(better, i, best[0]), lax.select(better, value, best[1])

    start = jnp.int32(start)
    return lax.fori_loop(start, stop, compare, (start, jnp.float32(-jnp.inf)))


@custom_vmap
def longest(count: Index) -> Index:
    """The count itself or, under `vmap`, the highest in the batch.

    For the bound of a loop whose spare steps change nothing. With a bound for each member of the
    batch, JAX would copy the loop's whole state at every step.
    """
    return count


@longest.def_vmap
def _longest_in_batch(size: int, batched: list[bool], counts: Array) -> tuple[Index, bool]:
    return longest(counts.max(0) if batched[0] else counts), False


def one_kernel(function: Callable[..., T]) -> Callable[..., T]:
    """Have XLA compile a function's loops as one piece of machine code, as JAX 0.12 does unasked.

    Older versions dispatch each operation of each iteration, which is many times slower.
    The function must take every traced array as an argument.
    """
    if jax.__version_info__ >= (0, 12):
        return function
    from jax.experimental.xla_metadata import set_xla_metadata  # a later JAX may move it

    @jax.jit
    def kernel(*args: object) -> tuple[T, list[Array]]:
        # XLA aborts on a kernel with an unused argument, so read an element of each.
        touched = [at(array, *[0] * array.ndim) for array in jax.tree.leaves(args) if array.size]
        return function(*args), touched

    def marked(*args: object) -> T:
        return set_xla_metadata(kernel(*args), xla_cpu_small_call="true", inlineable="false")[0]

    return marked
