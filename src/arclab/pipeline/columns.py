"""A model must not parse badly in silence because its input lacks a column."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from arclab.data import Sentence
from arclab.data.attributes import COLUMNS, mostly_filled
from arclab.errors import ArclabError

# A few sentences of any treebank have no FEATS. So each word of a sentence that lacks a column
# adds 1 to a count, and each other word takes away `CREDIT`, down to 0.
CREDIT = 0.25
TOO_MANY = 1000  # from this count on, the input is refused
NOTABLE = 100  # input that ends with this count gets a warning

logger = logging.getLogger(__name__)


def relied_on(train: Sequence[Sentence], columns: Iterable[str]) -> tuple[str, ...]:
    """Those of the columns, beyond FORM, that the training data has filled throughout."""
    wanted = mostly_filled(train) & set(columns) - {"form"}
    return tuple(
        column
        for column in COLUMNS
        if column in wanted and all(gap.add(s) < TOO_MANY for gap in [_Gap(column)] for s in train)
    )


def checked(sentences: Iterable[Sentence], columns: Sequence[str]) -> Iterator[Sentence]:
    """Pass the sentences on, until it is plain that they lack one of the columns."""
    gaps, words = list(map(_Gap, columns)), 0
    for sentence in sentences:
        words += len(sentence)
        counts = [gap.add(sentence) for gap in gaps]
        if any(gap.column == "upos" and gap.last is sentence for gap in gaps):
            lacking = [gap.column for gap in gaps if gap.last is sentence]
            raise sentence.error(_advice(lacking, "this sentence"))
        if max(counts, default=0) >= TOO_MANY:
            lacking_gaps = [gap for gap in gaps if gap.count >= TOO_MANY]
            names = [gap.column for gap in lacking_gaps]
            raise lacking_gaps[0].first.error(_advice(names, "from here on the input"))
        yield sentence
    if notable := [gap for gap in gaps if words and gap.count >= min(NOTABLE, words)]:
        where = "this short input" if notable[0].count == words else "the end of the input"
        logger.warning(notable[0].first.error(_advice([gap.column for gap in notable], where)))


def check_forms(train: Sequence[Sentence]) -> None:
    """Refuse a treebank that was shipped without its words, as some licences demand."""
    if "form" not in mostly_filled(train):
        raise ArclabError(
            f"{train[0].source}: its words are missing (FORM is _); merge the text in as the"
            " treebank's README says, or use tags alone with 'scorer.columns=[upos,xpos,feats]'"
        )


class _Gap:
    """The running count for one column, and the first and last sentences that raised it."""

    first: Sentence
    last: Sentence | None = None

    def __init__(self, column: str) -> None:
        self.column, self.count, self._value = column, 0.0, attrgetter(column)

    def add(self, sentence: Sentence) -> float:
        if any(value != "_" for value in map(self._value, sentence.words)):
            self.count = max(0, self.count - CREDIT * len(sentence))
        else:
            self.first = self.first if self.count else sentence
            self.count, self.last = self.count + len(sentence), sentence
        return self.count


def _advice(lacking: Sequence[str], where: str) -> str:
    others = ",".join(column for column in COLUMNS if column not in lacking)
    return (
        f"{where} has no {' or '.join(map(str.upper, lacking))}, on which the model was trained;"
        f" for full accuracy fill that in, or train with 'scorer.columns=[{others}]'"
        + (" or tags=predicted" if "upos" in lacking else "")
    )
