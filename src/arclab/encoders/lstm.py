"""A bidirectional LSTM over rows of sentences (Hochreiter and Schmidhuber 1997)."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

from arclab.encoders.layers import Dense

States = Float[Array, "n rows units"]
Gates = Float[Array, "n rows 4*units"]
Continues = Bool[Array, "n rows 1"]  # false where a sentence starts, and the state is reset


class Lstm(eqx.Module):
    """An LSTM that reads each row from left to right."""

    from_input: Dense  # applied to all positions at once, before the recurrence
    weight: Float[Array, "units 4*units"]

    def __init__(self, inputs: int, units: int, key: Array) -> None:
        keys = jax.random.split(key)
        self.from_input = Dense(inputs, 4 * units, keys[0])
        self.weight = Dense(units, 4 * units, keys[1]).weight

    def __call__(
        self, x: Float[Array, "n rows inputs"], continues: Continues, more: Gates
    ) -> States:
        return recur(self.weight, self.from_input(x) + more, continues)


class Bidirectional(eqx.Module):
    """An LSTM in each direction, with their outputs side by side."""

    forward: Lstm
    backward: Lstm

    def __init__(self, inputs: int, units: int, key: Array) -> None:
        self.forward, self.backward = (Lstm(inputs, units, k) for k in jax.random.split(key))

    def __call__(
        self,
        x: Float[Array, "n rows inputs"],
        continues: Continues,
        more: Float[Array, "n rows 8*units"] | None = None,
    ) -> Float[Array, "n rows 2*units"]:
        """The outputs. `more` is what any other input adds to the gates of both directions."""
        ahead, back = jnp.split(jnp.zeros((1, 1, 2)) if more is None else more, 2, axis=-1)
        is_continued = jnp.roll(continues, -1, axis=0)  # a row's first position never continues
        backward = self.backward(x[::-1], is_continued[::-1], back[::-1])[::-1]
        return jnp.concatenate([self.forward(x, continues, ahead), backward], axis=-1)


def recurrence(weight: Array, from_input: Gates, continues: Continues) -> States:
    """An LSTM's outputs, given its recurrent matrix and what the input adds to each gate."""
    return _forward(weight, from_input, continues)[0]


def _cell(gates: Array, memory: Array) -> tuple[Array, Array]:
    """The next output and memory."""
    input_gate, forget_gate, output_gate, candidate = jnp.split(gates, 4, axis=-1)
    memory = _sigmoid(forget_gate + 1) * memory + _sigmoid(input_gate) * jnp.tanh(candidate)
    return _sigmoid(output_gate) * jnp.tanh(memory), memory


def _sigmoid(x: Array) -> Array:
    return (1 + jnp.tanh(x / 2)) / 2  # XLA's tanh is cheaper than an exp and a division


def _forward(weight: Array, from_input: Gates, continues: Continues) -> tuple[States, tuple]:
    def step(state: tuple[Array, Array], given: tuple[Array, Array]) -> tuple[tuple, tuple]:
        x, keep = given
        output, memory = (jnp.where(keep, each, 0) for each in state)
        gates = x + output @ weight
        state = _cell(gates, memory)
        return state, (state[0], gates, memory)

    zeros = jnp.zeros((from_input.shape[1], len(weight)))
    _, (outputs, gates, memories) = lax.scan(step, (zeros, zeros), (from_input, continues))
    return outputs, (weight, outputs, gates, memories, continues)


def _backward(saved: tuple, d_outputs: States) -> tuple[Array, Gates, None]:
    weight, outputs, gates, memories, continues = saved
    transposed = weight.T

    def step(d_state: tuple[Array, Array], given: tuple) -> tuple[tuple, Array]:
        d_output, gates, memory, keep = given
        _, pull_back = jax.vjp(_cell, gates, memory)
        d_gates, d_memory = pull_back((d_state[0] + d_output, d_state[1]))
        return (jnp.where(keep, d_gates @ transposed, 0), jnp.where(keep, d_memory, 0)), d_gates

    zeros, given = jnp.zeros_like(outputs[0]), (d_outputs, gates, memories, continues)
    _, d_gates = lax.scan(step, (zeros, zeros), given, reverse=True)
    previous = jnp.where(continues, jnp.roll(outputs, 1, axis=0), 0)
    d_weight = previous.reshape(-1, len(weight)).T @ d_gates.reshape(-1, d_gates.shape[-1])
    return d_weight, d_gates, None


# The same function, with a cheaper gradient: little is stored at each step, and the weight's
# gradient is one large product after the last.
recur = jax.custom_vjp(recurrence)
recur.defvjp(_forward, _backward)
