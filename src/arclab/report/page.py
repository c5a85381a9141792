"""The whole report as one HTML page, which needs no script and no other file."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from arclab.report import cells
from arclab.report.ablation import Report
from arclab.report.examples import helped_and_hurt
from arclab.report.plots import Plot
from arclab.report.settings import differing_keys


def html(report: Report, plots: list[Plot]) -> str:
    """The page, with these SVG plots inside it."""
    environment = Environment(
        loader=PackageLoader("arclab.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        report=report,
        cells=cells,
        plots=[(plot.heading, b64encode(plot.image).decode()) for plot in plots],
        changes=[
            (name, row.name, helped_and_hurt(gold, rows[0], row))
            for name, gold, rows in report.treebanks
            for row in rows[1:]
            if rows[0].is_baseline and row.name in report.featured
        ],
        differing=differing_keys(list(report.settings.values())),
    )
