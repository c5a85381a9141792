"""Score predicted trees against gold trees."""

from argparse import ArgumentParser, Namespace

from arclab.data import Sentence, read
from arclab.data.trees import check_tree
from arclab.errors import ArclabError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("gold", metavar="GOLD", help="a CoNLL-U file with the right trees")
    parser.add_argument("predicted", metavar="PREDICTED", help="the same text, parsed; - for stdin")
    add_scoring_options(parser)


def add_scoring_options(parser: ArgumentParser) -> None:
    """Declare the options that `arclab compare` has too."""
    parser.add_argument(
        "--no-punctuation",
        dest="punctuation",
        action="store_false",
        help="leave punctuation out of UAS, LAS and exact match",
    )
    parser.add_argument(
        "--multiple-roots", action="store_true", help="accept sentences with several roots"
    )


def main(args: Namespace) -> None:
    """Print every score."""
    from arclab.evaluation import SCORE_NAMES, official_scores

    if args.gold == args.predicted == "-":
        raise ArclabError("only one of the two files can be standard input")
    gold = read_trees(args.gold, args.multiple_roots)
    predicted = read_trees(args.predicted, args.multiple_roots)
    for key, value in official_scores(gold, predicted, args.punctuation).items():
        print(f"{SCORE_NAMES[key]:9} {value:6.2f}")


def read_trees(path: str, multiple_roots: bool) -> list[Sentence]:
    """The sentences of a file, which must have some, and a tree for each."""
    sentences = list(read(path))
    if not sentences:
        raise ArclabError(f"{path}: it has no sentences")
    for sentence in sentences:
        check_tree(sentence, single_root=not multiple_roots, remedy="--multiple-roots")
    return sentences
