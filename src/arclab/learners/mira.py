"""The margin-infused relaxed algorithm (Crammer and Singer 2003; McDonald et al. 2005)."""

from dataclasses import dataclass
from typing import Annotated

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from arclab._support.loops import at, put
from arclab._support.settings import Range
from arclab.data.batches import Example
from arclab.decoders.base import MAX_K, exact
from arclab.errors import require
from arclab.learners.base import AnyDecoder
from arclab.learners.online import Augment, LinearModel, OnlineLearner, Outcome, Recency
from arclab.transitions import TransitionSystem

MAX_SWEEPS, TOLERANCE = 500, 1e-4  # of Hildreth's method; the tolerance is on a margin


@dataclass(frozen=True, kw_only=True)
class Mira(OnlineLearner):
    """MIRA: the smallest change in weights that puts the target ahead of each rival by its loss.

    Args:
        k: The number of rivals in an update, which are the k best outputs.
        max_step: The papers' C, a bound on each step size.
    """

    augment: Augment = None
    recency: Recency = 3
    k: Annotated[int, Range(1, MAX_K)] = 1
    max_step: Annotated[float, Range(0, excluding=0)] = 1.0

    def check(self, decoder: AnyDecoder) -> None:
        if isinstance(decoder, TransitionSystem):
            require(
                self.k <= decoder.beam, "learner.k", self.k, "it should be at most decoder.beam"
            )
        elif self.k > 1:
            exact(decoder, f"k-best trees for learner.k={self.k}")

    def search(self, stage: LinearModel, example: Example) -> Outcome:
        return stage.rivals(example, self.k, self.margin)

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
