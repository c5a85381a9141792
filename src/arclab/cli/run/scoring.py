"""Parsing a run's dev and test sets, and scoring the predictions."""

import re
import time
from bisect import bisect
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

from arclab.cli.run.folder import RunFolder
from arclab.data import Sentence, Word, mixing, read_text, write
from arclab.data.raw import raw_text
from arclab.data.splits import HeldOut, Treebank
from arclab.encoders.pretrained import caching
from arclab.evaluation import official_scores
from arclab.pipeline.parser import Parser

TIMED_WORDS = 2000
_PLAIN_COMMENT = re.compile(r"#\s*(sent_id|text|newdoc|newpar|treebank)( id)?\s*(=|$)")
_MULTIWORD_TOKEN = re.compile(r"\d+-\d+\t")
_SCORE_OF = {"upos": "upos", "xpos": "xpos", "feats": "ufeats", "lemma": "lemmas"}
_SPACING = ("SpaceAfter=", "SpacesAfter=", "SpacesBefore=")


def files_of(treebank: Treebank) -> list[str]:
    """The files that `evaluate` writes."""
    return [name for key in treebank.held_out for name in _files(key)]


@caching()
def evaluate(
    parser: Parser,
    treebank: Treebank,
    given: Collection[str],
    punctuation: bool,
    folder: RunFolder,
) -> dict[str, float]:
    """Write each held-out set's predictions and gold trees, and return its scores.

    A model with a segmenter is given only the set's raw text.

    Args:
        parser: The trained model.
        treebank: The sets to parse.
        given: The columns of the gold data that the model gets.
        punctuation: Whether punctuation counts in the scores.
        folder: Where to write.
    """
    names = ["uas", "las", "exact", "clas", "mlas", "blex"]
    names += [_SCORE_OF[column] for column in parser.writes if column in _SCORE_OF]
    names += ["tokens", "sentences", "words"] * bool(parser.segmenter)
    metrics, dev_trees = dict[str, float](), list[Sentence]()
    for key, each in treebank.held_out.items():
        predicted = parser.parse(_input(parser, each, given))
        for name, sentences in zip(_files(key), (predicted, each.gold), strict=True):
            with folder.writing(name) as draft:
                write(sentences, draft)
        scores = official_scores(each.gold, predicted, punctuation)
        metrics |= {f"{key}_{name}": scores[name] for name in names}
        dev_trees += predicted if key.startswith("dev") else []
    if "dev" not in treebank.held_out:  # a sweeper needs one number for all the dev sets
        together = official_scores(treebank.dev, dev_trees, punctuation)
        metrics |= {f"dev_{name}": together[name] for name in names}
    return metrics


def words_per_second(parser: Parser, dev: Sequence[Sentence], is_slow: bool) -> float:
    """The speed of parsing, without compilation.

    Args:
        parser: A model that has parsed `dev` already.
        dev: The sentences.
        is_slow: The model runs a transformer, so only the first `TIMED_WORDS` are parsed.
    """
    if is_slow:
        dev = dev[: 1 + bisect(list(accumulate(map(len, dev))), TIMED_WORDS)]
        parser.parse(dev)  # until now its vectors came from the cache
    start = time.perf_counter()
    parser.parse(dev)
    return sum(map(len, dev)) / (time.perf_counter() - start)


def unannotated(gold: Sentence, given: Collection[str]) -> Sentence:
    """A sentence's words, tokens and spacing and the `given` columns, and nothing else of gold."""
    kept = [i for i, column in enumerate(Word._fields) if column in ("id", "form", *given)]

    def bare(row: Sequence[str]) -> Word:
        spacing = "|".join(item for item in row[9].split("|") if item.startswith(_SPACING))
        return Word._make([*(row[i] if i in kept else "_" for i in range(9)), spacing or "_"])

    lines = [
        (position, line if line[0] == "#" else "\t".join(bare([*line.split("\t"), *"____"])))
        for position, line in gold.other_lines
        if _PLAIN_COMMENT.match(line) or _MULTIWORD_TOKEN.match(line)
    ]
    return Sentence(list(map(bare, gold.words)), lines, gold.source, gold.first_line)


def table(metrics: Mapping[str, float], keys: Collection[str]) -> str:
    """The main scores of these held-out sets, for the terminal."""
    width = max(map(len, keys)) + 2
    rows = [
        f"{key:{width}}" + "".join(f"{metrics[f'{key}_{n}']:8.2f}" for n in ("uas", "las", "exact"))
        for key in keys
    ]
    return "\n".join([f"{'':{width}}{'UAS':>8}{'LAS':>8}{'exact':>8}", *rows])


def _input(parser: Parser, held_out: HeldOut, given: Collection[str]) -> list[Sentence]:
    if parser.segmenter:
        words = read_text(raw_text(held_out.gold), held_out.name, "raw", parser.segmenter)
    else:
        words = [unannotated(sentence, given) for sentence in held_out.gold]
    return mixing.from_treebank(words, held_out.treebank)


def _files(key: str) -> tuple[str, str]:
    return f"{key}.conllu", f"gold/{key}.conllu.gz"
