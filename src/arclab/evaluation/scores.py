"""UAS and LAS as the CoNLL 2018 shared task defines them (Zeman et al. 2018)."""

import logging
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from arclab.data import Sentence, Word
from arclab.errors import ArclabError
from arclab.evaluation.alignment import align

ROOT = -1
_PENN_PUNCTUATION = frozenset(["``", "''", ":", ",", "."])

logger = logging.getLogger(__name__)


class Scores(NamedTuple):
    """Percentages: words with the right head, with its label too, and wholly right sentences."""

    uas: float
    las: float
    exact: float


def is_punctuation(word: Word) -> bool:
    """Whether the tag is UD's PUNCT or one of the Penn Treebank's five punctuation tags."""
    tag = word.xpos if word.upos == "_" else word.upos
    return tag == "PUNCT" or tag in _PENN_PUNCTUATION


def base_relation(label: str) -> str:
    """A label without its subtype: `nmod` for `nmod:poss`."""
    return label.partition(":")[0]


def score(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], punctuation: bool = True
) -> Scores:
    """Score trees over the same text. Where the words differ, UAS and LAS are F1 scores."""
    gold_words, gold_heads = _joined(gold)
    words, heads = _joined(predicted)
    counts = [punctuation or not is_punctuation(word) for word in gold_words]
    if not any(counts):
        raise ArclabError("the gold data has no words to score")
    if not punctuation and all(counts):
        logger.warning("No gold word is tagged as punctuation, so none is left out.")
    gold_of = align(gold, predicted) | {ROOT: ROOT}

    attached = predicted_total = 0
    right = [False] * len(gold_words)
    for position, (word, head) in enumerate(zip(words, heads, strict=True)):
        twin = gold_of.get(position)
        if twin is None:  # it has no gold tag, so its own decides
            predicted_total += punctuation or not is_punctuation(word)
        elif counts[twin]:
            predicted_total += 1
            if gold_of.get(head) == gold_heads[twin]:
                attached += 1
                right[twin] = _relation(word) == _relation(gold_words[twin])

    # Only words that count can be right, so the lists are equal where none of those is wrong.
    bounds = pairwise(accumulate(map(len, gold), initial=0))
    exact = sum(right[start:end] == counts[start:end] for start, end in bounds)
    total = (sum(counts) + predicted_total) / 2
    return Scores(100 * attached / total, 100 * sum(right) / total, 100 * exact / len(gold))


def tag_accuracy(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> float:
    """The percentage of words with the right UPOS, where both have the same words."""
    tags = ([w.upos.strip() for s in split for w in s.words] for split in (gold, predicted))
    return 100 * fmean(right == found for right, found in zip(*tags, strict=True))


def _relation(word: Word) -> str:
    return base_relation(word.deprel.strip())


def _joined(sentences: Sequence[Sentence]) -> tuple[list[Word], list[int]]:
    """All words in one list, and the position in it of each word's head."""
    words: list[Word] = []
    heads: list[int] = []
    for sentence in sentences:
        heads += [len(words) + head - 1 if head else ROOT for head in sentence.heads]
        words += sentence.words
    return words, heads
