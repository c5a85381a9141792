"""The report at the end of a sweep."""

from pathlib import Path
from tempfile import TemporaryDirectory

from arclab.report.ablation import Report, build_report
from arclab.report.folder import write_report
from arclab.report.tables import markdown, terminal
from arclab.tracking import records


def report_sweep(parent_run_id: str) -> str:
    """Print a sweep's report, attach it to its MLflow run, and return its text as Markdown."""
    report = build_report(records.select_runs([parent_run_id]))
    print(terminal(report), end="", flush=True)
    return attach_report(report, parent_run_id)


def attach_report(report: Report, run_id: str) -> str:
    """Store a report's files with an MLflow run, and return its findings and table as Markdown."""
    with TemporaryDirectory() as folder:
        write_report(report, Path(folder))
        records.attach(run_id, Path(folder))
    return markdown(report, title=False)
