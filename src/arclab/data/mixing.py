"""Training on several treebanks at once: their weights, their columns and the treebank feature."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from arclab.data.attributes import COLUMNS
from arclab.data.dividing import take_fraction
from arclab.data.sentence import Sentence

FEATURE = "Treebank"  # its key in FEATS

logger = logging.getLogger(__name__)


def weighted(sentences: list[Sentence], weight: float) -> list[Sentence]:
    """The sentences `weight` times over. At 2.5, a fixed half of them come a third time."""
    copies, fraction = divmod(weight, 1)
    return sentences * int(copies) + (take_fraction(sentences, fraction)[0] if fraction else [])


def filled_columns(sentences: Sequence[Sentence]) -> set[str]:
    """Those of FORM, LEMMA, UPOS, XPOS and FEATS in which some word has a value."""
    return {
        column
        for column in COLUMNS
        if any(getattr(word, column) != "_" for sentence in sentences for word in sentence.words)
    }


def with_shared_columns(treebanks: Mapping[str, list[Sentence]]) -> list[Sentence]:
    """The sentences of all the treebanks, without the columns that one of them lacks.

    A model that learnt from such a column would parse that treebank badly, and a tagger would
    learn to leave the column empty.
    """
    filled = {name: filled_columns(sentences) for name, sentences in treebanks.items()}
    partial = set.union(*filled.values()) - set.intersection(*filled.values()) - {"form"}
    for column in sorted(partial):
        lacking = " and ".join(name for name in filled if column not in filled[name])
        logger.warning("There is no %s in %s, so the model does without.", column.upper(), lacking)
    joined = [sentence for sentences in treebanks.values() for sentence in sentences]
    return [sentence.without_columns(*partial) for sentence in joined] if partial else joined


def from_treebank(sentences: Iterable[Sentence], name: str | None) -> list[Sentence]:
    """The sentences with a `# treebank = NAME` comment, unless the name is `None`."""
    return [s if name is None else s.with_comments(treebank=name) for s in sentences]


def with_feature(sentences: Iterable[Sentence], default: str) -> list[Sentence]:
    """Copies with `Treebank=NAME` in each word's FEATS (Stymne et al. 2018).

    Args:
        sentences: Each may name its treebank in a `# treebank = NAME` comment.
        default: The treebank of those that do not.
    """
    return [_with_item(s, f"{FEATURE}={s.comment('treebank') or default}") for s in sentences]


def without_feature(sentences: Iterable[Sentence]) -> list[Sentence]:
    """The inverse of `with_feature`."""
    return [
        s.with_columns(feats=[feats.rpartition("|")[0] or "_" for feats in s.column("feats")])
        for s in sentences
    ]


def _with_item(sentence: Sentence, item: str) -> Sentence:
    column = [item if feats == "_" else f"{feats}|{item}" for feats in sentence.column("feats")]
    return sentence.with_columns(feats=column)
