"""Matrix products in float32, bfloat16 and int8, and the choice among them."""

from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int8

from arclab.errors import require

Precision = Literal["auto", "float32", "bfloat16", "int8"]


def resolve(precision: Precision, for_gradients: bool = False) -> Precision:
    """The number type for products: if "auto", the narrowest that this machine does fast.

    It is chosen from the CPU's instructions and not by timing, so that a run can be repeated.

    Args:
        for_gradients: Rounding to int8 has no gradient, so a floating-point type stands in.
    """
    choices = get_args(Precision)
    require(precision in choices, "precision", precision, f"choose from {', '.join(choices)}")
    if precision != "auto" and not (precision == "int8" and for_gradients):
        return precision
    flags = _cpu_flags() if jax.default_backend() == "cpu" else frozenset()
    return "bfloat16" if "avx512_bf16" in flags else "float32"


@cache
def _cpu_flags() -> frozenset[str]:
    listing = Path("/proc/cpuinfo")
    return frozenset(listing.read_text().split() if listing.exists() else ())


class Moments(NamedTuple):
    """The mean and standard deviation of each dimension of some vectors."""

    mean: Float[Array, " width"]
    deviation: Float[Array, " width"]


class Linear(eqx.Module):
    """An affine map. Its product is in the given type, and its sums are in float32."""

    weight: Float[Array, "outputs inputs"]
    bias: Float[Array, " outputs"]

    def __call__(self, x: Float[Array, "n inputs"], dtype: str) -> Float[Array, "n outputs"]:
        return _product(x, self.weight, dtype) + self.bias


def _dot(subscripts: str, x: Array, y: Array, dtype: str) -> Array:
    """Given `y.T` instead of subscripts, XLA would widen both operands and multiply slowly."""
    sums = jnp.int32 if dtype == "int8" else jnp.float32
    return jnp.einsum(subscripts, x.astype(dtype), y.astype(dtype), preferred_element_type=sums)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _product(x: Array, weight: Array, dtype: str) -> Array:
    """JAX's own derivative would multiply in float32, and round the results instead."""
    return _dot("ni,oi->no", x, weight, dtype)


def _forward(x: Array, weight: Array, dtype: str) -> tuple[Array, tuple[Array, Array]]:
    x, weight = x.astype(dtype), weight.astype(dtype)
    return _dot("ni,oi->no", x, weight, dtype), (x, weight)


def _backward(dtype: str, saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    x, weight = saved
    # Folded into the product, a transposed left operand would take it off XLA's fast kernels.
    transposed = jax.lax.optimization_barrier(gradient.astype(dtype).T)
    return _dot("no,oi->ni", gradient, weight, dtype), _dot("on,ni->oi", transposed, x, dtype)


_product.defvjp(_forward, _backward)


class Int8Linear(eqx.Module):
    """An affine map in 8-bit integers, with a scale for each piece and for each output.

    A few dimensions of a transformer's states are huge, and would leave the others no bits. So
    inputs are centred and scaled first, and the weights make up for it (SmoothQuant, Xiao et
    al. 2023).
    """

    weight: Int8[Array, "outputs inputs"]
    scale: Float[Array, " outputs"]
    bias: Float[Array, " outputs"]
    centre: Float[Array, " inputs"]
    gain: Float[Array, " inputs"]

    @classmethod
    def of(cls, linear: Linear, inputs: Moments) -> Self:
        """The nearest to a float32 map, for inputs with such moments."""
        smoothing = inputs.deviation + 0.3 * inputs.deviation.mean() + 1e-6
        weight, scale = _quantise(linear.weight * smoothing)
        bias = linear.bias + linear.weight @ inputs.mean
        return cls(weight, scale[:, 0], bias, inputs.mean, 1 / smoothing)

    def __call__(self, x: Float[Array, "n inputs"], dtype: str) -> Float[Array, "n outputs"]:
        x, scale = _quantise((x - self.centre) * self.gain)
        return _dot("ni,oi->no", x, self.weight, "int8") * scale * self.scale + self.bias


def _quantise(x: Float[Array, "n width"]) -> tuple[Int8[Array, "n width"], Float[Array, "n 1"]]:
    scale = jnp.abs(x).max(-1, keepdims=True) / 127 + 1e-30
    return jnp.round(x * (1 / scale)).astype(jnp.int8), scale
