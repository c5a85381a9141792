"""Copy a model together with its pretrained encoder, so that it works offline."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import arclab
from arclab.errors import ArclabError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("model", metavar="MODEL_DIR", help="the model/ folder of a run")
    parser.add_argument("output", metavar="OUTPUT_DIR", help="a new folder")


def main(args: Namespace) -> None:
    """Run the command."""
    if any(Path(args.output).glob("*")):
        raise ArclabError(f"{args.output} is not empty; choose a new folder")
    arclab.load(args.model).save(args.output, self_contained=True)
