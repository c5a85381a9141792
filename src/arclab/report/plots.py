"""A report's plots, at the width of a paper's page or column. A caption gives each its title."""

import io
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arclab._support.svg import printable
from arclab.evaluation.significance import ALPHA
from arclab.report import error_plots
from arclab.report.ablation import Report
from arclab.report.cells import SINGLE_SEED, label
from arclab.report.figures import (
    COLOURS,
    LINE_HEIGHT,
    STYLE,
    featured,
    panels,
    short_name,
    text_width,
)
from arclab.report.rows import METRICS, Row
from arclab.report.sections import Section

_STAGES = ("network", "parser", "labeller")  # a curve is that of the first to log its score


class Plot(NamedTuple):
    """An image, with a name for its file and a heading for the page."""

    name: str
    heading: str
    image: bytes


def draw_plots(report: Report, image_format: str = "svg") -> list[Plot]:
    """Every plot that the runs have data for, as `svg`, `pdf` or `png`."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(image_format)
    plots = []
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        if image_format == "svg":  # the viewer supplies the glyphs
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, heading, figure in _figures(report):
            image = io.BytesIO()
            figure.savefig(image, format=image_format, metadata=undated)
            plots.append(Plot(name, heading, image.getvalue()))
    return plots


def _figures(report: Report) -> Iterator[tuple[str, str, Figure]]:
    if report.has_comparisons:
        reference = "the step before" if report.steps else label(report, next(iter(report.levels)))
        yield "error_reduction", f"Errors removed from {reference}", _error_reduction(report)
    if any(_curve_name(row, metric) for row in report.rows for metric in METRICS):
        yield (
            "learning_curves",
            "Learning curves: mean and range of seeds",
            _learning_curves(report),
        )
    if any(row.costs for row in report.rows):
        yield "accuracy_against_time", "Accuracy against time", _accuracy_against_time(report)
    for number, section in enumerate(report.treebanks, 1):
        suffix = f"_{number}" * (len(report.treebanks) > 1)
        for name, heading, figure in error_plots.figures(report, section):
            yield name + suffix, f"{report.style.name(section.name)}: {heading}", figure


def _error_reduction(report: Report) -> Figure:
    lines: list[tuple[str, Row | None]] = []  # a treebank's name has no row
    for name, rows in report.sections:
        if compared := [row for row in rows if row.reductions]:
            lines += [(printable(name), None)] * (len(report.sections) > 1)
            lines += [
                (short_name(report, row.name, 0.48) + SINGLE_SEED * row.single_seed, row)
                for row in compared
            ]
    names = [name for name, _ in lines]
    height = LINE_HEIGHT * (len(lines) + 1) * (1 + 0.7 * max(name.count("\n") for name in names))
    metrics = METRICS if report.style.width == "page" else ["las"]
    figure, grid = panels(report, len(metrics), height, left=0.15 + text_width(names), stack=False)
    for axes, metric in zip(grid, metrics, strict=True):
        found = {y: row.reductions.get(metric) for y, (_, row) in enumerate(lines) if row}
        points = [(y, each.value, *each.interval) for y, each in found.items() if each]
        ys, values, lows, highs = np.reshape(points, (-1, 4)).T
        axes.axvline(0, color="black", linewidth=0.8)
        axes.hlines(ys, lows, highs, color=COLOURS[1])
        axes.plot(values, ys, "o", color=COLOURS[1])
        axes.set(yticks=[], ylim=(len(lines), -1))
        interval = f" ({1 - ALPHA:.0%} CI)" * (len(metrics) > 1)
        axes.set_xlabel(f"{metric.upper()} errors removed, %{interval}")
    grid[-1].sharex(grid[0])
    grid[0].autoscale(axis="x")
    beside = grid[0].get_yaxis_transform()
    for y, (name, row) in enumerate(lines):
        weight = "normal" if row else "bold"
        grid[0].text(-0.02, y, name, transform=beside, ha="right", va="center", weight=weight)
    return figure


def _curve_name(row: Row, metric: str) -> str | None:
    logged = {name for run in row.runs.values() for name in run.record.metrics}
    return next((name for stage in _STAGES if (name := f"{stage}/dev_{metric}") in logged), None)


def _axis_label(report: Report, section: Section, text: str) -> str:
    return (
        printable(report.style.name(section.name)) + f"\n{text}"
        if len(report.treebanks) > 1
        else text
    )


def _learning_curves(report: Report) -> Figure:
    figure, grid = panels(report, 2 * len(report.treebanks), 1.6, left=0.65, legend=True)
    for at, axes in enumerate(grid):
        section, metric = report.treebanks[at // 2], METRICS[at % 2]
        for row, look in featured(report, section):
            name = _curve_name(row, metric)
            curves = [run.record.curve(name) if name else {} for run in row.runs.values()]
            epochs = sorted(set.intersection(*map(set, curves)))
            values = np.array([[curve[epoch] for epoch in epochs] for curve in curves])
            axes.plot(epochs, values.mean(axis=0), **look)
            lowest, highest = values.min(axis=0), values.max(axis=0)
            axes.fill_between(epochs, lowest, highest, color=look["color"], alpha=0.12, lw=0)
        axes.set(xlabel="epoch", ylabel=_axis_label(report, section, f"dev {metric.upper()}, %"))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return figure


def _accuracy_against_time(report: Report) -> Figure:
    figure, grid = panels(report, 2 * len(report.treebanks), 1.6, left=0.65, legend=True)
    costs = [("train_seconds", "training, s"), ("parse_words_per_second", "parsing, words/s")]
    for at, axes in enumerate(grid):
        section, (cost, unit) = report.treebanks[at // 2], costs[at % 2]
        timed = [row for row in section.rows if cost in row.costs]
        points = {row.name: (row.costs[cost], row.scores["las"].mean) for row in timed}
        others = [point for name, point in points.items() if name not in report.featured]
        axes.plot(*np.reshape(others, (-1, 2)).T, ".", color="#b0b0b0")
        for row, look in featured(report, section):
            if row.name in points:
                axes.errorbar(*points[row.name], row.scores["las"].deviation, **look)
        axes.set(xlabel=unit, ylabel=_axis_label(report, section, f"{report.split} LAS, %"))
        axes.set_xlim(0, 1.08 * max((x for x, _ in points.values()), default=0) or 1)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure
