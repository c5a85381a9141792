"""A model must not parse badly in silence because its input lacks a column."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from arclab.data import Sentence
from arclab.data.attributes import COLUMNS, column_of, mostly_filled

ENOUGH_WORDS = 1000  # to tell a column that is lacking from one that happens to be empty

logger = logging.getLogger(__name__)


def relied_on(train: Sequence[Sentence], attributes: Iterable[str]) -> tuple[str, ...]:
    """The columns behind these attributes that are mostly filled in the training data."""
    needed = mostly_filled(train) & set(map(column_of, attributes)) - {"form"}
    return tuple(column for column in COLUMNS if column in needed)


def checked(sentences: Iterable[Sentence], columns: Sequence[str]) -> Iterator[Sentence]:
    """Pass the sentences on, unless they lack one of the columns."""
    sentences = iter(sentences)
    opening, count = [], 0
    while count < ENOUGH_WORDS and (more := list(islice(sentences, 1))):
        opening += more
        count += len(more[0])
    lacking = [c for c in columns if opening and all(_is_empty(s, c) for s in opening)]
    if lacking and (count >= ENOUGH_WORDS or "upos" in lacking):
        raise opening[0].error(_advice(lacking, "the input"))
    if lacking:
        logger.warning("%s: %s", opening[0].source, _advice(lacking, "this short input"))
    for sentence in chain(opening, sentences):
        if "upos" in columns and _is_empty(sentence, "upos"):
            raise sentence.error(_advice(["upos"], "this sentence"))
        yield sentence


def _is_empty(sentence: Sentence, column: str) -> bool:
    return all(getattr(word, column) == "_" for word in sentence.words)


def _advice(lacking: Sequence[str], where: str) -> str:
    others = ",".join(column for column in COLUMNS if column not in lacking)
    return (
        f"{where} has no {' or '.join(map(str.upper, lacking))}, on which the model was trained;"
        f" for full accuracy fill that in, or train with 'scorer.columns=[{others}]'"
        + (" or tags=predicted" if "upos" in lacking else "")
    )
