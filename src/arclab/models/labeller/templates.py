"""Labels from feature templates. Given the tree, each label is independent of the others."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import Index, add, arg_max, at, put, tabulate, total
from arclab.data.batches import Example
from arclab.data.labels import Labels
from arclab.decoders.counts import PartCounts
from arclab.decoders.parts import family
from arclab.learners.online import Outcome, Weights
from arclab.learners.sparse import Differences
from arclab.models.labeller.stage import LabelScorer
from arclab.models.templates import Templates
from arclab.scorers.linear.features import SentenceFeatures, row_scores

# Each word has a `label` part, which scores its own label, and a `child` part, for its head's.
LABEL_PARTS = ("label", "child")


class TemplateLabels(Templates, LabelScorer):
    """A feature has a weight for each label, side by side in the table."""

    name = "templates"

    def initial(self, labels: Labels, key: Array) -> Weights:
        return self.table(len(labels.names))

    def scores(
        self, weights: Weights, labels: Labels, example: Example
    ) -> Float[Array, "n labels"]:
        return self._scores(weights, labels, example, 0)[0]

    def rivals(self, weights: Weights, labels: Labels, example: Example, augment: float) -> Outcome:
        scores, features = self._scores(weights, labels, example, augment)
        found = best_labels(scores, example.length)
        counts = {
            part: PartCounts.between(
                _rows(example, part, example.labels), _rows(example, part, found), example.length
            )
            for part in self.features.by_part
        }
        loss = example.loss(example.labels, found)
        return Differences.of(lambda _: counts, features, 1), loss[None]

    def expectation(
        self, weights: Weights, labels: Labels, example: Example, augment: float
    ) -> Outcome:
        scores, features = self._scores(weights, labels, example, augment)
        size, count = scores.shape
        probability = tabulate(lambda m: jax.nn.softmax(at(scores, m)), example.length + 1, size)
        # The root has no label. Its children's `child` parts name label 0, and so cancel.
        probability = put(probability, 0, value=jnp.arange(count) == 0)

        def target_minus_expected(part: str) -> PartCounts:
            def subtract(i: Array, counts: PartCounts) -> PartCounts:
                word, label = 1 + lax.div(i, count), lax.rem(i, count)
                m = at(_labelled(example, part), word)
                return counts.minus((word, label), at(probability, m, label))

            target = PartCounts.of_target(_rows(example, part, example.labels), example.length)
            return lax.fori_loop(0, example.length * count, subtract, target)

        def word_loss(m: Array) -> Array:
            return at(example.cost, m) * (1 - at(probability, m, at(example.labels, m)))

        counts = {part: target_minus_expected(part) for part in self.features.by_part}
        loss = total(word_loss, 1, example.length + 1)
        return Differences.of(lambda _: counts, features, 1), loss[None]

    def _scores(
        self, weights: Weights, labels: Labels, example: Example, augment: float
    ) -> tuple[Float[Array, "n labels"], Callable[..., Array]]:
        """Each word's scores, and `features(part, word, label)`."""
        sentence, heads = SentenceFeatures(self.features, example), example.heads
        inner, outer, _ = family(heads, example.length)

        def features(part: str, m: Array, label: Index) -> Array:
            h = at(heads, m)
            words = (at(inner, m), m, at(outer, m)) if part == "label" else (m,)
            return sentence.indices(part, at(heads, h), h, *words) + jnp.uint32(label)

        def add_part(part: str, word: Array, scores: Array) -> Array:
            row = row_scores(weights, features(part, word, 0), len(labels.names))
            return add(scores, at(_labelled(example, part), word), value=row)

        def bias(m: Array) -> Array:
            return label_bias(labels, example, at(heads, m), m, augment)

        scores = tabulate(bias, example.length + 1, len(heads))
        for part in self.features.by_part:
            scores = lax.fori_loop(1, example.length + 1, partial(add_part, part), scores)
        return scores, features


def label_bias(
    labels: Labels,
    example: Example,
    h: Index,
    m: Index,
    augment: float,
    counts: Array | bool = True,
) -> Float[Array, " labels"]:
    """Minus infinity for a label that the arc cannot have; else `augment` times its loss."""
    loss: Array | float = 0.0
    if augment:
        is_wrong = jnp.arange(len(labels.names)) != at(example.labels, m)
        loss = augment * counts * at(example.cost, m) * is_wrong
    return jnp.where(jnp.where(h == 0, labels.allowed[0], labels.allowed[1]), loss, -jnp.inf)


def best_labels(scores: Float[Array, "n labels"], length: Index) -> Int[Array, " n"]:
    """The number of each word's best label, and 0 for the root."""

    def best(m: Array) -> Array:
        return jnp.where(m > 0, arg_max(partial(at, scores, m), 0, scores.shape[1])[0], 0)

    return tabulate(best, length + 1, len(scores))


def _labelled(example: Example, part: str) -> Int[Array, " n"]:
    """The word whose label each word's part of this kind scores."""
    return jnp.arange(example.size) if part == "label" else example.heads


def _rows(example: Example, part: str, labels: Int[Array, " n"]) -> Int[Array, "words 2"]:
    return jnp.stack([jnp.arange(len(labels)), labels[_labelled(example, part)]], axis=1)[1:]
