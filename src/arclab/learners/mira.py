"""The margin-infused relaxed algorithm (Crammer and Singer 2003; McDonald et al. 2005)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from arclab._support.loops import at, put
from arclab.data.batches import Example
from arclab.decoders.base import MAX_K, exact
from arclab.errors import require
from arclab.learners.base import AnyDecoder
from arclab.learners.online import OnlineLearner
from arclab.stages.base import LinearStage, Outcome, Weights
from arclab.transitions import TransitionSystem

MAX_SWEEPS, TOLERANCE = 500, 1e-4  # of Hildreth's method; the tolerance is on a margin


@dataclass(frozen=True, kw_only=True)
class Mira(OnlineLearner):
    """The smallest change to the weights that puts the target ahead of each rival by its loss."""

    augment: float | None = None
    recency: int = 3
    k: int = 1
    max_step: float = 1.0  # the papers' C

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.k <= MAX_K, "learner.k", self.k, f"it should be from 1 to {MAX_K}")
        require(self.max_step > 0, "learner.max_step", self.max_step, "it should be above 0")

    def check(self, decoder: AnyDecoder) -> None:
        if isinstance(decoder, TransitionSystem):
            require(
                self.k <= decoder.beam, "learner.k", self.k, "it should be at most decoder.beam"
            )
        elif self.k > 1:
            exact(decoder, f"k-best trees for learner.k={self.k}")

    def search(self, stage: LinearStage, weights: Weights, example: Example) -> Outcome:
        return stage.rivals(weights, example, self.k, self.margin)

    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        """Hildreth's method. For one rival it gives α = clip((L - w·Δf) / ‖Δf‖², 0, C)."""

        def satisfy(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            # α[i] += (L[i] - w·Δf[i] - (Gα)[i]) / G[i, i]
            sizes, moved = state
            norm, old = at(gram, i, i), at(sizes, i)
            shortfall = at(losses - margins, i) - jnp.sum(at(gram, i) * sizes)
            new = jnp.where(norm > 0, jnp.clip(old + shortfall / norm, 0, self.max_step), 0)
            return put(sizes, i, value=new), jnp.maximum(moved, abs(new - old) * norm)

        def sweep(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            sizes, _, sweeps = state
            sizes, moved = lax.fori_loop(0, len(sizes), satisfy, (sizes, jnp.float32(0)))
            return sizes, moved, sweeps + 1

        start = (jnp.zeros_like(losses), jnp.float32(jnp.inf), jnp.int32(0))
        return lax.while_loop(lambda s: (s[1] > TOLERANCE) & (s[2] < MAX_SWEEPS), sweep, start)[0]
