"""The classic first-order model: an arc scores with its best label, in O(L n²) more."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.data.batches import Example
from arclab.errors import ArclabError
from arclab.loops import at, tabulate, total
from arclab.scorers.features import SentenceFeatures
from arclab.scorers.sparse import Differences, Tally
from arclab.stages.base import Outcome, Weights
from arclab.stages.graph import GraphStage
from arclab.stages.labels import Labels, best_labels


@dataclass(frozen=True)
class JointStage(GraphStage):
    """Its label templates look only at the head and the modifier.

    So a `LabelStage` with those templates and its weights recovers the labels of its trees.
    """

    labels: Labels

    @property
    def size(self) -> int:
        return super().size + len(self.labels.names)

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        features = SentenceFeatures(self.features, example)
        trees = self._search(self.scores(weights, example, augment, features), example, k)
        words = jnp.arange(len(example.heads))

        def labelled(heads: Int[Array, " n"]) -> Int[Array, "n 3"]:
            def scores(m: Array) -> Array:
                return self._label_scores(weights, example, features, augment, at(heads, m), m)

            labels = best_labels(tabulate(scores, example.length + 1, len(heads)), example.length)
            return jnp.stack([heads, words, labels], axis=1)

        target, rivals = (
            jnp.stack([example.heads, words, example.labels], axis=1),
            lax.map(labelled, trees),
        )

        def tallies(i: Array) -> dict[str, Tally]:
            labels = Tally.between(target[1:], at(rivals, i)[1:], example.length)
            return self._tallies(example, at(trees, i)) | {"label": labels}

        def indices(part: str, h: Array, m: Array, *label: Array) -> Array:
            return (
                _label_features(features, h, m) + jnp.uint32(*label)
                if label
                else features.indices(part, h, m)
            )

        def loss(rival: Array) -> Array:
            return total(
                lambda m: at(example.cost, m) * jnp.any(at(rival, m) != at(target, m)),
                1,
                example.length + 1,
            )

        return Differences.of(tallies, indices, k), lax.map(loss, rivals)

    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        raise ArclabError(
            "scorer.joint_labels keeps only an arc's best label, so it cannot train a CRF"
        )

    def _arc(
        self,
        weights: Weights,
        example: Example,
        features: SentenceFeatures,
        augment: float,
        h: Array,
        m: Array,
    ) -> Array:
        labels = self._label_scores(weights, example, features, augment, h, m)
        return super()._arc(weights, example, features, augment, h, m) + jnp.max(labels)

    def _label_scores(
        self,
        weights: Weights,
        example: Example,
        features: SentenceFeatures,
        augment: float,
        h: Array,
        m: Array,
    ) -> Float[Array, " labels"]:
        # A word with the wrong head has already cost its loss.
        bias = self.labels.bias(example, h, m, augment * (h == at(example.heads, m)))
        return self.labels.scores(weights, _label_features(features, h, m)) + bias


def _label_features(features: SentenceFeatures, h: Array, m: Array) -> Array:
    return features.indices("label", h, h, h, m, h)
