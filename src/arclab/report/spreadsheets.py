"""A report's numbers as CSV: one to a cell, and nothing but rows, for pandas and spreadsheets."""

import csv
import io
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from arclab._support.svg import printable
from arclab.evaluation import SCORE_NAMES
from arclab.evaluation.significance import Reduction
from arclab.report.ablation import Report
from arclab.report.cells import needs
from arclab.report.rows import COSTS, CROSSING, METRICS, Row

Line = dict[str, Any]


def comma_separated(report: Report) -> str:
    """Every score, reduction and cost of every row, and then its value for each swept key."""
    return _csv(
        {"treebank": name, "split": report.split}
        | _fields(row)
        | {f"key:{key}": report.levels[row.name].get(key) for key in report.keys}
        for name, rows in report.sections
        for row in rows
    )


def analyses(report: Report) -> dict[str, str]:
    """The effects and the error analyses that have any rows, by name."""
    lines = {"effects": _effects(report), "relations": [], "confusion": [], "gains": []}
    for section in report.treebanks:
        analysis = section.analysis
        for row in section.rows:
            about = {"treebank": section.name, "setting": row.name}
            found = analysis.confusion(row.predictions)
            names, counts = found.names, found.counts
            columns = (
                counts.sum(axis=1),
                counts.sum(axis=0),
                found.right,
                found.precision,
                found.recall,
            )
            lines["relations"] += [
                about
                | dict(
                    zip(
                        ("relation", "gold", "predicted", "right", "precision", "recall"),
                        line,
                        strict=True,
                    )
                )
                for line in zip(names[:-1], *(each[:-1] for each in columns), strict=True)
                if line[1] or line[2]
            ]
            lines["confusion"] += [
                about
                | {"gold": names[gold], "predicted": names[other], "words": counts[gold, other]}
                for gold, other in np.argwhere(counts)
            ]
            if row.reference:
                gains = analysis.gains(row.reference.predictions, row.predictions)
                lines["gains"] += [
                    about
                    | {"reference": row.reference.name, "by": by, "group": group}
                    | {"words": size, "las_reduction": gain}
                    for by, each in analysis.breakdowns.items()
                    for group, size, gain in zip(each.groups, each.sizes, gains[by], strict=True)
                ]
    return {name: _csv(each) for name, each in lines.items() if each}


def _effects(report: Report) -> list[Line]:
    names = "key", "before", "after", "other_key", "other_before", "other_after"
    return [
        dict(zip(names, (*change, *(other or [None] * 3)), strict=True)) | _reduction("las", found)
        for change, other, found in report.effects
    ]


def _fields(row: Row) -> Line:
    def scores(keys: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        for key in keys:
            yield from zip((key, f"{key}_sd"), row.scores.get(key, (None, None)), strict=True)

    line: Line = {"setting": row.name, "baseline": row.is_baseline, "seeds": row.seeds}
    line |= {"single_seed": row.single_seed, **dict(scores([*METRICS, "exact"]))}
    for metric in METRICS:
        line |= _reduction(metric, row.reductions.get(metric))
    line |= {cost: row.costs.get(cost) for cost in COSTS} | dict(scores([CROSSING, *SCORE_NAMES]))
    line |= {f"{metric}_needs": needs(row, metric) for metric in METRICS}
    return line | {"reference": row.reference and row.reference.name}


def _reduction(metric: str, found: Reduction | None) -> Line:
    names = [f"{metric}_{name}" for name in ("reduction", "low", "high", "p", "p_adjusted")]
    values = (found.value, *found.interval, found.p_alone, found.p_value) if found else [None] * 5
    return dict(zip(names, values, strict=True))


def _csv(lines: Iterable[Line]) -> str:
    first, *rest = lines
    text = io.StringIO()
    rows = [[*first], *([*line.values()] for line in (first, *rest))]
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        text = printable(value)
        return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    return value
