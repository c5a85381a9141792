"""The structured perceptron (Collins 2002)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from arclab.learners.base import Rate
from arclab.learners.online import OnlineLearner


@dataclass(frozen=True, kw_only=True)
class Perceptron(OnlineLearner):
    """The structured perceptron, which adds Δf to the weights whenever the prediction is wrong.

    Args:
        rate: The step size. It matters only beside a margin, or weights that do not start at 0.
    """

    rate: Rate = 1.0

    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        # w += Δf, unless the prediction is right
        return jnp.where(losses > 0, self.rate, 0.0)
