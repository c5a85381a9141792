"""The classic first-order model: an arc scores with its best label, in O(L n²) more."""

from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int, PyTree, UInt32

from arclab._support.loops import at, tabulate, total
from arclab.data.batches import Example
from arclab.data.labels import Labels
from arclab.decoders.counts import PartCounts
from arclab.learners.online import Outcome
from arclab.learners.sparse import Differences
from arclab.models.graph.parser import Counts, GraphParser
from arclab.models.graph.scoring import PartFeatures, PartScore
from arclab.models.labeller.choice import check_labels
from arclab.models.labeller.templates import best_labels, label_bias
from arclab.scorers.linear.features import row_scores


class JointParser(GraphParser):
    """A graph parser whose templates also score labels, from the head and the modifier alone.

    So a `Labeller` with those templates and the same weights recovers the labels of its trees.
    """

    labels: Labels = eqx.field(kw_only=True)

    name = "joint_parser"
    keys = (*GraphParser.keys, "labels")  # type: ignore[assignment]

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"scorer.joint_labels": True}

    def initial(self, key: Array) -> PyTree[Array]:
        return jnp.pad(super().initial(key), (0, len(self.labels.names)))

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        check_labels(self.labels, earlier.labels)
        return super().inherited(earlier)

    def arc_score(self, example: Example, features: PartFeatures, augment: float) -> PartScore:
        unlabelled = super().arc_score(example, features, augment)
        by_label = self._label_scores(example, features, augment)
        return lambda h, m: unlabelled(h, m) + jnp.max(by_label(h, m))

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        features = self.scorer.sentence(example)
        trees = self.rival_trees(example, self.scores(example, augment, features), k)
        by_label, size = self._label_scores(example, features, augment), example.size

        def arcs(heads: Array, labels: Array) -> Int[Array, "words 3"]:
            return jnp.stack([heads, jnp.arange(size), labels], axis=1)[1:]

        def with_best_labels(heads: Array) -> Int[Array, "words 3"]:
            scores = tabulate(lambda m: by_label(at(heads, m), m), example.length + 1, size)
            return arcs(heads, best_labels(scores, example.length))

        target, rivals = arcs(example.heads, example.labels), lax.map(with_best_labels, trees)

        def counts(i: Array) -> Counts:
            labels = PartCounts.between(target, at(rivals, i), example.length)
            return self.counts(example, trees, i) | {"label": labels}

        def indices(part: str, h: Array, m: Array, label: Array | None = None) -> Array:
            if label is None:
                return features.indices(part, h, m)
            return _label_features(features, h, m) + jnp.uint32(label)

        def loss(rival: Array) -> Array:
            wrong = jnp.any(rival != target, axis=1)
            return total(lambda i: at(example.cost, i + 1) * at(wrong, i), 0, example.length)

        return Differences.of(counts, indices, k), lax.map(loss, rivals)

    def _label_scores(self, example: Example, features: PartFeatures, augment: float) -> PartScore:
        def scores(h: Array, m: Array) -> Float[Array, " labels"]:
            # A word with the wrong head has already cost its loss.
            counts = h == at(example.heads, m) if augment else False
            own = row_scores(self.weights, _label_features(features, h, m), len(self.labels.names))
            return own + label_bias(self.labels, example, h, m, augment, counts)

        return scores


def _label_features(features: PartFeatures, h: Array, m: Array) -> UInt32[Array, " features"]:
    return features.indices("label", h, h, h, m, h)  # h in another role stands for nobody
