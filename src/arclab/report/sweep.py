"""The report at the end of a sweep."""

from pathlib import Path
from tempfile import TemporaryDirectory

from arclab.report.ablation import build_report
from arclab.report.folder import write_report
from arclab.report.tables import terminal
from arclab.tracking import records


def report_sweep(parent_run_id: str) -> None:
    """Print a sweep's report, and attach it to the sweep's MLflow run."""
    report = build_report(records.select_runs([parent_run_id]))
    print(terminal(report), end="", flush=True)
    with TemporaryDirectory() as folder:
        write_report(report, Path(folder))
        records.attach(parent_run_id, Path(folder))
