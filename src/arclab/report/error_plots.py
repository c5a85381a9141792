"""The plots of an error analysis on one dev or test set."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arclab._support.svg import printable
from arclab.evaluation.analysis import NO_WORD, OTHER
from arclab.report.ablation import Report
from arclab.report.cells import label
from arclab.report.figures import LINE_HEIGHT, featured, panels, text_width
from arclab.report.rows import Row
from arclab.report.sections import Section

_MOST_CONFUSED = {"page": 14, "column": 8}  # the relations that a matrix has room for


def figures(report: Report, section: Section) -> Iterator[tuple[str, str, Figure]]:
    """Each plot's name, heading and figure."""
    yield (
        "error_analysis",
        "error rates, with the words in each group",
        _error_rates(report, section),
    )
    yield (
        "relations",
        "precision and recall of the commonest relations",
        _relations(report, section),
    )
    best = max(section.rows, key=lambda row: row.scores["las"].mean)
    heading = f"the relations most confused by {label(report, best.name)}, in words"
    yield "confusion", heading, _confusion(report, section, best)
    if changes := [(row, look) for row, look in featured(report, section) if row.reductions]:
        yield "gains", "where the removed errors were", _gains(report, section, changes)


def _error_rates(report: Report, section: Section) -> Figure:
    analysis, rows = section.analysis, featured(report, section)
    rates = [(analysis.error_rates(row.predictions), look) for row, look in rows]
    names = ["arc length", "sentence length", "projectivity"]
    figure, grid = panels(report, len(names), 1.3, below=0.55, legend=True)
    for axes, name in zip(grid, names, strict=True):
        _, groups, sizes = analysis.breakdowns[name]
        ticks = [f"{group}\n({size:,})" for group, size in zip(groups, sizes, strict=True)]
        _dots(axes, ticks, [(each[name], look) for each, look in rates], upright=True)
        axes.set(xlabel=name, ylabel="UAS errors, % of words", ylim=(0, None))
    return figure


def _relations(report: Report, section: Section) -> Figure:
    analysis = section.analysis
    found = [(analysis.confusion(row.predictions), look) for row, look in featured(report, section)]
    names = analysis.common_relations
    chosen = [found[0][0].names.index(name) for name in names]
    figure, (left, right) = _lines(report, names, len(found))
    _dots(left, names, [(each.precision[chosen], look) for each, look in found])
    _dots(right, [""] * len(names), [(each.recall[chosen], look) for each, look in found])
    left.set_xlabel("precision, %")
    right.set_xlabel("recall, %")
    return figure


def _gains(report: Report, section: Section, changes: list[tuple[Row, dict[str, Any]]]) -> Figure:
    analysis = section.analysis
    gains = [
        (analysis.gains(row.reference.predictions, row.predictions), look)
        for row, look in changes
        if row.reference
    ]
    relations = list(analysis.breakdowns["relation"].groups)
    figure, grid = _lines(report, relations, len(gains), stack=True)
    for axes, name in zip(grid, ["relation", "arc length"], strict=True):
        _dots(
            axes, [*analysis.breakdowns[name].groups], [(each[name], look) for each, look in gains]
        )
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_xlabel(f"part of the LAS reduction (%), by {name}")
    return figure


def _confusion(report: Report, section: Section, row: Row) -> Figure:
    names, counts, _ = section.analysis.confusion(row.predictions)
    mistakes = counts - np.diag(np.diag(counts))
    involved = (mistakes + mistakes.T).sum(axis=0)
    order = np.argsort(-involved, kind="stable")
    chosen = [at for at in order[: _MOST_CONFUSED[report.style.width]] if involved[at]] or [0]
    chosen.sort(key=lambda at: names[at] == NO_WORD)
    merge = np.eye(len(names))[chosen]
    merge = np.vstack([merge, 1 - merge.sum(axis=0)])
    shown = merge @ mistakes @ merge.T
    ticks = [*(printable(names[at])[:20] for at in chosen), OTHER]
    margin = 0.35 + text_width(ticks)
    figure, (axes,) = panels(report, 1, 0.2 * len(ticks), left=margin, below=margin)
    edges = np.arange(len(ticks) + 1) - 0.5
    axes.pcolormesh(edges, edges, shown, cmap="Blues", vmin=0, vmax=1.6 * shown.max() or 1)
    for y, x in np.argwhere(shown >= max(0.5, shown.max() / 20)):
        axes.text(x, y, f"{shown[y, x]:.0f}", ha="center", va="center", size=6.5)
    axes.set_xticks(range(len(ticks)), ticks, rotation=90)
    axes.set_yticks(range(len(ticks)), ticks)
    axes.set(xlabel="predicted relation", ylabel="gold relation", ylim=(edges[-1], edges[0]))
    axes.grid(False)
    return figure


def _lines(
    report: Report, names: list[str], rows: int, stack: bool = False
) -> tuple[Figure, list[Axes]]:
    """Two panels with a line for each name."""
    height = LINE_HEIGHT * len(names) * max(1, rows / 5) + 0.1
    left = 0.2 + text_width([name[:20] for name in names])
    return panels(report, 2, height, left=left, legend=True, stack=stack)


def _dots(
    axes: Axes,
    groups: Sequence[str],
    series: Sequence[tuple[np.ndarray, dict[str, Any]]],
    upright: bool = False,
) -> None:
    """A dot for each setting in each group. The groups run down the side unless `upright`."""
    positions = np.arange(len(groups))
    offsets = (np.arange(len(series)) - (len(series) - 1) / 2) * 0.7 / max(len(series), 4)
    for (values, look), offset in zip(series, offsets, strict=True):
        points = (positions + offset, values) if upright else (values, positions + offset)
        axes.plot(*points, linestyle="none", clip_on=False, **look)
    axis = axes.xaxis if upright else axes.yaxis
    axis.grid(False)
    if any(groups):
        axis.set_ticks(positions, [g if upright else printable(g)[:20] for g in groups], size=6.5)
    else:
        axis.set_ticks([])
    if upright:
        axes.set_xlim(-0.5, len(groups) - 0.5)
    else:
        axes.set_ylim(len(groups) - 0.5, -0.5)
        ends = axes.get_yaxis_transform()
        axes.hlines(positions[1:] - 0.5, 0, 1, transform=ends, color="#e6e6e6", linewidth=0.6)
