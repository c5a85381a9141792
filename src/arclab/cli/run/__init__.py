"""Train a parser, score it and record the run in MLflow."""

from argparse import ArgumentParser, Namespace

# Hydra reads the flags, --help included: with no prefix for options, argparse leaves them alone.
PARSER_OPTIONS = {"add_help": False, "prefix_chars": "\0"}


def add_arguments(parser: ArgumentParser) -> None:
    """Take all the arguments, for Hydra to read."""
    parser.add_argument("arguments", nargs="*")


def main(args: Namespace) -> None:
    """Run one job, or a sweep."""
    from arclab.cli.run.launch import launch

    launch(args.arguments)
