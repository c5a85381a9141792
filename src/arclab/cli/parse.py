"""Parse text, or fill in HEAD and DEPREL in a CoNLL-U file, with a trained model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import arclab
from arclab.errors import ArclabError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("model", metavar="MODEL_DIR", help="the model/ folder of a run")
    parser.add_argument("input", metavar="INPUT", help="a file, or - for standard input")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")
    parser.add_argument(
        "--format",
        choices=["conllu", "text", "raw", "lines", "either"],
        default="either",
        help="text is tokenised, a sentence a line; lines is so too, untokenised; raw is prose."
        " By default, a file that is not CoNLL-U is raw for a model with a segmenter, else text",
    )
    parser.add_argument(
        "--k-best", type=int, metavar="N", help="write the N best trees that survive pruning"
    )
    parser.add_argument("--sample", type=int, metavar="N", help="write N trees, drawn at random")
    parser.add_argument("--seed", type=int, default=1, help="for --sample (default: 1)")
    parser.add_argument(
        "--minimum-risk", action="store_true", help="write the tree with the fewest expected errors"
    )
    parser.add_argument(
        "--confidence",
        action="store_true",
        help="write each arc's probabilities in MISC",
    )
    parser.add_argument(
        "--certificate", action="store_true", help="dual2, dual3: say if each tree is proved best"
    )
    parser.add_argument(
        "--keep-heads", action="store_true", help="keep each HEAD that is not _, and its DEPREL"
    )
    parser.add_argument(
        "--keep-tags", action="store_true", help="parse from the input's tags; predict those with _"
    )
    parser.add_argument(
        "--least-sure", type=int, metavar="N", help="write only the N most worth correcting"
    )
    parser.add_argument("--threads", type=int, metavar="N", help="default: one for each core")


def main(args: Namespace) -> None:
    """Run the command."""
    from arclab._support import programs

    own = ("command", "model", "least_sure")
    options = {name: value for name, value in vars(args).items() if name not in own}
    with programs.reusing():
        if args.least_sure is None:
            arclab.load(args.model).parse_file(**options)
        else:
            _write_least_sure(args.model, args.least_sure, **options)


def _write_least_sure(
    model: str, count: int, input: str, output: str, format: Any, **options: Any
) -> None:
    from arclab.annotation import least_sure
    from arclab.data import read, write

    if (options.pop("k_best"), options.pop("sample")) != (None, None):
        raise ArclabError("--least-sure gives one tree a sentence; drop --k-best and --sample")
    if Path(input).is_file() and Path(output).is_file() and Path(input).samefile(output):
        raise ArclabError(f"{output}: the chosen sentences would overwrite all the others")
    parser = arclab.load(model)
    write(least_sure(parser, read(input, format, parser.segmenter), count, **options), output)
