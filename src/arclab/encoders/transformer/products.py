"""Matrix products in float32, bfloat16 and int8, and the choice among them."""

from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int, Int8

from arclab.errors import require

Precision = Literal["auto", "float32", "bfloat16", "int8"]


# The roles of a row's pieces. The two special ones have states quite unlike those of words.
WORD, FIRST, LAST, PADDING = range(4)
Roles = Int[Array, " n"]
Inputs = Float[Array, "n inputs"]


def resolve(precision: Precision) -> Precision:
    """The number type for products: if "auto", the narrowest that this machine does fast.

    It is chosen from the CPU's instructions and not by timing, so that a run can be repeated.
    """
    choices = get_args(Precision)
    require(precision in choices, "precision", precision, f"choose from {', '.join(choices)}")
    if precision != "auto":
        return precision
    # In JAX 0.10, int8 products are slower than bfloat16 ones.
    is_fast = _has("avx512_vnni") and jax.__version_info__ >= (0, 12)
    return "int8" if is_fast else floating("int8")


def floating(precision: Precision) -> Precision:
    """The type for products that int8 does not suit, such as those that need a gradient."""
    if precision not in ("auto", "int8"):
        return resolve(precision)
    return "bfloat16" if _has("avx512_bf16") else "float32"


@cache
def _has(instructions: str) -> bool:
    listing = Path("/proc/cpuinfo")
    on_cpu = jax.default_backend() == "cpu"
    return on_cpu and listing.exists() and instructions in listing.read_text().split()


class Moments(NamedTuple):
    """Each dimension's mean in each role, and its standard deviation among the pieces of words."""

    means: Float[Array, "roles width"]
    deviation: Float[Array, " width"]

    @classmethod
    def of(cls, x: Float[Array, "n width"], roles: Roles) -> Self:
        """Of vectors with those roles."""
        chosen = [roles[:, None] == role for role in (WORD, FIRST, LAST)]
        means = [x.mean(0, where=mask) for mask in chosen]
        return cls(jnp.stack([*means, means[WORD]]), x.std(0, where=chosen[WORD]))


class Linear(eqx.Module):
    """An affine map. Its product is in the given type, and its sums are in float32."""

    weight: Float[Array, "outputs inputs"]
    bias: Float[Array, " outputs"]

    def __call__(self, x: Inputs, roles: Roles, dtype: str) -> Float[Array, "n outputs"]:
        return product(x, self.weight, dtype) + self.bias


def _dot(subscripts: str, x: Array, y: Array, dtype: str) -> Array:
    """Given `y.T` instead of subscripts, XLA would widen both operands and multiply slowly."""
    sums = jnp.int32 if dtype == "int8" else jnp.float32
    return jnp.einsum(subscripts, x.astype(dtype), y.astype(dtype), preferred_element_type=sums)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def product(x: Array, weight: Array, dtype: str) -> Array:
    """`x @ weight.T` in this number type. JAX's own derivative would multiply in float32."""
    return _dot("ni,oi->no", x, weight, dtype)


def _forward(x: Array, weight: Array, dtype: str) -> tuple[Array, tuple[Array, Array]]:
    x, weight = x.astype(dtype), weight.astype(dtype)
    return _dot("ni,oi->no", x, weight, dtype), (x, weight)


def _backward(dtype: str, saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    x, weight = saved
    return _dot("no,oi->ni", gradient, weight, dtype), _dot("no,ni->oi", gradient, x, dtype)


product.defvjp(_forward, _backward)


class Int8Linear(eqx.Module):
    """An affine map in 8-bit integers, with a scale for each piece and for each output.

    A few dimensions of a transformer's states are huge, and would leave the others no bits. So
    inputs are first centred on their role's mean and scaled, and the bias and weights make up
    for it (after SmoothQuant, Xiao et al. 2023).
    """

    weight: Int8[Array, "outputs inputs"]
    scale: Float[Array, " outputs"]
    biases: Float[Array, "roles outputs"]
    centres: Float[Array, "roles inputs"]
    gain: Float[Array, " inputs"]

    @classmethod
    def of(cls, linear: Linear, inputs: Moments) -> Self:
        """The nearest to a float32 map, for inputs with such moments."""
        smoothing = jnp.sqrt(inputs.deviation + 0.3 * inputs.deviation.mean() + 1e-6)
        weight, scale = _quantise(linear.weight * smoothing)
        biases = linear.bias + inputs.means @ linear.weight.T
        return cls(weight, scale[:, 0], biases, inputs.means, 1 / smoothing)

    def __call__(self, x: Inputs, roles: Roles, dtype: str) -> Float[Array, "n outputs"]:
        x, scale = _quantise((x - self.centres[roles]) * self.gain)
        return _dot("ni,oi->no", x, self.weight, "int8") * scale * self.scale + self.biases[roles]


def _quantise(x: Float[Array, "n width"]) -> tuple[Int8[Array, "n width"], Float[Array, "n 1"]]:
    scale = jnp.abs(x).max(-1, keepdims=True) / 127 + 1e-30
    return jnp.round(x * (1 / scale)).astype(jnp.int8), scale
