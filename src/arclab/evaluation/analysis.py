"""Which words a parser gets wrong, as arrays, so that hundreds of runs can be compared."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from arclab.data import Sentence
from arclab.data.trees import nonprojective_arcs
from arclab.errors import ArclabError
from arclab.evaluation import Scores, base_relation, is_punctuation

COMMON_RELATIONS = 15
# Several times faster than building sentences, and enough for files that a run wrote itself.
_HEAD_AND_LABEL = re.compile(r"\n[0-9]++\t(?:[^\t]++\t){5}([0-9]++)\t([^\t]++)")


@dataclass(frozen=True)
class Prediction:
    """One run's trees over all the words of a split. Words that do not count are never wrong."""

    heads: Int[np.ndarray, " words"]
    labels: list[str]
    wrong: dict[str, Bool[np.ndarray, " words"]]  # for "uas" and for "las"


class Breakdown(NamedTuple):
    """Words in named groups, and the score by which to judge them."""

    metric: str
    groups: dict[str, Bool[np.ndarray, " words"]]

    def error_rates(self, predictions: Sequence[Prediction]) -> Float[np.ndarray, " groups"]:
        """Percentages, averaged over the predictions."""
        wrong = np.mean([each.wrong[self.metric] for each in predictions], axis=0)
        return np.array([100 * wrong[members].mean() for members in self.groups.values()])


class Gold:
    """The right trees of one split, against which predictions over the same words are marked."""

    def __init__(self, sentences: Sequence[Sentence], punctuation: bool = True) -> None:
        self.sentences = sentences
        self._lengths = np.array([len(sentence) for sentence in sentences])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._heads = np.concatenate([sentence.heads for sentence in sentences])
        self._relations = _relations([label for each in sentences for label in each.labels])
        self._counted = np.array(
            [punctuation or not is_punctuation(word) for each in sentences for word in each.words]
        )
        self.words = int(self._counted.sum())

    def mark(self, conllu: str) -> Prediction:
        """Mark the text of a file of predictions."""
        arcs = _HEAD_AND_LABEL.findall("\n" + conllu)
        if len(arcs) != len(self._heads):
            raise ArclabError(f"it predicts {len(arcs)} words, but gold has {len(self._heads)}")
        heads = np.array([int(head) for head, _ in arcs], np.int16)
        labels = [sys.intern(label) for _, label in arcs]
        wrong_head = (heads != self._heads) & self._counted
        wrong_label = (_relations(labels) != self._relations) & self._counted
        return Prediction(heads, labels, {"uas": wrong_head, "las": wrong_head | wrong_label})

    def errors(self, prediction: Prediction, metric: str) -> Int[np.ndarray, " sentences"]:
        """The number of wrong words in each sentence."""
        return np.add.reduceat(prediction.wrong[metric], self._starts, dtype=int)

    def scores(self, prediction: Prediction) -> Scores:
        return Scores(
            uas=float(100 * (1 - prediction.wrong["uas"].sum() / self.words)),
            las=float(100 * (1 - prediction.wrong["las"].sum() / self.words)),
            exact=float(100 * np.mean(self.errors(prediction, "las") == 0)),
        )

    @cached_property
    def crossing(self) -> Bool[np.ndarray, " words"]:
        """The words that count, and whose gold arcs are non-projective."""
        crossing = np.concatenate([nonprojective_arcs(each.heads) for each in self.sentences])
        return crossing & self._counted

    def crossing_recall(self, prediction: Prediction) -> float:
        """The percentage of those words that get the right head."""
        return float(100 * (1 - prediction.wrong["uas"][self.crossing].mean()))

    def predicted_tree(self, prediction: Prediction, sentence: int) -> Sentence:
        words = slice(self._starts[sentence], self._starts[sentence] + self._lengths[sentence])
        return self.sentences[sentence].with_tree(prediction.heads[words], prediction.labels[words])

    @cached_property
    def breakdowns(self) -> dict[str, Breakdown]:
        """Words grouped by properties of their gold arcs. Empty groups are left out."""
        numbers = np.concatenate([np.arange(1, length + 1) for length in self._lengths])
        is_root = self._heads == 0
        distances = np.where(is_root, 0, abs(self._heads - numbers))
        lengths = np.repeat(self._lengths, self._lengths)
        crossing = self.crossing
        names, counts = np.unique(self._relations[self._counted], return_counts=True)
        common = names[np.argsort(-counts, kind="stable")[:COMMON_RELATIONS]]
        relations = {name: self._relations == name for name in common}
        relations["(other)"] = ~np.isin(self._relations, common)

        def breakdown(metric: str, groups: dict[str, Bool[np.ndarray, " words"]]) -> Breakdown:
            counted = {name: members & self._counted for name, members in groups.items()}
            return Breakdown(metric, {name: each for name, each in counted.items() if each.any()})

        return {
            "arc length": breakdown("uas", {"root": is_root} | _bins(distances, [1, 2, 3, 5, 8])),
            "sentence length": breakdown("uas", _bins(lengths, [1, 11, 21, 31, 41])),
            "projectivity": breakdown("uas", {"projective": ~crossing, "non-projective": crossing}),
            "relation": breakdown("las", relations),
        }


def _relations(labels: list[str]) -> np.ndarray:
    relation_of = {label: base_relation(label) for label in set(labels)}
    return np.array([relation_of[label] for label in labels], object)


def _bins(
    values: Int[np.ndarray, " words"], starts: list[int]
) -> dict[str, Bool[np.ndarray, " words"]]:
    """Groups named like `2`, `3-4` and `8+`."""
    bins = {}
    for first, following in pairwise(starts):
        name = f"{first}" if following == first + 1 else f"{first}–{following - 1}"
        bins[name] = (first <= values) & (values < following)
    return bins | {f"{starts[-1]}+": values >= starts[-1]}
