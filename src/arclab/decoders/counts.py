"""Short lists of parts with their counts, from which gradients are made."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from arclab._support.loops import Index, put

GRAIN = 0.05  # the smallest probability that a `PartCounts` lists


class PartCounts(NamedTuple):
    """The parts of one kind in a difference of two outputs, each with its (expected) count."""

    parts: Int[Array, "rows positions"]
    weights: Float[Array, " rows"]
    used: Int[Array, ""]  # later rows are padding
    remainder: Array | float = GRAIN / 2

    @classmethod
    def between(
        cls, target: Int[Array, "rows positions"], rival: Array, count: Array
    ) -> "PartCounts":
        """The target's parts minus the rival's. Rows are lined up, so equal ones cancel."""
        parts = jnp.stack([target, rival], axis=1).reshape(2 * len(target), -1)
        differs = sum(target[:, i] != rival[:, i] for i in range(target.shape[1])) > 0
        return cls(parts, jnp.outer(differs, jnp.array([1.0, -1.0])).ravel(), 2 * count)

    @classmethod
    def of_target(cls, target: Int[Array, "rows positions"], count: Array) -> "PartCounts":
        """The target's parts, with room to subtract their expectation."""
        parts = jnp.pad(target, ((0, round(len(target) / GRAIN) + 2), (0, 0)))
        return cls(parts, jnp.ones(len(parts)), count, jnp.float32(GRAIN / 2))

    def minus(self, part: Sequence[Index], probability: Array) -> "PartCounts":
        """Subtract a part's probability.

        Unlikely parts are sampled: one is listed each time their probabilities add up to a grain.
        That keeps the total, and the list short.
        """
        is_likely = probability >= GRAIN
        remainder = self.remainder + jnp.where(is_likely, 0, probability)
        is_sampled = remainder >= GRAIN
        return PartCounts(
            put(self.parts, self.used, value=jnp.array(part)),
            put(self.weights, self.used, value=-jnp.maximum(probability, GRAIN)),
            self.used + (is_likely | is_sampled),
            remainder - GRAIN * is_sampled,
        )
