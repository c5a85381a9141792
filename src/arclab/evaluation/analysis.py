"""Error analysis: which kinds of words a parser gets wrong, and what it takes them for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from arclab.data import Sentence
from arclab.data.trees import nonprojective_arcs
from arclab.evaluation.scores import NOWHERE, ROOT, Gold, Prediction

COMMON_RELATIONS = 15
OTHER, NO_WORD = "(other)", "(no word)"
Groups = dict[str, Bool[np.ndarray, " words"]]


class Breakdown(NamedTuple):
    """Gold's words in named groups, and the score by which to judge them."""

    metric: str
    groups: Groups
    sizes: Int[np.ndarray, " groups"]  # in words that count


class Confusion(NamedTuple):
    """Words by gold and predicted relation, as means over runs, whatever their heads.

    The last name is NO_WORD, for words that the other tokenisation lacks.
    """

    names: list[str]
    counts: Float[np.ndarray, "gold predicted"]
    right: Float[np.ndarray, " relations"]  # words with the right head and this, right, relation

    @property
    def precision(self) -> Float[np.ndarray, " relations"]:
        """The percentage right of the arcs predicted with each relation; NaN if there are none."""
        return _percent(self.right, self.counts.sum(axis=0))

    @property
    def recall(self) -> Float[np.ndarray, " relations"]:
        """The percentage found of gold's arcs with each relation; NaN if there are none."""
        return _percent(self.right, self.counts.sum(axis=1))


@dataclass
class Analysis:
    """Error analysis on one gold set. Several predictions are the seeds of one system."""

    gold: Gold

    @cached_property
    def crossing(self) -> Bool[np.ndarray, " words"]:
        """The words that count, and whose gold arcs are non-projective."""
        crossing = np.concatenate([nonprojective_arcs(each.heads) for each in self.gold.sentences])
        return crossing & self.gold.counted

    @cached_property
    def common_relations(self) -> list[str]:
        """Gold's most frequent relations, in order."""
        counts = np.bincount(self.gold.relations[self.gold.counted])
        order = np.argsort(-counts, kind="stable")[:COMMON_RELATIONS]
        return [self.gold.relation_names[number] for number in order if counts[number]]

    @cached_property
    def breakdowns(self) -> dict[str, Breakdown]:
        """Words grouped by properties of their gold arcs. Empty groups are left out."""
        gold = self.gold
        is_root = gold.heads == ROOT
        distances = np.where(is_root, 0, abs(gold.heads - np.arange(len(gold.heads))))
        lengths = np.repeat(gold.lengths, gold.lengths)
        names = gold.relation_names
        relations = {name: gold.relations == names.index(name) for name in self.common_relations}
        relations[OTHER] = ~np.any([*relations.values()], axis=0)

        def breakdown(metric: str, groups: Groups) -> Breakdown:
            sizes = {name: n for name, each in groups.items() if (n := gold.counted[each].sum())}
            return Breakdown(
                metric, {name: groups[name] for name in sizes}, np.array([*sizes.values()])
            )

        projectivity = {"projective": ~self.crossing, "non-projective": self.crossing}
        return {
            "arc length": breakdown("uas", {"root": is_root} | _bins(distances, [1, 2, 3, 5, 8])),
            "sentence length": breakdown("uas", _bins(lengths, [1, 11, 21, 31, 41])),
            "projectivity": breakdown("uas", projectivity),
            "relation": breakdown("las", relations),
        }

    def crossing_recall(self, prediction: Prediction) -> float:
        """The percentage of non-projective arcs that are found."""
        return float(100 * (1 - prediction.wrong["uas"][self.crossing].mean()))

    def error_rates(
        self, predictions: Sequence[Prediction]
    ) -> dict[str, Float[np.ndarray, " groups"]]:
        """For each breakdown, the percentage of each group's words that are wrong."""
        wrong = {
            m: np.mean([each.wrong[m] for each in predictions], axis=0) for m in ("uas", "las")
        }
        return {
            name: 100 * _sums(wrong[each.metric], each.groups) / each.sizes
            for name, each in self.breakdowns.items()
        }

    def gains(
        self, before: Sequence[Prediction], after: Sequence[Prediction]
    ) -> dict[str, Float[np.ndarray, " groups"]]:
        """For each breakdown, the LAS error reduction split among the groups."""
        old, new = (
            np.mean([self.gold.word_errors(each, "las") for each in side], axis=0)
            for side in (before, after)
        )
        removed = 100 * (old - new) / (old.sum() or np.nan)
        return {name: _sums(removed, each.groups) for name, each in self.breakdowns.items()}

    def confusion(self, predictions: Sequence[Prediction]) -> Confusion:
        """The confusion matrix of relations, with precision and recall."""
        gold, names = self.gold, [*self.gold.relation_names, NO_WORD]
        size = len(names)
        cells, right = [], []
        for each in predictions:  # UNPAIRED is -1, and so the last column
            cells.append((gold.relations * size + each.relations % size)[gold.counted])
            cells.append((size - 1) * size + each.extra_relations)
            right.append(gold.relations[gold.counted & ~each.wrong["las"]])
        counts = np.bincount(np.concatenate(cells), minlength=size**2).reshape(size, size)
        found = np.bincount(np.concatenate(right), minlength=size)
        return Confusion(names, counts / len(predictions), found / len(predictions))

    def has_gold_words(self, prediction: Prediction) -> Bool[np.ndarray, " sentences"]:
        """The sentences whose words the prediction has too, with no head outside them."""
        gold, heads = self.gold, prediction.heads
        sentence = np.repeat(np.arange(len(gold.lengths)), gold.lengths)
        strays = (heads == NOWHERE) | ((heads >= 0) & (sentence[heads.clip(0)] != sentence))
        strays[prediction.extra_words] = True
        return ~np.logical_or.reduceat(strays, gold.starts)

    def predicted_tree(self, prediction: Prediction, sentence: int) -> Sentence:
        """A gold sentence with the predicted arcs, where `has_gold_words` holds."""
        start, names = self.gold.starts[sentence], self.gold.relation_names
        words = slice(start, start + self.gold.lengths[sentence])
        heads = np.where(prediction.heads[words] == ROOT, 0, prediction.heads[words] - start + 1)
        labels = [names[number] for number in prediction.relations[words]]
        return self.gold.sentences[sentence].with_tree(heads.tolist(), labels)


def _sums(values: Float[np.ndarray, " words"], groups: Groups) -> Float[np.ndarray, " groups"]:
    return np.array([values @ members for members in groups.values()])


def _percent(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return 100 * parts / np.where(wholes > 0, wholes, np.nan)


def _bins(values: Int[np.ndarray, " words"], starts: list[int]) -> Groups:
    """Groups named like `2`, `3-4` and `8+`."""
    bins = {}
    for first, following in pairwise(starts):
        name = f"{first}" if following == first + 1 else f"{first}–{following - 1}"
        bins[name] = (first <= values) & (values < following)
    return bins | {f"{starts[-1]}+": values >= starts[-1]}
