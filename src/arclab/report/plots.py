"""A report's plots. Sizes are set in inches, since automatic layout would draw each one twice."""

import io
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from arclab._support.svg import printable
from arclab.evaluation.significance import CONFIDENCE
from arclab.report.ablation import Report, Section
from arclab.report.cells import SINGLE_SEED
from arclab.report.rows import METRICS, Row

WIDTH = 9.0
LINE_HEIGHT = 0.24
CHARACTER_WIDTH = 0.075
# Okabe and Ito's colours, which the colour-blind can tell apart. The baseline is black.
_COLOURS = ["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c564b"]
_MARKERS = "osD^vP*X"
_STAGES = ("network", "parser", "labeller")  # a curve is that of the first to log its score
_STYLE = {
    "text.parse_math": False,  # a name with dollars in it is not a formula
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "arclab",  # the same report gives the same bytes
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.markersize": 4.5,
    "lines.linewidth": 1.3,
    "savefig.dpi": 150,
}


class Plot(NamedTuple):
    name: str
    heading: str
    image: bytes


def draw_plots(report: Report, image_format: str = "svg") -> list[Plot]:
    """Every plot that the runs have data for, as `svg`, `pdf` or `png`."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(image_format)
    plots = []
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        if image_format == "svg":  # the viewer supplies the glyphs
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, heading, figure in _figures(report):
            image = io.BytesIO()
            figure.savefig(image, format=image_format, metadata=undated)
            plots.append(Plot(name, heading, image.getvalue()))
    return plots


def _figures(report: Report) -> Iterator[tuple[str, str, Figure]]:
    if report.has_comparisons:
        yield "error_reduction", "Errors removed", _error_reduction(report)
    if any(_curve_name(row, metric) for row in report.rows for metric in METRICS):
        yield "learning_curves", "Learning curves", _learning_curves(report)
    if any(row.costs for row in report.rows):
        yield "accuracy_against_time", "Accuracy against time", _accuracy_against_time(report)
    for number, treebank in enumerate(report.treebanks, 1):
        suffix = f"_{number}" * (len(report.treebanks) > 1)
        heading = f"Error analysis: {treebank.name}"
        yield f"error_analysis{suffix}", heading, _error_analysis(report, treebank)


def _error_reduction(report: Report) -> Figure:
    lines: list[tuple[str, Row | None]] = []  # a treebank's name has no row
    for name, rows in report.sections:
        if compared := [row for row in rows if row.reductions]:
            lines += [(name, None)] * (len(report.sections) > 1)
            lines += [(row.name + SINGLE_SEED * row.single_seed, row) for row in compared]
    left = 0.3 + CHARACTER_WIDTH * max(len(name) for name, _ in lines)
    width, height = max(WIDTH, left + 6), 1.3 + LINE_HEIGHT * (len(lines) + 1)
    figure = Figure((width, height))
    margins = {
        "left": left / width,
        "right": 0.98,
        "bottom": 0.55 / height,
        "top": 1 - 0.7 / height,
    }
    baseline = printable(next(iter(report.settings)))
    flag = f" ({SINGLE_SEED} a single seed)" * any(row.single_seed for row in report.rows)
    figure.suptitle(f"Against {baseline}, on {report.split}{flag}", y=1 - 0.1 / height, size=10)
    panels = figure.subplots(1, 2, sharex=True, gridspec_kw=margins | {"wspace": 0.08})
    for axes, metric in zip(panels, METRICS, strict=True):
        found = {y: row.reductions.get(metric) for y, (_, row) in enumerate(lines) if row}
        points = [(y, each.value, *each.interval) for y, each in found.items() if each]
        ys, values, lows, highs = np.reshape(points, (-1, 4)).T
        axes.axvline(0, color="black", linewidth=0.8)
        axes.hlines(ys, lows, highs, color=_COLOURS[1])
        axes.plot(values, ys, "o", color=_COLOURS[1])
        axes.set(title=metric.upper(), yticks=[], ylim=(len(lines), -1))
        axes.set_xlabel(f"errors removed, % ({CONFIDENCE:.0%} interval)")
    beside = panels[0].get_yaxis_transform()
    for y, (name, row) in enumerate(lines):
        weight = "normal" if row else "bold"
        panels[0].text(
            -0.02, y, printable(name), transform=beside, ha="right", va="center", weight=weight
        )
    return figure


def _curve_name(row: Row, metric: str) -> str | None:
    logged = {name for run in row.runs.values() for name in run.record.metrics}
    return next((name for stage in _STAGES if (name := f"{stage}/dev_{metric}") in logged), None)


def _learning_curves(report: Report) -> Figure:
    figure = _with_legend(report, len(report.treebanks))
    grid = figure.subplots(len(report.treebanks), 2, squeeze=False)
    for treebank, panels in zip(report.treebanks, grid, strict=True):
        for axes, metric in zip(panels, METRICS, strict=True):
            for row, look in _featured(report, treebank):
                name = _curve_name(row, metric)
                curves = [run.record.curve(name) if name else {} for run in row.runs.values()]
                epochs = sorted(set.intersection(*map(set, curves)))
                values = np.array([[curve[epoch] for epoch in epochs] for curve in curves])
                axes.plot(epochs, values.mean(axis=0), **look)
                lowest, highest = values.min(axis=0), values.max(axis=0)
                axes.fill_between(epochs, lowest, highest, color=look["color"], alpha=0.12, lw=0)
            label = f"dev {metric.upper()}, % (mean and range)"
            axes.set(title=printable(treebank.name), xlabel="epoch", ylabel=label)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return figure


def _accuracy_against_time(report: Report) -> Figure:
    figure = _with_legend(report, len(report.treebanks))
    grid = figure.subplots(len(report.treebanks), 2, squeeze=False)
    labels = {"train_seconds": "training, s", "parse_words_per_second": "parsing, words/s"}
    for treebank, panels in zip(report.treebanks, grid, strict=True):
        for axes, (cost, label) in zip(panels, labels.items(), strict=True):
            timed = [row for row in treebank.rows if cost in row.costs]
            points = {row.name: (row.costs[cost], row.scores["las"].mean) for row in timed}
            others = [point for name, point in points.items() if name not in report.featured]
            axes.plot(*np.reshape(others, (-1, 2)).T, ".", color="#b0b0b0")
            for row, look in _featured(report, treebank):
                if row.name in points:
                    axes.errorbar(*points[row.name], row.scores["las"].deviation, **look)
            axes.set(title=printable(treebank.name), xlabel=label)
            axes.set_ylabel(f"{report.split} LAS, % (± deviation)")
            axes.set_xlim(0, 1.08 * max((x for x, _ in points.values()), default=0) or 1)
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure


def _error_analysis(report: Report, treebank: Section) -> Figure:
    figure = _with_legend(report, 2)
    layout = figure.add_gridspec(2, 3, width_ratios=[3, 2.6, 1.9], wspace=0.25)
    places = [layout[0, 0], layout[0, 1], layout[0, 2], layout[1, :]]
    caption = f"{printable(treebank.name)}, {report.split}. In brackets: the number of gold words."
    figure.supxlabel(caption, size=9)
    featured = _featured(report, treebank)
    offsets = (np.arange(len(featured)) - (len(featured) - 1) / 2) * 0.65 / max(len(featured), 4)
    for place, (name, breakdown) in zip(places, treebank.gold.breakdowns.items(), strict=True):
        axes = figure.add_subplot(place)
        positions = np.arange(len(breakdown.groups))
        for (row, look), offset in zip(featured, offsets, strict=True):
            rates = breakdown.error_rates(row.predictions)
            axes.vlines(positions + offset, 0, rates, color=look["color"], alpha=0.5)
            axes.plot(positions + offset, rates, linestyle="none", clip_on=False, **look)
        ticks = [
            f"{printable(group)}\n({each.sum():,})" for group, each in breakdown.groups.items()
        ]
        axes.set_xticks(positions, ticks, size=7.5)
        axes.set(title=f"By {name}", ylim=(0, None))
        axes.set_xlim(-0.5, len(positions) - 0.5)
        axes.xaxis.grid(False)
        if place.is_first_col():
            axes.set_ylabel(f"{breakdown.metric.upper()} errors, % of words")
    return figure


def _with_legend(report: Report, rows: int) -> Figure:
    """An empty figure for so many rows of panels, under the legend of settings."""
    names = report.featured
    handles = [Line2D([], [], **_look(position)) for position in range(len(names))]
    if len(names) < len(report.settings):
        handles.append(Line2D([], [], linestyle="none"))
        names = [*names, f"(the largest changes of {len(report.settings) - 1})"]
    entry_width = 0.7 + CHARACTER_WIDTH * max(map(len, names))
    width = max(WIDTH, entry_width + 0.4)
    per_line = int(width // entry_width)
    above = 0.5 + 0.2 * -(-len(names) // per_line)
    height = above + 3.2 * rows
    figure = Figure((width, height))
    figure.subplots_adjust(0.75 / width, 0.65 / height, 0.98, 1 - above / height, 0.22, 0.42)
    labels = list(map(printable, names))
    figure.legend(handles, labels, loc="upper center", ncols=per_line, frameon=False)
    return figure


def _featured(report: Report, treebank: Section) -> list[tuple[Row, dict[str, Any]]]:
    """The rows to draw, each with the look that its setting has in every plot."""
    names = report.featured
    return [(row, _look(names.index(row.name))) for row in treebank.rows if row.name in names]


def _look(position: int) -> dict[str, Any]:
    return {"color": _COLOURS[position], "marker": _MARKERS[position]}
