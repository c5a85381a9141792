"""A conditional random field (Lafferty et al. 2001), by averaged stochastic gradient ascent."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from arclab.data.batches import Example
from arclab.decoders.base import exact
from arclab.errors import require
from arclab.learners.base import AnyDecoder
from arclab.learners.online import OnlineLearner
from arclab.stages.base import LinearStage, Outcome, Weights

LINEAR_RATE = 0.03


@dataclass(frozen=True, kw_only=True)
class Crf(OnlineLearner):
    """The gradient of the target's log-probability is Δf = f(target) - E[f].

    For a network, `Neural` follows that gradient, and gives the default epochs and rate.
    """

    epochs: int | None = None  # type: ignore[assignment]
    rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_valid = self.rate is None or 0 < self.rate <= 100
        require(is_valid, "learner.rate", self.rate, "it should be above 0 and at most 100")

    def check(self, decoder: AnyDecoder) -> None:
        exact(decoder, "marginals for learner=crf")

    def search(self, stage: LinearStage, weights: Weights, example: Example) -> Outcome:
        return stage.expectation(weights, example, self.margin)

    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        return jnp.full_like(losses, self.rate or LINEAR_RATE)
