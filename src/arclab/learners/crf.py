"""A conditional random field (Lafferty et al. 2001), by averaged stochastic gradient ascent."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from arclab.data.batches import Example
from arclab.decoders.base import exact
from arclab.learners.base import AnyDecoder, Epochs, Rate
from arclab.learners.online import LinearModel, OnlineLearner, Outcome

LINEAR_RATE = 0.03


@dataclass(frozen=True, kw_only=True)
class Crf(OnlineLearner):
    """A CRF, which follows the gradient of the target's log-probability, Δf = f(target) - E[f].

    For a network, `Neural` follows that gradient, and gives the default epochs and rate.

    Args:
        rate: The step size; by default 0.03.
    """

    epochs: Epochs | None = None  # type: ignore[assignment]
    rate: Rate | None = None

    def check(self, decoder: AnyDecoder) -> None:
        exact(decoder, "marginals for learner=crf")

    def search(self, stage: LinearModel, example: Example) -> Outcome:
        return stage.expectation(example, self.margin)

    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        return jnp.full_like(losses, self.rate or LINEAR_RATE)
