"""The transformer's layer (Vaswani et al. 2017), as BERT has it, over packed rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from arclab.encoders.transformer.config import Config
from arclab.encoders.transformer.products import (
    FIRST,
    LAST,
    PADDING,
    WORD,
    Int8Linear,
    Linear,
    Moments,
    Precision,
    Roles,
    floating,
)

States = Float[Array, "pieces width"]  # all the rows, end to end
Windows = Int[Array, "rows length"]
Tensors = Callable[[str], np.ndarray]  # by the names in `Config.shapes`

DROPOUT = 0.1


class LayerNorm(eqx.Module):
    """Layer normalisation (Ba et al. 2016)."""

    scale: Float[Array, " width"]
    bias: Float[Array, " width"]
    epsilon: float = eqx.field(static=True)

    @classmethod
    def read(cls, config: Config, tensor: Tensors, name: str) -> Self:
        """From a checkpoint's tensors."""
        scale, bias = (jnp.asarray(tensor(f"{name}.LayerNorm.{x}")) for x in ("weight", "bias"))
        return cls(scale, bias, config.layer_norm_eps)

    def __call__(self, x: States) -> States:
        x = x - x.mean(-1, keepdims=True)
        variance = jnp.square(x).mean(-1, keepdims=True)
        return x * jax.lax.rsqrt(variance + self.epsilon) * self.scale + self.bias


class Layer(eqx.Module):
    """Self-attention and a feed-forward network, each added to its input and normalised."""

    query_key_value: Linear | Int8Linear
    attention_output: Linear | Int8Linear
    attention_norm: LayerNorm
    intermediate: Linear | Int8Linear
    output: Linear | Int8Linear
    output_norm: LayerNorm
    heads: int = eqx.field(static=True)
    activation: str = eqx.field(static=True)

    @classmethod
    def read(cls, config: Config, tensor: Tensors, number: int) -> Self:
        """Layer `number` of a checkpoint, counted from 1."""
        prefix = f"encoder.layer.{number - 1}."

        def linear(*names: str) -> Linear:
            weights, biases = (
                [tensor(f"{prefix}{name}.{kind}") for name in names] for kind in ("weight", "bias")
            )
            return Linear(*jax.device_put([np.concatenate(weights), np.concatenate(biases)]))

        return cls(
            linear("attention.self.query", "attention.self.key", "attention.self.value"),
            linear("attention.output.dense"),
            LayerNorm.read(config, tensor, f"{prefix}attention.output"),
            linear("intermediate.dense"),
            linear("output.dense"),
            LayerNorm.read(config, tensor, f"{prefix}output"),
            config.num_attention_heads,
            config.hidden_act,
        )

    def __call__(
        self, x: States, windows: Windows, dtype: str, key: PRNGKeyArray | None = None
    ) -> States:
        """The next hidden states, with dropout if there is a key."""
        return self.activations(x, windows, dtype, key)[-1]

    def activations(
        self, x: States, windows: Windows, dtype: str, key: PRNGKeyArray | None = None
    ) -> tuple[States, States, States, States]:
        """The inputs of the first three products, and then the layer's output."""
        (first, second), roles = _dropout_masks(key, x.shape), roles_of(windows)
        context = _attention(self.query_key_value(x, roles, dtype), windows, self.heads)
        attended = self.attention_norm(x + first * self.attention_output(context, roles, dtype))
        inner = _ACTIVATIONS[self.activation](self.intermediate(attended, roles, dtype))
        output = self.output_norm(attended + second * self.output(inner, roles, dtype))
        return x, context, attended, output

    def narrowed(self, precision: Precision, inputs: list[Moments]) -> Self:
        """With its matrices stored in another type, given the moments of the first three's inputs.

        The fourth stays in floating point: its input is sparse with a long tail, and in int8 it
        would add more error than the other three together.
        """

        def narrow(linear: Linear | Int8Linear, moments: Moments | None) -> Linear | Int8Linear:
            assert isinstance(linear, Linear)
            if precision == "int8" and moments is not None:
                return Int8Linear.of(linear, moments)
            return Linear(linear.weight.astype(floating(precision)), linear.bias)

        return replace(
            self,
            query_key_value=narrow(self.query_key_value, inputs[0]),
            attention_output=narrow(self.attention_output, inputs[1]),
            intermediate=narrow(self.intermediate, inputs[2]),
            output=narrow(self.output, None),
        )


def roles_of(windows: Windows) -> Roles:
    """Whether each piece is padding, the first or last of its window, or part of a word."""
    padded = jnp.pad(windows, [(0, 0), (1, 1)], constant_values=-1)
    cases = [windows < 0, windows != padded[:, :-2], windows != padded[:, 2:]]
    return jnp.select(cases, [PADDING, FIRST, LAST], WORD).ravel()


def _attention(projected: Float[Array, "pieces 3*width"], windows: Windows, heads: int) -> States:
    """softmax(QKᵀ / √d) V, within each window."""
    query, key, value = projected.reshape(*windows.shape, 3, heads, -1).transpose(2, 0, 3, 1, 4)
    scores = jnp.einsum("rhqd,rhkd->rhqk", query * query.shape[-1] ** -0.5, key)
    scores = jnp.where(windows[:, None, :, None] == windows[:, None, None, :], scores, -1e30)
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    # A column of ones makes the product give softmax's denominator too. It adds terms in order,
    # so that, unlike a vectorised sum, it rounds alike wherever in the row a window lies.
    sums = weights @ jnp.concatenate([value, jnp.ones_like(value[..., :1])], -1)
    return (sums[..., :-1] / sums[..., -1:]).transpose(0, 2, 1, 3).reshape(len(projected), -1)


def _dropout_masks(key: PRNGKeyArray | None, shape: tuple[int, ...]) -> Array | tuple[int, int]:
    if key is None:
        return 1, 1
    return jax.random.bernoulli(key, 1 - DROPOUT, (2, *shape)) / (1 - DROPOUT)


_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),  # JAX's uses the slower erfc
    "gelu_new": jax.nn.gelu,
    "gelu_pytorch_tanh": jax.nn.gelu,
    "relu": jax.nn.relu,
}
