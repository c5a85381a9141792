"""The rows of a report: one for each setting on each dev or test set, with its seeds pooled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from arclab.evaluation.analysis import Analysis
from arclab.evaluation.scores import Prediction
from arclab.evaluation.significance import Reduction
from arclab.tracking.records import Record

METRICS = ("uas", "las")
COSTS = ("train_seconds", "parse_words_per_second")
CROSSING = "nonprojective_recall"


class MarkedRun(NamedTuple):
    """One seed's predictions. In a cross-validation they come from a run for each fold."""

    records: list[Record]
    prediction: Prediction

    @property
    def record(self) -> Record:
        """The run, or that of the first fold."""
        return self.records[0]


class Spread(NamedTuple):
    """A mean and standard deviation over seeds. One seed has no deviation."""

    mean: float
    deviation: float | None


@dataclass
class Row:
    """One setting's scores and costs, and its comparison with another setting."""

    name: str
    seeds: int
    scores: dict[str, Spread]  # the official ones, and CROSSING if gold has such arcs
    costs: dict[str, float]  # those COSTS that every run logged
    runs: dict[int, MarkedRun] = field(default_factory=dict)  # by seed; a row of means has none
    is_baseline: bool = False
    reference: "Row | None" = None  # what it is compared with: the baseline, or the step before
    reductions: dict[str, Reduction] = field(default_factory=dict)  # by metric

    @classmethod
    def of_runs(cls, name: str, runs: dict[int, MarkedRun], analysis: Analysis) -> "Row":
        """The row of one setting's seeds."""
        runs = dict(sorted(runs.items()))
        predictions = [run.prediction for run in runs.values()]
        scores = {key: [each.scores[key] for each in predictions] for key in predictions[0].scores}
        if analysis.crossing.any():
            scores[CROSSING] = list(map(analysis.crossing_recall, predictions))
        # The median, since the first job that needs some code also pays for compiling it.
        costs = _costs([each.metrics for run in runs.values() for each in run.records], median)
        return cls(name, len(runs), {key: _spread(v) for key, v in scores.items()}, costs, runs)

    @classmethod
    def mean(cls, rows: Sequence["Row"]) -> "Row":
        """One setting's mean over dev or test sets, each with the same weight."""
        keys = [key for key in rows[0].scores if all(key in row.scores for row in rows)]
        scores = {key: _mean_spread(rows, key) for key in keys}
        costs = _costs([row.costs for row in rows], fmean)
        return cls(rows[0].name, min(row.seeds for row in rows), scores, costs)

    @property
    def predictions(self) -> list[Prediction]:
        """Those of each seed."""
        return [run.prediction for run in self.runs.values()]

    @property
    def p_values(self) -> dict[str, float]:
        """The p-value of each reduction, adjusted for its family."""
        return {metric: each.p_value for metric, each in self.reductions.items()}

    @property
    def single_seed(self) -> bool:
        """Whether either side of its comparison has only one seed."""
        return 1 in (self.seeds, self.reference and self.reference.seeds)


def _costs(
    logged: list[dict[str, float]], average: Callable[[list[float]], float]
) -> dict[str, float]:
    return {
        cost: average([each[cost] for each in logged])
        for cost in COSTS
        if all(cost in each for each in logged)
    }


def _spread(values: list[float]) -> Spread:
    return Spread(fmean(values), float(np.std(values, ddof=1)) if len(values) > 1 else None)


def _mean_spread(rows: Sequence[Row], key: str) -> Spread:
    """The deviation is that of the mean, if seeds act independently on different models."""
    mean = fmean(row.scores[key].mean for row in rows)
    deviations = [row.scores[key].deviation for row in rows]
    if None in deviations:
        return Spread(mean, None)
    runs = {tuple(run.record.id for run in row.runs.values()) for row in rows}
    if len(runs) == 1 and key != CROSSING:  # the same models on every set
        by_seed = np.mean([[each.scores[key] for each in row.predictions] for row in rows], axis=0)
        return _spread(by_seed.tolist())
    return Spread(mean, float(np.linalg.norm(np.array(deviations))) / len(rows))
