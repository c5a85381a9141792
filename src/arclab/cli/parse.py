"""Fill in HEAD and DEPREL in a CoNLL-U file, or parse tokenised text, with a trained model."""

from argparse import ArgumentParser, Namespace

import arclab


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL_DIR", help="the model/ folder of a run")
    parser.add_argument("input", metavar="INPUT", help="a file, or - for standard input")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")
    parser.add_argument(
        "--format",
        choices=["conllu", "text", "either"],
        default="either",
        help="text has a sentence on each line; by default, the first line of words decides",
    )
    parser.add_argument(
        "--k-best", type=int, metavar="N", help="write the N best trees that survive pruning"
    )
    parser.add_argument(
        "--confidence", action="store_true", help="write each head's probability in MISC"
    )
    parser.add_argument(
        "--certificate", action="store_true", help="dual2, dual3: say if each tree is proved best"
    )
    parser.add_argument(
        "--keep-heads", action="store_true", help="keep each HEAD that is not _, and its DEPREL"
    )
    parser.add_argument("--threads", type=int, metavar="N", help="default: one for each core")


def main(args: Namespace) -> None:
    from arclab._support import programs

    names = ("format", "k_best", "confidence", "certificate", "keep_heads", "threads")
    with programs.reusing():
        parser = arclab.load(args.model)
        parser.parse_file(args.input, args.output, **{name: getattr(args, name) for name in names})
