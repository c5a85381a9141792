"""A neural model: an encoder, and heads over its vectors, which all learn together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import equinox as eqx
import jax
import numpy as np
from jax import Array
from jaxtyping import Float, PyTree

from arclab._support.memory import keep_freed_memory
from arclab._support.programs import compiled, stored
from arclab.data.batches import Layout, by_word, layouts, shapes_of
from arclab.data.corpus import Corpus
from arclab.encoders import Encoder
from arclab.encoders.base import Vectors
from arclab.learners import Neural
from arclab.learners.neural import Stages
from arclab.learners.trainer import Trainer
from arclab.models.task import Task
from arclab.pipeline.stage import Stage, check_sizes, settings_of

POSITIONS = 1008  # that are encoded at a time
FEW_WORDS = 200  # these are sooner done a row at a time


class Encoding(Stage):
    """The stage that gives each word its vector."""

    encoder: Encoder

    name = "encoding"
    keys = ("encoder",)
    writes = ("vectors",)

    def __call__(self, corpus: Corpus) -> Corpus:
        inputs = self.encoder.parsing_inputs(corpus, self.weights)
        vectors = in_rows(corpus, lambda layout: _encode(self, inputs(layout), layout.position))
        return replace(corpus, vectors=vectors)

    @property
    def reads(self) -> set[str]:
        return self.encoder.columns

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.encoder, self.encoder.saved_name())

    @property
    def vectorised(self) -> bool:
        return True

    def initial(self, key: Array) -> PyTree[Array]:
        return self.encoder.initial(key)

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        return self.encoder.inherited(earlier.encoder, earlier.weights)

    def opened(self, folder: Path) -> Self:
        keep_freed_memory()
        return replace(self, encoder=self.encoder.opened(folder))

    def bundle(self, folder: Path) -> None:
        self.encoder.bundle(folder)


class Loss(Protocol):
    """How a head learns. It is a dataclass, since a checkpoint must tell it from another."""

    def __call__(
        self, stage: Any, vectors: Vectors, layout: Layout, targets: Any, key: Array, /
    ) -> Float[Array, ""]:
        """The sum of the losses of a minibatch's words."""


class Head(NamedTuple):
    """A stage after the encoder. One with no weights has no loss, and only helps to score dev."""

    stage: Stage
    loss: Loss | None = None
    targets: Callable[[Layout], Any] = lambda layout: None  # what the loss needs for a minibatch


HeadFactory = Callable[[Task, int], Head]  # from a task and the width of the encoder's vectors


def first_encoding(task: Task, encoder: Encoder) -> Encoding:
    """The encoder, fitted to the training data and with its first weights."""
    keep_freed_memory()
    earlier = task.earlier_stage(Encoding)
    if earlier:
        check_sizes(encoder, earlier.encoder, *encoder.free_settings)
    fitted = encoder.fitted(
        task.train.sentences, task.columns, earlier.encoder if earlier else None
    )
    return task.started(Encoding(fitted), earlier)


def fit_network(
    trainer: Trainer, task: Task, learner: Neural, encoding: Encoding, heads: Sequence[Head]
) -> Stages:
    """Train an encoder and its heads on the sum of their losses. Dev chooses the epoch."""
    inputs = encoding.encoder.inputs(task.train)

    def minibatch(layout: Layout) -> tuple:
        return layout, inputs(layout), [head.targets(layout) for head in heads]

    stages = (encoding, *(head.stage for head in heads))
    objective = _Objective(tuple(head.loss for head in heads))
    work = learner.optimisation(stages, objective, task.train, minibatch)
    return trainer.fit("network", work, task.evaluate)


def with_defaults(learner: Neural, task: Task, encoder: Encoder, scorer: Any) -> Neural:
    """The learner with the epochs and the rate that suit the network, unless it has its own."""
    words = int(task.train.lengths.sum())
    epochs = learner.epochs or encoder.epochs(words) or scorer.epochs(words)
    return replace(learner, epochs=epochs, rate=learner.rate or encoder.usual_rate)


def in_rows(corpus: Corpus, function: Callable[[Layout], Any]) -> Any:
    """Arrays with a row for each word, from a function of sentences that are packed in rows."""
    shapes = shapes_of(POSITIONS if corpus.lengths.sum() > FEW_WORDS else 1)
    return by_word(function, layouts(corpus.lengths, shapes, packed=True))


class _Objective(eqx.Module):
    losses: tuple[Loss | None, ...]  # of each stage after the encoder

    def __call__(self, stages: Any, minibatch: tuple, key: Array) -> Float[Array, ""]:
        (encoding, *heads), (layout, inputs, targets) = stages, minibatch
        first, *keys = jax.random.split(key, len(stages))
        vectors = encoding.encoder(encoding.weights, inputs, layout.position, first)
        each = zip(self.losses, heads, targets, keys, strict=True)
        total = sum(loss(head, vectors, layout, own, k) for loss, head, own, k in each if loss)
        return total / (layout.position > 0).sum()

    def rates(self, stages: Any, rate: Array, progress: Array) -> list[PyTree[Array]]:
        return [stages[0].encoder.rates(rate, progress), *[rate] * len(self.losses)]


@compiled
@stored
def _encode(stage: Encoding, inputs: Any, position: Array) -> Vectors:
    return stage.encoder(stage.weights, inputs, position, None)
