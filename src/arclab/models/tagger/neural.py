"""A tagger that is one more head over the parser's encoder, and learns with it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jax import Array
from jaxtyping import Float

from arclab._support.programs import compiled, stored
from arclab.data.batches import Example, Layout
from arclab.data.corpus import Corpus
from arclab.encoders.base import Vectors
from arclab.encoders.layers import Dense
from arclab.learners.neural import cross_entropy
from arclab.models.network import Head, in_rows
from arclab.models.task import Task
from arclab.pipeline.stage import Stage


class NeuralTagger(Stage):
    """Predicts UPOS wherever it is `_`, by a softmax over each word's vector."""

    tags: tuple[str, ...]
    width: int

    name = "neural_tagger"
    keys = ("tags", "width")
    writes = ("upos",)

    def __call__(self, corpus: Corpus) -> Corpus:
        numbers = in_rows(corpus, lambda rows: _best(self.weights, rows.gather(corpus.vectors)))
        return corpus.filled("upos", np.array(self.tags, object)[numbers])

    @property
    def reads(self) -> set[str]:
        return {"vectors"}

    @property
    def settings(self) -> dict[str, Any]:
        return {"tags": "predicted"}

    @property
    def vectorised(self) -> bool:
        return True

    def initial(self, key: Array) -> Dense:
        return Dense(self.width, len(self.tags), key, scale=0)


@dataclass(frozen=True)
class TagLoss:
    """The cross-entropy of each word's tag."""

    def __call__(
        self, stage: NeuralTagger, vectors: Vectors, layout: Layout, gold: Example, key: Array
    ) -> Float[Array, ""]:
        return cross_entropy(stage.weights(vectors), gold.tags, gold.cost)


def tag_head(task: Task, width: int) -> Head:
    """The tagger over an encoder with vectors of this width. A word with no tag teaches nothing."""
    given, earlier = task.train.column("upos"), task.earlier_stage(NeuralTagger)
    old = earlier.tags if earlier else ()
    tags = (*old, *sorted(set(given) - {"_", *old}))
    number = {tag: i for i, tag in enumerate(tags)}
    numbers = np.array([number.get(tag, 0) for tag in given], np.int32)
    tagged = replace(task.train, tags=numbers, cost=(given != "_").astype(np.float32))
    stage, gold = task.started(NeuralTagger(tags, width), earlier), tagged.words(["tags", "cost"])
    return Head(stage, TagLoss(), lambda layout: layout.gather(gold))


@compiled
@stored
def _best(layer: Dense, vectors: Vectors) -> Array:
    return layer(vectors).argmax(-1)
