"""The structured perceptron (Collins 2002)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from arclab.learners.online import OnlineLearner


@dataclass(frozen=True, kw_only=True)
class Perceptron(OnlineLearner):
    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        # w += Δf, unless the prediction is right
        return jnp.where(losses > 0, 1.0, 0.0)
