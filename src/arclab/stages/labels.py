"""The stage that labels the arcs of a finished tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int, UInt32

from arclab._support.loops import Index, add, arg_max, at, put, tabulate, total
from arclab.data import Sentence
from arclab.data.batches import Example
from arclab.scorers.features import SentenceFeatures, row_scores
from arclab.scorers.parts import family
from arclab.scorers.sparse import Differences, Tally
from arclab.stages.base import Outcome, TemplateStage, Weights

# Each word has a `label` part, which scores its own label, and a `child` part, for its head's.
PARTS = ("label", "child")


@dataclass(frozen=True)
class Labels:
    """The labels of a treebank. A feature has a weight for each, side by side in the table."""

    of_root: tuple[str, ...]  # those seen on the root's arcs
    of_words: tuple[str, ...]  # those seen on other arcs
    earlier: tuple["Labels", ...] = ()  # those of the models that this one went on from

    @classmethod
    def seen_in(cls, train: Sequence[Sentence]) -> "Labels":
        arcs = {arc for s in train for arc in zip(s.heads, s.labels, strict=True)}
        of_root = {label for head, label in arcs if head == 0}
        of_words = {label for head, label in arcs if head > 0} or {"dep"}
        return cls(tuple(sorted(of_root)), tuple(sorted(of_words)))

    @cached_property
    def names(self) -> list[str]:
        """Sorted, except that those of earlier models keep their numbers."""
        each = (sorted({*labels.of_root, *labels.of_words}) for labels in self.history)
        return list(dict.fromkeys(chain(*each)))

    @property
    def history(self) -> tuple["Labels", ...]:
        return *self.earlier, Labels(self.of_root, self.of_words)

    def under(self, head: int) -> tuple[str, ...]:
        """Those that an arc from this head may have."""
        return self.of_words if head else self.of_root

    def extended(self, new: "Labels") -> "Labels":
        both = (self.of_root + new.of_root, self.of_words + new.of_words)
        of_root, of_words = (tuple(sorted(set(names))) for names in both)
        is_same = (of_root, of_words) == (self.of_root, self.of_words)
        return self if is_same else Labels(of_root, of_words, self.history)

    def scores(
        self, weights: Weights, indices: UInt32[Array, " features"]
    ) -> Float[Array, " labels"]:
        return row_scores(weights, indices, len(self.names))

    def bias(
        self, example: Example, h: Index, m: Index, augment: Array | float
    ) -> Float[Array, " labels"]:
        """Minus infinity for a label that the arc cannot have; else `augment` times its loss."""
        allowed = jnp.where(
            h == 0, np.isin(self.names, self.of_root), np.isin(self.names, self.of_words)
        )
        is_wrong = jnp.arange(len(self.names)) != at(example.labels, m)
        return jnp.where(allowed, augment * at(example.cost, m) * is_wrong, -jnp.inf)


@dataclass(frozen=True)
class LabelStage(TemplateStage):
    """Given the tree, each label is independent of the others."""

    labels: Labels

    name = "labels"

    @property
    def size(self) -> int:
        return super().size + len(self.labels.names)

    def predict(self, weights: Weights, example: Example) -> Int[Array, " n"]:
        return best_labels(self._scores(weights, example, 0)[0], example.length)

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        scores, features = self._scores(weights, example, augment)
        labels = best_labels(scores, example.length)
        tallies = {
            part: Tally.between(
                _rows(example, part, example.labels), _rows(example, part, labels), example.length
            )
            for part in self.features.by_part
        }
        loss = example.loss(example.labels, labels)
        return Differences.of(lambda _: tallies, features, 1), loss[None]

    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        scores, features = self._scores(weights, example, augment)
        size, count = scores.shape
        probability = tabulate(lambda m: jax.nn.softmax(at(scores, m)), example.length + 1, size)
        # The root has no label. Its children's `child` parts name label 0, and so cancel.
        probability = put(probability, 0, value=jnp.arange(count) == 0)

        def tally(part: str) -> Tally:
            def subtract(i: Array, tally: Tally) -> Tally:
                word, label = 1 + lax.div(i, count), lax.rem(i, count)
                m = at(_labelled(example, part), word)
                return tally.minus((word, label), at(probability, m, label))

            target = Tally.of_target(_rows(example, part, example.labels), example.length)
            return lax.fori_loop(0, example.length * count, subtract, target)

        def word_loss(m: Array) -> Array:
            return at(example.cost, m) * (1 - at(probability, m, at(example.labels, m)))

        tallies = {part: tally(part) for part in self.features.by_part}
        loss = total(word_loss, 1, example.length + 1)
        return Differences.of(lambda _: tallies, features, 1), loss[None]

    def _scores(
        self, weights: Weights, example: Example, augment: float
    ) -> tuple[Float[Array, "n labels"], Callable[..., Array]]:
        """Each word's scores, and `features(part, word, label)`."""
        sentence, heads = SentenceFeatures(self.features, example), example.heads
        inner, outer, _ = family(heads, example.length)

        def features(part: str, m: Array, label: Index) -> Array:
            h = at(heads, m)
            words = (at(inner, m), m, at(outer, m)) if part == "label" else (m,)
            return sentence.indices(part, at(heads, h), h, *words) + jnp.uint32(label)

        def add_part(part: str, word: Array, scores: Array) -> Array:
            row = self.labels.scores(weights, features(part, word, 0))
            return add(scores, at(_labelled(example, part), word), value=row)

        def bias(m: Array) -> Array:
            return self.labels.bias(example, at(heads, m), m, augment)

        scores = tabulate(bias, example.length + 1, len(heads))
        for part in self.features.by_part:
            scores = lax.fori_loop(1, example.length + 1, partial(add_part, part), scores)
        return scores, features


def best_labels(scores: Float[Array, "n labels"], length: Index) -> Int[Array, " n"]:
    def best(m: Array) -> Array:
        return jnp.where(m > 0, arg_max(partial(at, scores, m), 0, scores.shape[1])[0], 0)

    return tabulate(best, length + 1, len(scores))


def _labelled(example: Example, part: str) -> Int[Array, " n"]:
    """The word whose label each word's part of this kind scores."""
    return jnp.arange(len(example.heads)) if part == "label" else example.heads


def _rows(example: Example, part: str, labels: Int[Array, " n"]) -> Int[Array, "words 2"]:
    return jnp.stack([jnp.arange(len(labels)), labels[_labelled(example, part)]], axis=1)[1:]
