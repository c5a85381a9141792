"""Compare runs or files of predictions: scores, errors removed, significance and cost."""

import re
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from arclab.cli.evaluate import add_scoring_options, read_trees
from arclab.errors import ArclabError

if TYPE_CHECKING:  # MLflow and matplotlib take seconds to import, so each is loaded when needed
    from arclab.tracking.records import Selection


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "runs",
        metavar="RUN_ID|NAME=FILE",
        nargs="*",
        default=[],
        help="MLflow ids of sweeps or runs, and files of predictions (default: the latest sweep)",
    )
    add = parser.add_argument_group("what to compare").add_argument
    add("--experiment", metavar="NAME", help="all runs of this MLflow experiment")
    add("--gold", metavar="FILE", help="the right trees for the files; a repeated NAME is a seed")
    add(
        "--baseline",
        metavar="KEY=VALUE",
        nargs="+",
        action="extend",
        help="the baseline's settings, its NAME, or the id of one of its runs (default: the first)",
    )
    add("--steps", metavar="KEY", help="compare each value of KEY with the one before")
    add("--split", choices=["dev", "test"], help="default: dev, or the sweep's report.split")
    add_scoring_options(parser)

    add = parser.add_argument_group("where it goes").add_argument
    formats = ["terminal", "markdown", "latex", "csv", "html"]
    add("--format", choices=formats, default="terminal", help="what to print (default: terminal)")
    add("-o", "--output", metavar="FOLDER", type=Path, help="also save every format and plot here")
    add("--plots", choices=["svg", "pdf", "png"], default="svg", help="in FOLDER (default: svg)")
    add("--record", metavar="EXPERIMENT", help="store the files and the report in MLflow")

    add = parser.add_argument_group("how it looks").add_argument
    add("--columns", metavar="A,B", help="such as uas,las,mlas,las_removed,las_p,time")
    add(
        "--name",
        metavar="OLD=NEW",
        action="append",
        default=[],
        help="show NEW for a key, a value, a KEY=VALUE or a treebank; can be repeated",
    )
    add("--treebanks", choices=["beside", "below"], help="default: beside in LaTeX, else below")
    add("--caption", metavar="TEXT", help="of the LaTeX table")
    add("--label", default="tab:results", help="of the LaTeX table (default: tab:results)")
    add("--width", choices=["page", "column"], default="page", help="of figures and LaTeX tables")


def main(args: Namespace) -> None:
    """Print the report, and save or record it if asked."""
    from arclab.report.ablation import Style, build_report
    from arclab.report.folder import TABLES, write_report

    if unnamed := [name for name in args.name if "=" not in name]:
        raise ArclabError(f"--name {unnamed[0]}: write it as OLD=NEW")
    style = Style(
        args.columns.lower().replace(",", " ").split() if args.columns else (),
        dict(name.rsplit("=", 1) for name in args.name),
        args.treebanks and args.treebanks == "beside",
        args.caption,
        args.label,
        args.width,
    )
    selection = _select(args)
    selection = replace(
        selection,
        baseline=args.baseline or selection.baseline,
        split=args.split or selection.split,
        steps=args.steps or selection.steps,
        punctuation=args.punctuation and selection.punctuation,
    )
    report = build_report(selection, style)
    if args.format == "html":
        from arclab.report.page import html
        from arclab.report.plots import draw_plots

        sys.stdout.buffer.write(html(report, draw_plots(report)).encode())
    else:
        print(TABLES[args.format][1](report), end="", flush=True)
    if args.format == "csv":  # it has no room for notes
        from arclab.report.prose import inapplicable

        left_out = (f"Left out: {run}" for run in report.left_out)
        for line in [*inapplicable(report), *report.warnings, *left_out]:
            print(line, file=sys.stderr)
    if args.output:
        write_report(report, args.output, args.plots)
        print(f"Saved the tables, plots and {args.output / 'report.html'}", file=sys.stderr)
    if args.record:
        from arclab.report.outside import record_comparison

        parent = record_comparison(selection, report, args.record)
        print(f"MLflow:  {parent.whereabouts()}", file=sys.stderr)


def _select(args: Namespace) -> "Selection":
    from arclab.tracking import records

    files = {each: _named_file(each) for each in args.runs if _is_file(each)}
    ids = [each for each in args.runs if each not in files]
    if ids and args.experiment:
        raise ArclabError("give run ids or --experiment, not both")
    if bool(files) != bool(args.gold):
        raise ArclabError("files are compared as in: --gold GOLD first=A.conllu second=B.conllu")
    if not files:
        if args.experiment:
            return records.select_experiment(args.experiment)
        return records.select_runs(ids) if ids else records.select_latest_sweep()

    from arclab.evaluation import Gold
    from arclab.report.outside import Outside

    paths = [args.gold, *(files[each][1] for each in args.runs if each in files)]
    if paths.count("-") > 1:
        raise ArclabError("only one of the files can be standard input")
    seeds = [
        (files[each][0], Path(files[each][1]).resolve()) for each in args.runs if each in files
    ]
    if twice := [path for name, path in seeds if seeds.count((name, path)) > 1]:
        raise ArclabError(f"{twice[0]} is given twice for one system, but it is only one seed")
    runs = {each: records.select_runs([each]).records for each in ids}
    others = records.select_experiment(args.experiment).records if args.experiment else []
    gold = Gold(read_trees(args.gold, args.multiple_roots), args.punctuation)
    outside = Outside(
        args.gold, gold, [*others, *(r for each in runs.values() for r in each)], args.split
    )
    for each, (name, path) in files.items():
        runs[each] = [outside.record(name, path, read_trees(path, args.multiple_roots))]
    chosen = records.numbered([*(record for each in args.runs for record in runs[each]), *others])
    return records.Selection(f"Systems on {outside.name}", chosen, split=outside.split)


def _is_file(argument: str) -> bool:
    return not re.fullmatch(r"[\w-]+", argument) or Path(argument).is_file() or argument == "-"


def _named_file(argument: str) -> tuple[str, str]:
    """The name and path in `NAME=FILE`. A path alone is its own name."""
    name, _, path = argument.partition("=")
    return (name, path) if name and path and not Path(argument).is_file() else (argument, argument)
