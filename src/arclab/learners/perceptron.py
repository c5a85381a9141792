"""The structured perceptron (Collins 2002)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from arclab.errors import require
from arclab.learners.online import OnlineLearner


@dataclass(frozen=True, kw_only=True)
class Perceptron(OnlineLearner):
    rate: float = 1.0  # it matters only beside a margin, or weights that do not start at 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.rate <= 100, "learner.rate", self.rate, "it should be above 0, up to 100")

    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        # w += Δf, unless the prediction is right
        return jnp.where(losses > 0, self.rate, 0.0)
