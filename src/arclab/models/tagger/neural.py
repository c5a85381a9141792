"""Taggers that are one more head over the parser's encoder, and learn with it."""

from dataclasses import dataclass, replace
from typing import Any

import jax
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
from arclab.models.tagger.tagset import TagSet, tag_of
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
        return corpus.filled(upos=np.array(self.tags, object)[numbers])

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

    def layer(self) -> Dense:
        """The affine map from a word's vector to the scores of all tags."""
        return self.weights


@dataclass(frozen=True)
class TagLoss:
    """The cross-entropy of each word's tag."""

    def __call__(
        self,
        stage: "NeuralTagger | NeuralMorphology",
        vectors: Vectors,
        layout: Layout,
        gold: Example,
        key: Array,
    ) -> Float[Array, ""]:
        return cross_entropy(stage.layer()(vectors), gold.tags, gold.cost)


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


class NeuralMorphology(Stage):
    """Predicts UPOS, XPOS and FEATS wherever they are `_`, by a softmax over full tags.

    A tag's score is its own plus those of its parts, so that rare tags learn from common ones.
    """

    tagset: TagSet
    width: int

    name = "neural_morphology"
    keys = ("tagset", "width")

    def __call__(self, corpus: Corpus) -> Corpus:
        layer = self.layer()
        numbers = in_rows(corpus, lambda rows: _best(layer, rows.gather(corpus.vectors)))
        return self.tagset.filled(corpus, numbers)

    @property
    def reads(self) -> set[str]:
        return {"vectors"}

    @property
    def writes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.tagset.columns)

    @property
    def settings(self) -> dict[str, Any]:
        return {"tags": "all"}

    @property
    def vectorised(self) -> bool:
        return True

    def initial(self, key: Array) -> tuple[Dense, Dense]:
        sizes = len(self.tagset.tags), len(self.tagset.parts)
        return Dense(self.width, sizes[0], key, scale=0), Dense(self.width, sizes[1], key, scale=0)

    def layer(self) -> Dense:
        """The one affine map from a word's vector to the scores of all tags."""
        parts = np.arange(1, len(self.tagset.parts) + 1)[:, None, None]
        has_part = (self.tagset.members == parts).any(2).astype(np.float32)
        return jax.tree.map(lambda own, shared: own + shared @ has_part, *self.weights)


def morphology_head(task: Task, width: int) -> Head:
    """The tagger of full tags over an encoder. A word with no UPOS teaches nothing."""
    words = [word for sentence in task.train.sentences for word in sentence.words]
    earlier = task.earlier_stage(NeuralMorphology)
    tagset = earlier.tagset if earlier else TagSet()
    tagset = tagset.extended(tag_of(word) for word in words if word.upos != "_")
    cost = np.array([word.upos != "_" for word in words], np.float32)
    gold = replace(task.train, tags=tagset.numbers(task.train), cost=cost).words(["tags", "cost"])
    stage = task.started(NeuralMorphology(tagset, width), earlier)
    return Head(stage, TagLoss(), lambda layout: layout.gather(gold))


@compiled
@stored
def _best(layer: Dense, vectors: Vectors) -> Array:
    return layer(vectors).argmax(-1)
