"""The classic first-order model: an arc scores with its best label, in O(L n²) more."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int, UInt32

from arclab._support.loops import at, tabulate, total
from arclab.data.batches import Example
from arclab.errors import ArclabError
from arclab.scorers.sparse import Differences, Tally
from arclab.scorers.tables import PartScore
from arclab.stages.base import Outcome, Weights
from arclab.stages.graph import GraphStage, PartFeatures, Tallies
from arclab.stages.labels import Labels, best_labels


@dataclass(frozen=True)
class JointStage(GraphStage):
    """Its label templates look only at the head and the modifier.

    So a `LabelStage` with those templates and its weights recovers the labels of its trees.
    """

    labels: Labels

    name = "joint"

    @property
    def size(self) -> int:
        return super().size + len(self.labels.names)

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        sentence = self.sentence(example)
        trees = self._search(self._scores(weights, sentence, augment), example, k)
        by_label, size = self._label_scores(weights, sentence, augment), len(example.heads)

        def arcs(heads: Array, labels: Array) -> Int[Array, "words 3"]:
            return jnp.stack([heads, jnp.arange(size), labels], axis=1)[1:]

        def with_best_labels(heads: Array) -> Int[Array, "words 3"]:
            scores = tabulate(lambda m: by_label(at(heads, m), m), example.length + 1, size)
            return arcs(heads, best_labels(scores, example.length))

        target, rivals = arcs(example.heads, example.labels), lax.map(with_best_labels, trees)

        def tallies(i: Array) -> Tallies:
            labels = Tally.between(target, at(rivals, i), example.length)
            return self._tallies(example, trees, i) | {"label": labels}

        def features(part: str, h: Array, m: Array, label: Array | None = None) -> Array:
            if label is None:
                return sentence.indices(part, h, m)
            return _label_features(sentence, h, m) + jnp.uint32(label)

        def loss(rival: Array) -> Array:
            wrong = jnp.any(rival != target, axis=1)
            return total(lambda i: at(example.cost, i + 1) * at(wrong, i), 0, example.length)

        return Differences.of(tallies, features, k), lax.map(loss, rivals)

    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        raise ArclabError("scorer.joint_labels keeps only an arc's best label, so it has no CRF")

    def _arc_score(self, weights: Weights, sentence: PartFeatures, augment: float) -> PartScore:
        unlabelled = super()._arc_score(weights, sentence, augment)
        by_label = self._label_scores(weights, sentence, augment)
        return lambda h, m: unlabelled(h, m) + jnp.max(by_label(h, m))

    def _label_scores(self, weights: Weights, sentence: PartFeatures, augment: float) -> PartScore:
        def scores(h: Array, m: Array) -> Float[Array, " labels"]:
            # A word with the wrong head has already cost its loss.
            is_right = h == at(sentence.example.heads, m)
            bias = self.labels.bias(sentence.example, h, m, augment * is_right)
            return self.labels.scores(weights, _label_features(sentence, h, m)) + bias

        return scores


def _label_features(sentence: PartFeatures, h: Array, m: Array) -> UInt32[Array, " features"]:
    return sentence.indices("label", h, h, h, m, h)  # h in another role stands for nobody
