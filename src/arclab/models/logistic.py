"""Logistic regression over hashed features, for the yes-or-no questions about raw text and lemmas.

The problems are small and convex, so L-BFGS solves them in seconds, with nothing to compile.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, UInt32

from arclab.models.features import BITS, Features


@dataclass(frozen=True, eq=False)
class Logistic:
    """A binary classifier: the features that have a weight, and those weights."""

    features: UInt32[np.ndarray, " used"]
    weights: Float[np.ndarray, " used"]

    keys = ("features", "values")

    @classmethod
    def untrained(cls) -> "Logistic":
        """The classifier that gives even odds."""
        return cls(np.zeros(0, np.uint32), np.zeros(0, np.float32))

    @classmethod
    def fit(
        cls,
        features: Features,
        answers: Bool[np.ndarray, " examples"],
        penalty: float,
    ) -> "Logistic":
        """Minimise the examples' log loss plus `penalty` ‖w‖² / 2."""
        # Here, since parsing need not wait for these imports.
        from scipy import optimize, sparse, special

        counts = np.bincount(features.ravel(), minlength=1 << BITS)
        is_used = counts > 4  # rare features matter only in the rarer class
        is_used[features[:, answers == (2 * answers.sum() < len(answers))]] = True
        used, kept = np.flatnonzero(is_used), is_used[features.T]
        if not len(used):
            return cls.untrained()
        columns = (np.cumsum(is_used, dtype=np.int32) - 1)[features.T[kept]]
        # Shrinking the frequent features' columns evens out the curvature, for fewer iterations.
        scale = ((penalty + 0.02 * counts[used]) ** -0.5).astype(np.float32)
        rows = np.r_[0, np.cumsum(kept.sum(1))].astype(np.int32)
        matrix = sparse.csr_array((scale[columns], columns, rows), (len(answers), len(used)))
        signs = np.where(answers, 1.0, -1.0)

        def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
            margins, weights = signs * (matrix @ x.astype(np.float32)), scale * x
            value = -special.log_expit(margins).sum()
            slopes = (-signs * special.expit(-margins)).astype(np.float32)
            gradient = matrix.T @ slopes + penalty * scale * weights
            return value + penalty * (weights**2).sum() / 2, gradient

        options = {"maxiter": 50, "maxcor": 5, "ftol": 1e-4}
        best = optimize.minimize(loss, 0.0 * used, jac=True, method="L-BFGS-B", options=options).x
        return cls(used.astype(np.uint32), (scale * best).astype(np.float32))

    def __call__(self, features: Features) -> Float[np.ndarray, " examples"]:
        """Each example's log odds of yes."""
        return self._table.take(features).sum(0)

    @cached_property
    def _table(self) -> np.ndarray:
        table = np.zeros(1 << BITS, np.float32)
        table[self.features] = self.weights
        return table
