"""The whole report as one HTML page, which needs no script and no other file."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from arclab.evaluation import SCORE_NAMES
from arclab.report import cells, prose
from arclab.report.ablation import Report
from arclab.report.examples import SHORT, helped_and_hurt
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
        findings=prose.findings(report),
        tables=cells.tables(report),
        official=cells.tables(report, columns=list(SCORE_NAMES)),
        notes=prose.notes(report),
        plots=[(plot.heading, b64encode(plot.image).decode()) for plot in plots],
        short=SHORT,
        changes=[
            (
                section.name,
                cells.label(report, row.name),
                helped_and_hurt(section.gold, row.reference, row),
            )
            for section in report.treebanks
            for row in section.rows
            if row.reference and row.name in report.featured
        ],
        differing=differing_keys(list(report.settings.values())),
    )
