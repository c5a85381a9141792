"""Draw a sentence's tree as SVG, or gold against systems with their wrong arcs marked."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from arclab._support.atomic import replacing
from arclab.data import Sentence, read
from arclab.errors import ArclabError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("file", metavar="FILE", help="CoNLL-U, gold if systems follow; - for stdin")
    parser.add_argument(
        "systems", metavar="SYSTEM", nargs="*", default=[], help="parses of the same sentences"
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "-s", "--sentence", type=int, default=1, metavar="N", help="its number (default: 1)"
    )
    which.add_argument("--id", metavar="SENT_ID", help="its `# sent_id` in FILE")
    parser.add_argument("-o", "--output", default="-", help="the SVG file (default: stdout)")


def main(args: Namespace) -> None:
    """Write the drawing."""
    from arclab.evaluation.drawing import draw

    inputs = [args.file, *args.systems]
    if inputs.count("-") > 1:
        raise ArclabError("only one of the files can be standard input")
    if args.output != "-" and Path(args.output).resolve() in [Path(p).resolve() for p in inputs]:
        raise ArclabError(f"{args.output}: the drawing would overwrite an input file")
    number, sentence = _find(args.file, args.sentence, args.id)
    svg = draw(sentence, [(path, _find(path, number)[1]) for path in args.systems]) + "\n"
    if args.output == "-":
        sys.stdout.buffer.write(svg.encode())
    else:
        with replacing(Path(args.output)) as draft:
            draft.write_text(svg, encoding="utf-8")


def _find(path: str, wanted: int, sent_id: str | None = None) -> tuple[int, Sentence]:
    """A sentence and its number: by id if one is given, else by number."""
    number = 0
    for number, sentence in enumerate(read(path), 1):
        if number == wanted if sent_id is None else sentence.comment("sent_id") == sent_id:
            return number, sentence
    name = wanted if sent_id is None else f"with the id {sent_id!r}"
    raise ArclabError(f"{path}: no sentence {name} among its {number}")
