"""The rows of a report: one for each setting on each treebank, with its seeds pooled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from arclab.evaluation import Scores
from arclab.evaluation.analysis import Gold, Prediction
from arclab.evaluation.significance import Reduction, error_reduction, holm, mean_reduction
from arclab.tracking.records import Record

METRICS = ("uas", "las")
COSTS = ("train_seconds", "parse_words_per_second")


class MarkedRun(NamedTuple):
    record: Record
    prediction: Prediction


class Spread(NamedTuple):
    """Over seeds. One seed has no deviation."""

    mean: float
    deviation: float | None


@dataclass
class Row:
    name: str
    is_baseline: bool
    seeds: int
    scores: dict[str, Spread]  # "uas", "las" and "exact"
    costs: dict[str, float]  # those COSTS that every run logged
    runs: dict[int, MarkedRun] = field(default_factory=dict)  # by seed; a row of means has none
    reductions: dict[str, Reduction] = field(default_factory=dict)  # by metric
    p_values: dict[str, float] = field(default_factory=dict)  # corrected, by metric
    single_seed: bool = False  # on either side of its comparison
    crossing_recall: Spread | None = None  # if gold has non-projective arcs

    @property
    def predictions(self) -> list[Prediction]:
        return [run.prediction for run in self.runs.values()]

    def errors(self, gold: Gold, metric: str) -> dict[int, Int[np.ndarray, " sentences"]]:
        """The number of wrong words in each sentence, by seed."""
        return {seed: gold.errors(run.prediction, metric) for seed, run in self.runs.items()}


def pooled_row(name: str, is_baseline: bool, runs: dict[int, MarkedRun], gold: Gold) -> Row:
    scores = np.array([gold.scores(run.prediction) for run in runs.values()])
    spreads = dict(zip(Scores._fields, map(_spread, scores.T), strict=True))
    # The median, since the first job that needs some code also pays for compiling it.
    costs = _costs([run.record.metrics for run in runs.values()], median)
    row = Row(name, is_baseline, len(runs), spreads, costs, runs, single_seed=len(runs) == 1)
    if gold.crossing.any():
        row.crossing_recall = _spread(np.array(list(map(gold.crossing_recall, row.predictions))))
    return row


def compare_with_baseline(row: Row, baseline: Row, gold: Gold) -> None:
    row.single_seed |= baseline.single_seed
    for metric in METRICS:
        if reduction := error_reduction(baseline.errors(gold, metric), row.errors(gold, metric)):
            row.reductions[metric] = reduction


def mean_row(rows: Sequence[Row]) -> Row:
    """One setting's mean over treebanks, each with the same weight."""
    recalls = [row.crossing_recall for row in rows if row.crossing_recall]
    return Row(
        rows[0].name,
        rows[0].is_baseline,
        min(row.seeds for row in rows),
        {metric: _mean_spread([row.scores[metric] for row in rows]) for metric in Scores._fields},
        _costs([row.costs for row in rows], fmean),
        reductions={
            metric: mean_reduction([row.reductions[metric] for row in rows])
            for metric in METRICS
            if all(metric in row.reductions for row in rows)
        },
        single_seed=any(row.single_seed for row in rows),
        crossing_recall=_mean_spread(recalls) if len(recalls) == len(rows) else None,
    )


def add_p_values(rows: Sequence[Row]) -> None:
    """Correct each metric's p-values for all its comparisons among these rows."""
    for metric in METRICS:
        compared = [row for row in rows if metric in row.reductions]
        corrected = holm([row.reductions[metric].p_value for row in compared])
        for row, p_value in zip(compared, corrected, strict=True):
            row.p_values[metric] = p_value


def _costs(
    logged: list[dict[str, float]], average: Callable[[list[float]], float]
) -> dict[str, float]:
    return {
        cost: average([each[cost] for each in logged])
        for cost in COSTS
        if all(cost in each for each in logged)
    }


def _spread(values: np.ndarray) -> Spread:
    return Spread(float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else None)


def _mean_spread(spreads: Sequence[Spread]) -> Spread:
    """The deviation is that of the mean, if seeds act independently on each treebank."""
    mean = fmean(spread.mean for spread in spreads)
    deviations = [spread.deviation for spread in spreads if spread.deviation is not None]
    if len(deviations) < len(spreads):
        return Spread(mean, None)
    return Spread(mean, float(np.linalg.norm(deviations)) / len(spreads))
