"""How many of a baseline's errors a system removes, and whether that could be chance.

Chance enters twice: in the seeds that were tried and in the sentences that were scored. Each
comparison gets a quasi-t statistic (Clark 1973), and a family of them gets simultaneous intervals
from the simulated distribution of the largest (Dunnett 1955). docs/statistics.md has the details.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri, stdtr, stdtrit  # scipy.stats is far slower to import

DRAWS = 9999
ALPHA = 0.05
# Degrees of freedom estimated from three seeds are noisy, so comparisons are ranked as if they had
# more. This only moves power between comparisons: the simulation sets the error rate.
_LENIENCE = 1.5
# The simulation takes estimated variances for true ones, which understates p when they are too low.
_CAUTION = 4 / 3
_TINY = 1e-12  # in place of a variance of zero; above rounding errors

ErrorsBySeed = Mapping[int, Float[np.ndarray, " sentences"]]


@dataclass(frozen=True)
class Reduction:
    """A relative error reduction in percent. The interval and p allow for its whole family."""

    value: float
    interval: tuple[float, float]
    p_value: float
    p_alone: float  # by Student's t, as if it were the only comparison
    seeds_could_settle: bool  # False if it would be unresolved even with endless seeds

    @property
    def is_significant(self) -> bool:
        """Whether p is under ALPHA, which is when the interval excludes zero."""
        return self.p_value < ALPHA


class Errors:
    """The errors of several systems on the same sentences, and the variance due to their seeds.

    Args:
        errors: For each system and each of its seeds, the errors in each sentence.
    """

    def __init__(self, errors: Mapping[Hashable, ErrorsBySeed]) -> None:
        self.index = {system: number for number, system in enumerate(errors)}
        runs = [np.array([each[seed] for seed in sorted(each)], float) for each in errors.values()]
        self.means = np.array([each.mean(axis=0) for each in runs])
        self.totals = self.means.sum(axis=1)
        self.seeds = np.array(list(map(len, runs)))
        # Variances of each system's mean total, relative to it. `spread` is what its seeds show.
        # The part called `scatter` comes from erring on different sentences, and is known well.
        # The rest is `luck`, which a run would have on any sentences.
        self.spread, self.scatter = np.zeros((2, len(runs)))
        self.degrees = np.ones(len(runs))  # of freedom, of `spread`
        with_seeds = defaultdict(list)
        for number, each in enumerate(errors.values()):
            if len(each) > 1:
                with_seeds[frozenset(each)].append(number)
        for seeds, group in with_seeds.items():
            residuals = np.array([(runs[n] - self.means[n]) / (self.totals[n] or 1) for n in group])
            # Seeds are paired: luck that one brings to every system cancels.
            shares = (self.totals[group] + 1) / (self.totals[group] + 1).sum() * (len(group) > 1)
            totals, kept = residuals.sum(axis=2), (len(seeds) - 1) * (1 - shares)
            residuals -= np.tensordot(shares, residuals, 1)
            scatter = residuals.var(axis=2).sum(axis=1) * residuals.shape[2]
            self.scatter[group] = scatter / (kept * len(seeds))
            if len(group) > 2:
                # By the median, one system's own luck is not taken for everyone's. It removes
                # none of an outlier's variance, and about its share of another's: count half.
                totals, kept = totals - np.median(totals, axis=0), (kept + len(seeds) - 1) / 2
            else:
                totals = residuals.sum(axis=2)
            self.degrees[group] = kept
            self.spread[group] = (totals**2).sum(axis=1) / (kept * len(seeds))


class Term(NamedTuple):
    """`weight * (1 - errors after / errors before)`, each a mean over the systems named."""

    errors: Errors
    before: Sequence[Hashable]
    after: Sequence[Hashable]
    weight: float = 1.0


def error_reductions(
    family: Sequence[Sequence[Term]], sets_per_model: int = 1
) -> list[Reduction | None]:
    """Estimate a family of comparisons, with a chance of ALPHA that any interval is wrong.

    Args:
        family: Each comparison, as a sum of terms. Different `Errors` have different sentences.
        sets_per_model: On how many of those sets one trained model was scored, and so had its luck.

    Returns:
        Each comparison's reduction, or None where there were no errors to remove.

    >>> errors = Errors({"old": {1: np.full(50, 4)}, "new": {1: np.full(50, 3)}})
    >>> [reduction] = error_reductions([[Term(errors, ["old"], ["new"])]])
    >>> reduction.value, reduction.is_significant
    (25.0, True)
    """
    possible = [all(_mean_total(t.errors, t.before) for t in terms) for terms in family]
    chosen = [terms for terms, is_possible in zip(family, possible, strict=True) if is_possible]
    found = iter(_Family(chosen, sets_per_model).reductions() if chosen else [])
    return [next(found) if is_possible else None for is_possible in possible]


class _Family:
    """Comparisons, made linear in the errors of the systems by the delta method."""

    def __init__(self, family: Sequence[Sequence[Term]], sets_per_model: int) -> None:
        sets = list(dict.fromkeys(term.errors for terms in family for term in terms))
        self.values, differing = np.zeros((2, len(family)))
        slopes = {each: np.zeros((len(family), len(each.totals))) for each in sets}
        for number, terms in enumerate(family):
            for errors, *sides, weight in terms:
                before, after = ([errors.index[system] for system in side] for side in sides)
                old, new = (_mean_total(errors, side) for side in sides)
                self.values[number] += 100 * weight * (1 - new / old)
                slopes[errors][number, before] += 100 * weight * new / old**2 / len(before)
                slopes[errors][number, after] -= 100 * weight / old / len(after)
                change = errors.means[before].mean(axis=0) - errors.means[after].mean(axis=0)
                differing[number] += np.count_nonzero(change)
        self.differ = differing > 0
        # If d sentences differ, they can at best be d coin tosses that all fell the same way.
        self.least_variance = self.values**2 / differing.clip(1)

        pulls = np.hstack([slopes[each] @ each.means for each in sets])  # of each sentence
        self.covariance = pulls @ pulls.T
        self.sentence_degrees = max(pulls.shape[1] - len(sets), 1)

        single = np.hstack([slopes[each][:, each.seeds == 1] for each in sets])
        self.has_single_seed = single.any(axis=1)
        seeded = np.hstack([slopes[each].any(axis=0) & (each.seeds > 1) for each in sets])
        self.weights = np.hstack([slopes[each] * each.totals for each in sets])[:, seeded]
        self.scatter = np.hstack([each.scatter for each in sets])[seeded]
        spread = np.hstack([each.spread for each in sets])[seeded]
        # Luck that repeats on several sets does not average out over them.
        self.spread = spread + (sets_per_model - 1) * (spread - self.scatter).clip(0)
        self.degrees = np.hstack([each.degrees for each in sets])[seeded] / sets_per_model

    def reductions(self) -> list[Reduction]:
        """The estimates, with their simultaneous intervals and p-values."""
        squares = self.weights**2
        sentences = (np.diag(self.covariance) - squares @ self.scatter).clip(_TINY)
        error = np.sqrt(np.maximum(sentences + squares @ self.spread, self.least_variance))
        seeds = np.maximum(self.spread, self.scatter)
        degrees = self._degrees(sentences + squares @ seeds, sentences, seeds)
        p_values = alone = 2 * stdtr(degrees, -abs(self.values) / error)
        margins, critical = stdtrit(degrees, 1 - ALPHA / 2) * error, ndtri(1 - ALPHA / 2)

        if len(self.values) > 1:  # no comparison is more certain in a family than it is alone
            variance, degrees = self._variance(self.spread)
            variance = np.maximum(variance, self.least_variance)
            largest = np.sort(self._largest_by_chance())
            chances = (_CAUTION * np.arange(DRAWS + 1, 0, -1) / (DRAWS + 1)).clip(max=1)
            ranks = np.searchsorted(largest, _normalised(self.values, variance, degrees))
            p_values = np.maximum(alone, chances[ranks])
            critical = largest[np.count_nonzero(chances >= ALPHA) - 1]
            margins = np.maximum(margins, np.sqrt(variance) * _as_t(critical, degrees))

        error = np.sqrt(np.maximum(sentences, self.least_variance))  # with endless seeds
        # One seed cannot show how much of the noise more seeds would remove.
        could_settle = (abs(self.values) > critical * error) | self.has_single_seed
        columns = (self.values, margins * self.differ, p_values, alone, could_settle)
        return [
            Reduction(value, (value - margin, min(value + margin, max(value, 100))), *rest)
            for value, margin, *rest in zip(*(each.tolist() for each in columns), strict=True)
        ]

    def _variance(
        self, spread: Float[np.ndarray, "*draws systems"]
    ) -> tuple[Float[np.ndarray, "*draws family"], Float[np.ndarray, "*draws family"]]:
        """Each comparison's variance, and its degrees of freedom."""
        sentences = np.diag(self.covariance) + _TINY  # this holds the scatter already
        luck = (spread - self.scatter).clip(0)
        if self.scatter.size:
            # A few seeds can agree by chance, so no system counts as steadier than the typical
            # one. The median of a variance estimated from three seeds is ln 2 times the truth.
            typical = np.median(spread / np.log(2) - self.scatter, axis=-1, keepdims=True)
            luck = np.maximum(luck, typical)
        variance = sentences + luck @ self.weights.T**2
        return variance, self._degrees(variance, sentences, np.maximum(spread, self.scatter))

    def _degrees(
        self, variance: np.ndarray, sentences: np.ndarray, seeds: np.ndarray
    ) -> np.ndarray:
        """Satterthwaite's degrees of freedom, for a variance with these estimated parts."""
        parts = sentences**2 / self.sentence_degrees + seeds**2 / self.degrees @ self.weights.T**4
        return (variance**2 / parts).clip(1)

    def _largest_by_chance(self) -> Float[np.ndarray, " draws"]:
        """The family's largest statistic, in studies like this one of systems that are equal."""
        random = np.random.default_rng(0)
        variances, directions = np.linalg.eigh(self.covariance)
        root = directions * np.sqrt(variances.clip(0)) @ directions.T
        luck = (self.spread - self.scatter).clip(0)
        values = random.standard_normal((DRAWS, len(root))) @ root
        values += random.standard_normal((DRAWS, len(luck))) * np.sqrt(luck) @ self.weights.T
        # With few sentences, their variance is an estimate too.
        values /= np.sqrt(
            random.chisquare(self.sentence_degrees, (DRAWS, 1)) / self.sentence_degrees
        )
        spread = (luck + self.scatter) * random.chisquare(self.degrees, (DRAWS, len(luck)))
        variance, degrees = self._variance(spread / self.degrees)
        return _normalised(values * self.differ, variance, degrees).max(axis=1)


def _normalised(values: np.ndarray, variance: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """|t| on about the scale of a normal deviate, so that a family's members can be compared."""
    degrees = _LENIENCE * degrees
    return np.sqrt((degrees - 0.5) * np.log1p(values**2 / variance / degrees))


def _as_t(normalised: float, degrees: np.ndarray) -> np.ndarray:
    """The inverse of `_normalised`."""
    degrees = _LENIENCE * degrees
    return np.sqrt(degrees * np.expm1(normalised**2 / (degrees - 0.5)))


def _mean_total(errors: Errors, systems: Sequence[Hashable]) -> float:
    return float(np.mean([errors.totals[errors.index[system]] for system in systems]))
