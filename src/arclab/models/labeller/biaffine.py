"""Labels from an encoder's vectors (Dozat and Manning 2017)."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from arclab.data.batches import Example, Layout
from arclab.data.labels import Labels
from arclab.encoders.base import Vectors
from arclab.encoders.layers import Dense, dropout
from arclab.learners.neural import cross_entropy
from arclab.models.labeller.stage import Labeller, LabelScorer
from arclab.models.network import Head
from arclab.models.task import Task
from arclab.pipeline.stage import misfit
from arclab.scorers import NeuralScorer


class BiaffineLabels(LabelScorer):
    """Biaffine, with a diagonal matrix for each label: h · (d ⊙ m) + u · h + v · m + b.

    Args:
        width: Of the encoder's vectors.
        rank: Of a word's vectors as the head h and as the modifier m.
        dropout: The rate of dropout on those.
    """

    width: int
    rank: int
    dropout: float

    name = "biaffine"
    keys = ("width", "rank", "dropout")
    fields = ("vectors",)
    vectorised = True

    def initial(self, labels: Labels, key: Array) -> tuple[Dense, Dense]:
        keys, count = jax.random.split(key), len(labels.names)
        return Dense(self.width, 2 * self.rank, keys[0]), Dense(3 * self.rank, count, keys[1], 0.6)

    def scores(self, weights: Any, labels: Labels, example: Example) -> Float[Array, "n labels"]:
        return self.of_rows(weights, example.vectors, example.heads, example.heads == 0, None)

    def of_rows(
        self,
        weights: tuple[Dense, Dense],
        vectors: Float[Array, "*rows n width"],
        heads: Int[Array, "*rows n"],
        is_under_root: Bool[Array, "*rows n"],
        key: Array | None,
    ) -> Float[Array, "*rows n labels"]:
        """The scores in rows of words, where `heads` are places in the row."""
        roles = dropout(jax.nn.leaky_relu(weights[0](vectors), 0.1), self.dropout, key)
        as_head, m = jnp.split(roles, 2, axis=-1)
        h = jnp.take_along_axis(as_head, heads[..., None], axis=-2, mode="promise_in_bounds")
        h = jnp.where(is_under_root[..., None], 1, h)
        return weights[1](jnp.concatenate([h * m, h, m], axis=-1))

    def check_fit(self, earlier: Any) -> None:
        if not isinstance(earlier, BiaffineLabels):
            raise misfit("it has no network, so choose a linear learner")


@dataclass(frozen=True)
class LabelLoss:
    """A softmax over the labels of each gold arc."""

    def __call__(
        self, stage: Any, vectors: Vectors, layout: Layout, gold: Example, key: Array
    ) -> Float[Array, ""]:
        heads = layout.root + gold.heads
        scores = stage.scorer.of_rows(stage.weights, vectors, heads, gold.heads == 0, key)
        return cross_entropy(scores, gold.labels, gold.cost)


def label_head(task: Task, width: int, scorer: NeuralScorer) -> Head:
    """The labeller over an encoder with vectors of this width, ready to learn."""
    stage = Labeller(BiaffineLabels(width, scorer.label_rank, scorer.dropout), labels=task.labels)
    gold = task.train.with_targets(task.labels.names).words(["heads", "labels", "cost"])
    stage = task.started(stage, task.earlier_stage(Labeller), number=2)
    return Head(stage, LabelLoss(), lambda layout: layout.gather(gold))
