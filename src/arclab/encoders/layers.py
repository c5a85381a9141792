"""Small pieces that all the networks use."""

from collections.abc import Iterator
from itertools import repeat

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float


class Dense(eqx.Module):
    """An affine map of the last axis, as one matrix product over all the other axes."""

    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, key: Array, scale: float = 1) -> None:
        self.weight = scale * jax.random.normal(key, (inputs, outputs)) / inputs**0.5
        self.bias = jnp.zeros(outputs)

    def __call__(self, x: Float[Array, "*n inputs"]) -> Float[Array, "*n outputs"]:
        flat = x.reshape(-1, x.shape[-1]) @ self.weight + self.bias
        return flat.reshape(*x.shape[:-1], len(self.bias))


def row_sum(table: Float[Array, "rows width"], rows: Array) -> Float[Array, "*n width"]:
    """`table[rows].sum(-2)`, but several times faster: the rows are never stacked."""
    picked = (table.at[rows[..., i]].get(mode="promise_in_bounds") for i in range(rows.shape[-1]))
    return sum(picked, jnp.zeros((*rows.shape[:-1], table.shape[1])))


def dropout(x: Array, rate: float, key: Array | None) -> Array:
    """Dropout, in training only, which has a key. A random byte for each choice is enough."""
    if key is None or rate == 0:
        return x
    dropped = round(256 * rate)
    is_kept = jax.random.bits(key, x.shape, jnp.uint8) >= dropped
    return jnp.where(is_kept, x * (256 / (256 - dropped)), 0)


def split(key: Array | None, count: int) -> Iterator[Array | None]:
    """So many random keys or, outside training, None for each."""
    return repeat(None, count) if key is None else iter(jax.random.split(key, count))


def triangle(warm_up: float, progress: Array) -> Array:
    """A schedule that rises from 0 to 1 in the first `warm_up` of training, and then falls to 0."""
    import optax  # here, since parsing never needs it

    rise, fall = optax.linear_schedule(0, 1, warm_up), optax.linear_schedule(1, 0, 1 - warm_up)
    return optax.join_schedules([rise, fall], [warm_up])(progress)
