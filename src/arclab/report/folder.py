"""Saving a report in every format, with its plots."""

from pathlib import Path

from arclab._support.atomic import replacing
from arclab.report.ablation import Report
from arclab.report.page import html
from arclab.report.plots import draw_plots
from arclab.report.tables import TABLES


def write_report(report: Report, folder: Path, image_format: str = "svg") -> None:
    """Write report.html, table.* and the plots. Other files in the folder are left alone."""
    plots = draw_plots(report)
    files = {"report.html": html(report, plots).encode()}
    files |= {f"table.{suffix}": write(report).encode() for suffix, write in TABLES.values()}
    if image_format != "svg":
        plots = draw_plots(report, image_format)
    files |= {f"{plot.name}.{image_format}": plot.image for plot in plots}
    for name, content in files.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
