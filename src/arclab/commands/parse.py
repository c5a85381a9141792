"""Fill in the HEAD and DEPREL columns of a CoNLL-U file with a trained model."""

from argparse import ArgumentParser, Namespace

import arclab


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL_DIR", help="the model/ folder of a run")
    parser.add_argument("input", metavar="INPUT", help="a CoNLL-U file, or - for standard input")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")


def main(args: Namespace) -> None:
    arclab.load(args.model).parse_file(args.input, args.output)
