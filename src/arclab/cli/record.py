"""Record finished runs in MLflow from their folders, without training again."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from arclab.errors import ArclabError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "folders", metavar="FOLDER", nargs="+", type=Path, help="of a run, or with runs inside it"
    )


def main(args: Namespace) -> None:
    """Record every run in the folders that the store lacks, or holds only in part."""
    from arclab.tracking.contents import RECORD, record

    runs: list[Path] = []
    for folder in args.folders:
        if not (found := sorted(path.parent for path in folder.rglob(RECORD))):
            raise ArclabError(f"{folder} holds no finished run: there is no {RECORD} in it")
        runs += found
    for folder in runs:
        run_id, sent = record(folder)
        print(f"{folder}: {'' if sent else 'already '}recorded as run {run_id}", flush=True)
