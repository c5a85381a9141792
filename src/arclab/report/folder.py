"""Saving a report in every format, with its plots."""

from collections.abc import Callable
from pathlib import Path

from arclab._support.atomic import replacing
from arclab.report.ablation import Report
from arclab.report.spreadsheets import analyses, comma_separated
from arclab.report.tables import latex, markdown, terminal

TABLES: dict[str, tuple[str, Callable[[Report], str]]] = {  # each format's file suffix and writer
    "terminal": ("txt", terminal),
    "markdown": ("md", markdown),
    "latex": ("tex", latex),
    "csv": ("csv", comma_separated),
}


def write_report(report: Report, folder: Path, image_format: str = "svg") -> None:
    """Write report.html, table.*, the analyses and the plots. Other files are left alone."""
    from arclab.report.page import html  # a table alone needs no matplotlib
    from arclab.report.plots import draw_plots

    plots = draw_plots(report)
    files = {"report.html": html(report, plots).encode()}
    files |= {f"table.{suffix}": write(report).encode() for suffix, write in TABLES.values()}
    files |= {f"{name}.csv": text.encode() for name, text in analyses(report).items()}
    if image_format != "svg":
        plots = draw_plots(report, image_format)
    files |= {f"{plot.name}.{image_format}": plot.image for plot in plots}
    for name, content in files.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
