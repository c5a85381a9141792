"""Parse text, or fill in HEAD and DEPREL in a CoNLL-U file, with a trained model."""

from argparse import ArgumentParser, Namespace

import arclab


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
    parser.add_argument("--threads", type=int, metavar="N", help="default: one for each core")


def main(args: Namespace) -> None:
    """Run the command."""
    from arclab._support import programs

    options = {
        name: value for name, value in vars(args).items() if name not in ("command", "model")
    }
    with programs.reusing():
        parser = arclab.load(args.model)
        parser.parse_file(**options)
