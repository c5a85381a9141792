"""Report an ablation from MLflow's records: scores, errors removed, significance and cost."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from arclab.errors import ArclabError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        metavar="RUN_ID",
        nargs="*",
        default=[],
        help="MLflow ids of sweeps or runs (default: the latest sweep)",
    )
    parser.add_argument("--experiment", metavar="NAME", help="all runs of this MLflow experiment")
    parser.add_argument(
        "--baseline",
        metavar="KEY=VALUE",
        nargs="+",
        action="extend",
        help="the baseline's settings, or the id of one of its runs (default: the first job's)",
    )
    parser.add_argument(
        "--split", choices=["dev", "test"], help="default: dev, or the sweep's report.split"
    )
    parser.add_argument(
        "--format",
        choices=["terminal", "markdown", "latex", "csv", "html"],
        default="terminal",
        help="what to print (default: terminal)",
    )
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", type=Path, help="also save every format and plot here"
    )
    parser.add_argument(
        "--plots", choices=["svg", "pdf", "png"], default="svg", help="in FOLDER (default: svg)"
    )


def main(args: Namespace) -> None:
    if args.runs and args.experiment:
        raise ArclabError("give run ids or --experiment, not both")
    # MLflow and matplotlib take seconds to import, so each is loaded only when it is needed.
    from arclab.report.ablation import build_report
    from arclab.report.cells import describe
    from arclab.report.tables import TABLES
    from arclab.tracking import records

    if args.experiment:
        selection = records.select_experiment(args.experiment)
    else:
        selection = records.select_runs(args.runs) if args.runs else records.select_latest_sweep()
    baseline = args.baseline or selection.baseline
    report = build_report(
        replace(selection, baseline=baseline, split=args.split or selection.split)
    )
    if args.format == "html":
        from arclab.report.page import html
        from arclab.report.plots import draw_plots

        sys.stdout.buffer.write(html(report, draw_plots(report)).encode())
    else:
        print(TABLES[args.format][1](report), end="", flush=True)
    if args.format == "csv":  # it has no room for notes
        for line in [*report.warnings, *(f"Left out: {describe(run)}" for run in report.left_out)]:
            print(line, file=sys.stderr)
    if args.output:
        from arclab.report.folder import write_report

        write_report(report, args.output, args.plots)
        print(f"Saved the tables, plots and {args.output / 'report.html'}", file=sys.stderr)
