"""The margin-infused relaxed algorithm (Crammer and Singer 2003; McDonald et al. 2005)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from arclab.errors import require
from arclab.learners.online import OnlineLearner


@dataclass(frozen=True, kw_only=True)
class Mira(OnlineLearner):
    """The smallest change to the weights that puts the target ahead of a rival by its loss."""

    augment: float = 1.0
    max_step: float = 1.0  # the papers' C

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.max_step > 0, "learner.max_step", self.max_step, "it should be above 0")

    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        # α = clip((L - w·Δf) / ‖Δf‖², 0, C)
        norms = jnp.diag(gram)
        return jnp.where(norms > 0, jnp.clip((losses - margins) / norms, 0, self.max_step), 0)
