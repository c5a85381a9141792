"""What all the scorers with hashed templates share, whatever they score."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from arclab.pipeline.stage import misfit
from arclab.scorers.linear.features import Features


class Templates(eqx.Module):
    """A scorer whose weights are a table of hashed features."""

    features: Features

    keys = ("features",)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes of a word that its templates read."""
        return self.features.attributes

    @property
    def settings(self) -> dict[str, Any]:
        """The config keys that can be read off it."""
        return {"scorer": "linear", "scorer.bits": self.features.bits}

    def table(self, choices: int = 0) -> Array:
        """Weights of 0, with room for each feature to have one for each of so many choices."""
        return jnp.zeros((1 << self.features.bits) + choices)

    def scale(self, weights: Array) -> float:
        """About how large a difference of scores must be to matter: that of ten features."""
        used = np.abs(np.asarray(weights)[np.asarray(weights) != 0])
        return 10 * float(used.mean()) if used.size else 1.0

    def check_fit(self, earlier: Any) -> None:
        """Refuse an earlier scorer in whose table a weight means something else."""
        if not isinstance(earlier, Templates):
            raise misfit("it has a network, so choose a neural learner")
        if self.features.bits != earlier.features.bits:
            raise misfit(f"add scorer.bits={earlier.features.bits}")
        if self.features != earlier.features:
            raise misfit("it has other templates (scorer.without, scorer.extra)")
