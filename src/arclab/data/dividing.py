"""Dividing a treebank: a dev set where it has none, a fraction of it, and cross-validation folds.

No division depends on the seed, so all runs on a treebank are scored on the same sentences.
"""

import logging
import math
import random
from collections import Counter
from collections.abc import Container
from itertools import accumulate

from arclab.data import overlap
from arclab.data.sentence import Sentence

Division = tuple[list[Sentence], list[Sentence]]

logger = logging.getLogger(__name__)


def hold_out_dev(train: list[Sentence], seen: overlap.Keys) -> Division:
    """Every tenth sentence as dev, and the rest. The last tenth might be all of one genre.

    Args:
        train: The sentences to divide. The partly annotated ones stay in training.
        seen: The keys of the sentences that a starting model has learnt. None of them is dev.
    """
    if len(train) < 2:
        raise train[0].error("one sentence is too few for both training and dev")
    whole = _fully_annotated(train)
    if not whole:
        raise train[0].error("no sentence has all its heads, so none can be dev; add data.dev=FILE")
    chosen = whole[::10]
    if len(seen):
        is_old = overlap.among(train, seen)
        # The first choice keeps the model's own dev set where sentences were only appended.
        chosen = [i for i in chosen if not is_old[i]]
        chosen = max(chosen, [i for i in whole if not is_old[i]][::10], key=len)
        if not chosen:
            raise train[0].error("the starting model has learnt every sentence; add data.dev=FILE")
    kind = "training" if len(whole) == len(train) else "fully annotated"
    kind += " sentence" + " that is new to the model" * bool(len(seen))
    logger.info("No dev set: holding out every tenth %s (%d) as dev", kind, len(chosen))
    return _divide(train, set(chosen))


def take_fraction(train: list[Sentence], fraction: float, by_document: bool = False) -> Division:
    """A random fraction of the sentences or documents, in file order, and the rest.

    It is the start of one fixed shuffle, so a larger fraction holds every smaller one.
    """
    units = _documents(train) if by_document else list(range(len(train)))
    if by_document and fraction < 1 and units[-1] == 0:
        raise train[0].error("data.by_document needs `# newdoc` comments, and there are none")
    generator = random.Random(0)  # Python keeps random() the same across versions; shuffle() not
    shuffled = sorted(range(units[-1] + 1), key=lambda _: generator.random())
    chosen = set(shuffled[: max(1, math.floor(fraction * len(shuffled) + 0.5))])
    return _divide(train, {i for i, unit in enumerate(units) if unit in chosen})


def take_fold(sentences: list[Sentence], fold: int, folds: int) -> Division:
    """One fold of a cross-validation, counted from 1, and the rest.

    Documents stay whole if there are as many as folds. The longest goes first, each to the fold
    that has the fewest words so far. Partly annotated sentences are in no fold.
    """
    whole, units = _fully_annotated(sentences), _documents(sentences)
    if len(whole) < folds:
        raise sentences[0].error(f"{len(whole)} full trees are too few for data.folds={folds}")
    if len({units[i] for i in whole}) < folds:
        logger.info("There are fewer documents than folds, so the folds are drawn by sentence.")
        units = list(range(len(sentences)))
    words: Counter[int] = Counter()
    for i in whole:
        words[units[i]] += len(sentences[i])
    sizes, fold_of = [0] * folds, {}
    for unit, size in words.most_common():
        fold_of[unit] = sizes.index(min(sizes))
        sizes[fold_of[unit]] += size
    return _divide(sentences, {i for i in whole if fold_of[units[i]] == fold - 1})


def _divide(sentences: list[Sentence], chosen: Container[int]) -> Division:
    return (
        [sentence for i, sentence in enumerate(sentences) if i in chosen],
        [sentence for i, sentence in enumerate(sentences) if i not in chosen],
    )


def _fully_annotated(sentences: list[Sentence]) -> list[int]:
    """The positions of those with all their heads, and with all their labels if any has them."""
    trees = [i for i, s in enumerate(sentences) if all(w.head.strip() != "_" for w in s.words)]
    return [i for i in trees if "_" not in sentences[i].labels] or trees


def _documents(sentences: list[Sentence]) -> list[int]:
    """The number of each sentence's document. One starts at each `# newdoc` comment."""
    starts = (
        sentence.comment("newdoc id") is not None or sentence.comment("newdoc") is not None
        for sentence in sentences[1:]
    )
    return list(accumulate(starts, initial=0))
