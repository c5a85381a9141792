"""What a report's plots share: a paper's widths, and one look for each setting."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from arclab._support.svg import printable
from arclab.report.ablation import Report
from arclab.report.cells import label
from arclab.report.rows import Row
from arclab.report.sections import Section

WIDTHS = {"page": 6.3, "column": 3.03}  # in inches, as in the ACL's two-column style
LINE_HEIGHT = 0.15
CHARACTER_WIDTH = 0.062
# Okabe and Ito's colours, which the colour-blind can tell apart. The baseline is black.
COLOURS = ["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c564b"]
_MARKERS = "osD^vP*X"
STYLE = {
    "text.parse_math": False,  # a name with dollars in it is not a formula
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "arclab",  # the same report gives the same bytes
    "pdf.fonttype": 42,
    "font.size": 7.5,
    "axes.titley": 1.0,  # or each drawing works out where a title would go
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.markersize": 3.5,
    "lines.linewidth": 1.1,
    "savefig.dpi": 300,
}


def short_name(report: Report, row: str, share: float) -> str:
    """A row's name, wrapped to a share of the figure's width."""
    characters = int(share * WIDTHS[report.style.width] / CHARACTER_WIDTH)
    return textwrap.fill(printable(label(report, row, short=True)), characters)


def text_width(texts: list[str]) -> float:
    """About how many inches the longest line takes."""
    return CHARACTER_WIDTH * max(len(line) for text in texts for line in text.split("\n"))


def panels(
    report: Report,
    count: int,
    height: float,
    *,
    left: float = 0.5,
    below: float = 0.4,
    legend: bool = False,
    stack: bool = True,
) -> tuple[Figure, list[Axes]]:
    """A figure of the report's width. Sizes are given, since automatic layout draws it twice.

    Args:
        report: The report.
        count: The number of panels. They stand two abreast.
        height: The height of each, in inches, like the margins.
        left: The margin for the labels to the left of a panel.
        below: The margin for those below it.
        legend: Whether a legend of the featured settings stands on top.
        stack: Whether each panel has its own left labels, and so its own line in a narrow figure.
    """
    width = WIDTHS[report.style.width]
    abreast = 1 if stack and report.style.width == "column" else min(count, 2)
    names = [short_name(report, name, 0.85) for name in report.featured] * legend
    per_line = max(int(width // (0.5 + text_width(names or [""]))), 1)
    lines = max((name.count("\n") + 1 for name in names), default=0) * -(-len(names) // per_line)
    above, rows = 0.08 + (LINE_HEIGHT + 0.01) * lines + 0.08 * legend, -(-count // abreast)
    total = above + rows * (height + below)
    figure = Figure((width, total))
    gap = left + 0.1 if stack else 0.15
    each = (width - 0.12 - left - gap * (abreast - 1)) / abreast
    boxes = (
        (left + at % abreast * (each + gap), total - above - at // abreast * (height + below))
        for at in range(count)
    )
    axes = [
        figure.add_axes((x / width, (top - height) / total, each / width, height / total))
        for x, top in boxes
    ]
    if legend:
        handles = [Line2D([], [], **_look(position)) for position in range(len(names))]
        figure.legend(
            handles, names, loc="upper center", ncols=per_line, frameon=False, columnspacing=1
        )
    return figure, axes


def featured(report: Report, section: Section) -> list[tuple[Row, dict[str, Any]]]:
    """The rows to draw, each with the look that its setting has in every plot."""
    names = report.featured
    return [(row, _look(names.index(row.name))) for row in section.rows if row.name in names]


def _look(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position], "marker": _MARKERS[position]}
