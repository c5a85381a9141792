"""How many of a baseline's errors a system removes, and whether that could be chance.

Chance enters twice: in the seeds that were tried and in the sentences that were scored.
docs/reports.md derives the method, which is the bootstrap form of Clark's (1973) quasi-F test.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from jaxtyping import Float, Int
from scipy.special import stdtr, stdtrit  # Student's t; scipy.stats is far slower to import

RESAMPLES = 2000
CONFIDENCE = 0.95

ErrorsBySeed = Mapping[int, Int[np.ndarray, " sentences"]]


@dataclass(frozen=True)
class Reduction:
    """A relative error reduction in percent, with its sampling variance."""

    value: float
    variance: float
    degrees_of_freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        margin = stdtrit(self.degrees_of_freedom, (1 + CONFIDENCE) / 2) * np.sqrt(self.variance)
        return float(self.value - margin), float(min(self.value + margin, 100))

    @property
    def p_value(self) -> float:
        """Two-sided, for the hypothesis that the reduction is zero."""
        if self.variance == 0:
            return float(self.value == 0)
        t = abs(self.value) / np.sqrt(self.variance)
        return float(2 * stdtr(self.degrees_of_freedom, -t))


def error_reduction(baseline: ErrorsBySeed, system: ErrorsBySeed) -> Reduction | None:
    """Compare error counts on the same sentences. None if the baseline makes no error."""
    before, after = _totals(baseline), _totals(system)
    if not before[0].any():
        return None
    ratios = after.mean(axis=1) / before.mean(axis=1)

    # How far each run pulls the ratio (the delta method), in the data and in every resample.
    pulls = [-ratios[0] * before / before[0].mean(), after / before[0].mean()]
    if baseline.keys() == system.keys():
        pulls = [pulls[0] + pulls[1]]  # the same seeds on both sides: pair them
    pulls = [pull for pull in pulls if pull.shape[1] > 1]

    seed_variance = sum(_variance_of_mean(pull[0]) for pull in pulls)
    # Seeds differ partly by erring on different sentences. Resampling sentences measures that
    # noise a second time, so it is taken out of their share.
    noise = [_variance_of_mean(pull[1:] - pull[0]).mean() for pull in pulls]
    sentence_variance = max(ratios[1:].var() - sum(noise), 0)

    # A few seeds can agree by luck, but their true variance is never below that noise.
    shares = [
        (max(float(_variance_of_mean(pull[0])), floor), pull.shape[1] - 1)
        for pull, floor in zip(pulls, noise, strict=True)
    ]
    # If d sentences differ, they can at best be d coin tosses that all fell the same way.
    differing = np.count_nonzero(
        np.subtract(*(np.mean([*e.values()], 0) for e in (baseline, system)))
    )
    least_variance = (1 - ratios[0]) ** 2 / max(differing, 1)
    return Reduction(
        float(100 * (1 - ratios[0])),
        float(100**2 * max(seed_variance + sentence_variance, least_variance)),
        _degrees_of_freedom([*shares, (sentence_variance, max(_sentences(baseline) - 1, 1))]),
    )


def mean_reduction(reductions: Sequence[Reduction]) -> Reduction:
    """The mean of independent reductions, such as one on each treebank."""
    return Reduction(
        sum(each.value for each in reductions) / len(reductions),
        sum(each.variance for each in reductions) / len(reductions) ** 2,
        _degrees_of_freedom([(each.variance, each.degrees_of_freedom) for each in reductions]),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected for how many there are (Holm 1979)."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected.tolist()


def _sentences(errors: ErrorsBySeed) -> int:
    return len(next(iter(errors.values())))


def _totals(errors: ErrorsBySeed) -> Float[np.ndarray, "1+resamples seeds"]:
    """Each run's number of errors: first as observed, then in every resample."""
    by_seed = np.array([errors[seed] for seed in sorted(errors)], float)
    return _sentence_weights(_sentences(errors)) @ by_seed.T


@lru_cache(maxsize=1)
def _sentence_weights(sentences: int) -> Float[np.ndarray, "1+resamples sentences"]:
    """Rubin's (1981) bootstrap: no weight is zero, so no resample is left without errors.

    All runs get the same weights, which pairs them by sentence.
    """
    resamples = np.random.default_rng(0).dirichlet(np.ones(sentences), RESAMPLES) * sentences
    return np.vstack([np.ones(sentences), resamples])


def _variance_of_mean(values: Float[np.ndarray, "*batch seeds"]) -> Float[np.ndarray, "*batch"]:
    """What resampling the seeds converges to, times n / (n - 1) to remove its bias."""
    return values.var(axis=-1, ddof=1) / values.shape[-1]


def _degrees_of_freedom(shares: Sequence[tuple[float, float]]) -> float:
    """Satterthwaite's, for a sum of variances that each come with their own."""
    spread = sum(variance**2 / degrees for variance, degrees in shares)
    return float(sum(variance for variance, _ in shares) ** 2 / spread) if spread else np.inf
