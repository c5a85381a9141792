"""The scores of the CoNLL 2018 shared task (Zeman et al. 2018), computed on arrays."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from arclab.data import Sentence, read_text
from arclab.errors import ArclabError
from arclab.evaluation import conventions
from arclab.evaluation.alignment import UNPAIRED, Alignment, align
from arclab.evaluation.columns import Coder, Columns

SCORE_NAMES = {
    name.lower(): name
    for name in (
        *("UAS", "LAS", "Exact", "CLAS", "MLAS", "BLEX", "Tokens", "Sentences", "Words"),
        *("UPOS", "XPOS", "UFeats", "AllTags", "Lemmas"),
    )
}
ROOT, NOWHERE = -1, -2  # in place of the position of a head

logger = logging.getLogger(__name__)


class Scores(NamedTuple):
    """Percentages: words with the right head, with its label too, and wholly right sentences."""

    uas: float
    las: float
    exact: float


@dataclass(frozen=True)
class Prediction:
    """A system's output, marked against gold. Words that do not count are never wrong."""

    scores: dict[str, float]  # by the keys of SCORE_NAMES
    wrong: dict[str, Bool[np.ndarray, " gold_words"]]  # for "uas" and for "las"
    heads: Int[np.ndarray, " gold_words"]  # the gold position of each twin's head, ROOT or NOWHERE
    relations: Int[np.ndarray, " gold_words"]  # each twin's, in `Gold.relation_names`, or UNPAIRED
    extra_words: Int[np.ndarray, " extra"]  # where each predicted word without a twin starts
    extra_relations: Int[np.ndarray, " extra"]


class Gold:
    """The right analysis of a text, prepared once for scoring many predictions.

    Args:
        sentences: The gold trees.
        punctuation: Whether punctuation counts in UAS, LAS and exact match.
    """

    def __init__(self, sentences: Sequence[Sentence], punctuation: bool = True) -> None:
        self.sentences, self.punctuation = sentences, punctuation
        self.counted = self._counted(sentences)
        self.words = int(self.counted.sum())
        if not self.words:
            cause = "" if punctuation else " once punctuation is left out"
            raise ArclabError(f"the gold data has no words to score{cause}")
        self.lengths = np.array([len(sentence) for sentence in sentences])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.heads = _positions([head for each in sentences for head in each.heads], self.lengths)
        self._coder = Coder()
        self._values = self._coder.of_sentences(sentences)
        self.relations = self._values["deprel"]

    @property
    def relation_names(self) -> list[str]:
        """The relations without subtypes, of gold and of the predictions marked so far."""
        return list(self._coder.numberings["deprel"].numbers)

    def attachment(
        self, heads: Int[np.ndarray, " words"], labels: Iterable[str] | None = None
    ) -> dict[str, float]:
        """UAS and, given labels, LAS, for trees over gold's own words.

        Args:
            heads: The head of every word, as in the HEAD column.
            labels: The relation of every word.
        """
        relations = None if labels is None else self._coder.numberings["deprel"].of(labels)
        right = self._attached(_positions(heads, self.lengths), relations)
        return {key: _f1(each & self.counted, 2 * self.words) for key, each in right.items()}

    def mark(self, predicted: Sequence[Sentence]) -> Prediction:
        """Score an analysis of the same text, in any tokenisation. A HEAD of `_` is wrong."""
        alignment = align(self.sentences, predicted)
        heads = [head for sentence in predicted for head in sentence.given_heads]
        positions = _positions(heads, [len(sentence) for sentence in predicted])
        return self._mark(
            self._coder.of_sentences(predicted), positions, alignment, self._counted(predicted)
        )

    def mark_conllu(self, text: bytes) -> Prediction:
        """`mark` for a file that arclab wrote: far faster where it has gold's tokens."""
        tokens, values = self._coder.of_conllu(text)
        heads = values.pop("head")
        if (
            text.startswith(b"# global.columns")
            or len(heads) != len(self.heads)
            or not np.array_equal(tokens, self._tokens)
            or (heads > np.repeat(self.lengths, self.lengths)).any()
        ):
            return self.mark(read_text(text.decode(errors="replace")))
        alignment = Alignment.identity(len(heads))
        return self._mark(values, _positions(heads, self.lengths), alignment, self.counted)

    def word_errors(self, prediction: Prediction, metric: str) -> Float[np.ndarray, " words"]:
        """The errors at each gold word, which add up to gold's words times (1 - score).

        On gold's words each wrong word is one. In general, since 1 - F1 is
        (missed + spurious) / (gold + predicted), a missed or a spurious word is about half of one.
        """
        unpaired = self.counted & (prediction.relations == UNPAIRED)
        extra = np.bincount(prediction.extra_words, minlength=len(unpaired))
        halves = 2 * prediction.wrong[metric] - unpaired + extra
        return halves * (self.words / (2 * self.words - unpaired.sum() + extra.sum()))

    def errors(self, prediction: Prediction, metric: str) -> Float[np.ndarray, " sentences"]:
        """The sum of `word_errors` in each gold sentence."""
        return np.add.reduceat(self.word_errors(prediction, metric), self.starts)

    @cached_property
    def _tokens(self) -> Int[np.ndarray, " tokens"]:
        return self._coder.of_conllu("".join(map(str, self.sentences)).encode())[0]

    def _counted(self, sentences: Sequence[Sentence]) -> Bool[np.ndarray, " words"]:
        words = [word for sentence in sentences for word in sentence.words]
        if self.punctuation:
            return np.ones(len(words), bool)
        return ~conventions.punctuation_mask(words)

    def _attached(
        self, heads: Int[np.ndarray, " words"], relations: Int[np.ndarray, " words"] | None
    ) -> dict[str, Bool[np.ndarray, " words"]]:
        right = {"uas": heads == self.heads}
        if relations is not None:
            right["las"] = right["uas"] & (relations == self.relations)
        return right

    def _mark(
        self,
        values: Columns,
        heads: Int[np.ndarray, " predicted"],
        alignment: Alignment,
        counted: Bool[np.ndarray, " predicted"],
    ) -> Prediction:
        twins, paired = alignment.twins, alignment.twins != UNPAIRED
        gold_of = np.full(len(heads), NOWHERE, np.int32)
        gold_of[twins[paired]] = np.flatnonzero(paired)
        extra = (gold_of == NOWHERE) & counted  # without a twin, a word's own tag decides
        same = {name: paired & (values[name][twins] == self._values[name]) for name in values}
        same["lemma"] |= paired & (self._values["lemma"] == self._coder.numberings["lemma"]["_"])
        twin_heads = np.where(
            paired, np.where(heads < 0, heads, gold_of[heads.clip(0)])[twins], NOWHERE
        )
        relations = np.where(paired, values["deprel"][twins], UNPAIRED)
        right = self._attached(twin_heads, relations)
        wrong = {key: self.counted & ~each for key, each in right.items()}

        total = self.words + (self.counted & paired).sum() + extra.sum()
        scores = {key: _f1(each & self.counted, total) for key, each in right.items()}
        scores["exact"] = 100 * float(np.mean(~np.logical_or.reduceat(wrong["las"], self.starts)))
        scores |= self._content_scores(right["las"], same, values["deprel"], heads, twins)
        scores |= {"tokens": alignment.tokens, "sentences": alignment.sentences}
        tags = {
            "words": paired,
            "upos": same["upos"],
            "xpos": same["xpos"],
            "ufeats": same["feats"],
        }
        tags |= {"alltags": same["upos"] & same["xpos"] & same["feats"], "lemmas": same["lemma"]}
        scores |= {key: _f1(each, len(twins) + len(heads)) for key, each in tags.items()}
        extras = alignment.places[extra], values["deprel"][extra]
        return Prediction(scores, wrong, twin_heads, relations, *extras)

    def _content_scores(
        self,
        labelled: Bool[np.ndarray, " words"],
        same: dict[str, Bool[np.ndarray, " words"]],
        relations: Int[np.ndarray, " predicted"],
        heads: Int[np.ndarray, " predicted"],
        twins: Int[np.ndarray, " words"],
    ) -> dict[str, float]:
        """CLAS is LAS on content words. BLEX adds their lemmas, and MLAS their morphology."""
        is_content, is_function = (
            np.array([name in kind for name in self.relation_names])
            for kind in (conventions.CONTENT_RELATIONS, conventions.FUNCTION_RELATIONS)
        )
        clas = labelled & is_content[self.relations]
        inflected = labelled & same["upos"] & same["feats"]
        # For MLAS, a word's function words must all be right too, and it may have no others.
        wanted = _children(self.heads, is_function[self.relations])
        found = _children(self.heads, is_function[self.relations] & inflected)
        offered = _children(heads, is_function[relations])[twins]
        mlas = clas & inflected & (found == wanted) & (offered == wanted)
        total = is_content[self.relations].sum() + is_content[relations].sum()
        right = {"clas": clas, "mlas": mlas, "blex": clas & same["lemma"]}
        return {key: _f1(each, total) for key, each in right.items()}


def official_scores(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], punctuation: bool = True
) -> dict[str, float]:
    """The F1 scores that `udeval` gives, and exact match, as percentages keyed like SCORE_NAMES.

    Args:
        gold: The right analysis.
        predicted: An analysis of the same text, in any tokenisation.
        punctuation: Whether punctuation counts in UAS, LAS and exact match.
    """
    prepared = Gold(gold, punctuation)
    if not punctuation and prepared.counted.all():
        logger.warning("No gold word is punctuation, so none is left out.")
    return prepared.mark(predicted).scores


def score(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], punctuation: bool = True
) -> Scores:
    """UAS, LAS and exact match, as in `official_scores`. Every word must have a head."""
    for sentence in predicted:
        _ = sentence.heads
    scores = official_scores(gold, predicted, punctuation)
    return Scores(scores["uas"], scores["las"], scores["exact"])


def _positions(
    heads: Sequence[int] | np.ndarray, lengths: Sequence[int] | np.ndarray
) -> Int[np.ndarray, " words"]:
    """Heads as positions among all the words of a file, from 0."""
    heads, starts = np.asarray(heads), np.repeat(np.cumsum(lengths) - lengths, lengths)
    return np.where(heads > 0, starts + heads - 1, np.where(heads, NOWHERE, ROOT)).astype(np.int32)


def _children(
    heads: Int[np.ndarray, " words"], chosen: Bool[np.ndarray, " words"]
) -> Int[np.ndarray, " words"]:
    """How many of the chosen words each word heads."""
    return np.bincount(heads[chosen & (heads >= 0)], minlength=len(heads))


def _f1(right: Bool[np.ndarray, " words"], gold_and_predicted: int) -> float:
    return float(200 * np.count_nonzero(right) / max(gold_and_predicted, 1))
