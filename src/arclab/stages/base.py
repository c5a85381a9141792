"""What the learners need from a stage, and running one over a corpus."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import jax
import numpy as np
from jax import Array
from jaxtyping import Float, PyTree

from arclab._support.compilation import in_32_bits, on_cpu
from arclab._support.loops import T, one_kernel
from arclab._support.programs import stored
from arclab._support.registry import Named
from arclab.data.batches import SHAPES, Batch, Corpus, Example
from arclab.scorers.embeddings import Lexicon
from arclab.scorers.features import Features
from arclab.scorers.sparse import Differences

Weights = Float[Array, " table"]
# How k rivals differ from the target, and their losses.
Outcome = tuple[Differences, Float[Array, " k"]]
Lesson: TypeAlias = PyTree[np.ndarray]  # a minibatch, in whatever form its stage likes


@dataclass(frozen=True)
class Stage(Named, ABC):
    """Makes a prediction for each word. It holds no weights, so equal stages share their code."""

    # What it reads and does not learn: an array, or a `Trained` stage. JAX traces only this.
    frozen: Any = field(default=None, kw_only=True, compare=False, repr=False)

    # Whether it works on whole arrays and many sentences at once, or in scalar loops on one.
    vectorised: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        jax.tree_util.register_pytree_node(
            cls,
            lambda stage: ([stage.frozen], replace(stage, frozen=None)),
            lambda stage, arrays: replace(stage, frozen=arrays[0]),
        )

    @property
    @abstractmethod
    def attributes(self) -> tuple[str, ...]:
        """Those that it reads from each word."""

    @property
    def shapes(self) -> Mapping[int, int]:
        """For prediction: each size to which it pads, and the sentences in such a batch."""
        return SHAPES

    @abstractmethod
    def initial(self, seed: int) -> PyTree[Array]:
        """The weights before training."""

    @abstractmethod
    def predict(self, weights: Any, example: Example) -> Any:
        """Arrays with a row for each position."""

    def encode(self, corpus: Corpus) -> Corpus:
        """The corpus, with the words as its examples should have them."""
        return corpus.select(self.attributes)

    def place(self, weights: PyTree[np.ndarray]) -> PyTree[Array]:
        """Move weights to the device on which the stage should run."""
        return jax.device_put(weights) if self.vectorised else on_cpu(weights)

    def compiled(self, function: Callable[..., T]) -> Callable[..., T]:
        return function if self.vectorised else one_kernel(function)

    def run_batch(self, method: Callable[..., T], weights: Any, batch: Batch, *values: Array) -> T:
        """`method(self, weights, example, *values)` for each example."""
        run = self.compiled(method)

        def one(example: Example) -> T:
            return run(self, weights, example, *values)

        return jax.vmap(one)(batch.examples) if self.vectorised else batch.map(one)


@dataclass(frozen=True)
class LinearStage(Stage):
    """An output scores w · f(output), so the online learners can train it."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of weights."""

    def initial(self, seed: int) -> Weights:
        return on_cpu(np.zeros(self.size, np.float32))

    def place(self, weights: np.ndarray) -> Weights:
        return on_cpu(weights)

    @abstractmethod
    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        """Up to k best outputs, once `augment` times its loss is added to the score of each."""

    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        """One rival: the mean of all outputs, each weighted by its probability."""
        raise NotImplementedError(f"a {self.name} stage cannot sum over its outputs")


@dataclass(frozen=True)
class TemplateStage(LinearStage):
    """Its features come from templates, and are hashed into a table."""

    features: Features

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.features.attributes

    @property
    def size(self) -> int:
        return 1 << self.features.bits


@dataclass(frozen=True)
class NetworkStage(Stage):
    """Its weights are a network, which learns by gradient descent."""

    vectorised = True

    @abstractmethod
    def epochs(self, words: int) -> int:
        """As many as suit a training set of this size."""

    @abstractmethod
    def lessons(
        self, corpus: Corpus, words: int
    ) -> Callable[[np.random.Generator], Sequence[Lesson]]:
        """A way to shuffle the encoded corpus into minibatches of about so many words."""

    @abstractmethod
    def loss(self, network: Any, lesson: Lesson, key: Array) -> Float[Array, ""]:
        """The mean loss per word."""


@dataclass(frozen=True, kw_only=True)
class EmbeddingStage(NetworkStage):
    """A network that sees each word as rows of its embedding tables."""

    lexicon: Lexicon

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.lexicon.attributes

    def encode(self, corpus: Corpus) -> Corpus:
        return self.lexicon.encode(corpus)


S = TypeVar("S", bound=Stage)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Trained(Generic[S]):
    stage: S
    weights: Any

    def predict(self, corpus: Corpus) -> Any:
        return self.run(corpus, "predict")

    def run(self, corpus: Corpus, method: str, *values: float, **constants: int) -> Any:
        """The result for each word of one of the stage's methods. New constants compile anew."""
        run = partial(_run_batch, method, tuple(constants.items()), self, values)
        return self.stage.encode(corpus).map(run, self.stage.shapes)


@in_32_bits
@partial(jax.jit, static_argnums=(0, 1))
@stored
def _run_batch(
    name: str,
    constants: tuple[tuple[str, int], ...],
    trained: Trained,
    values: tuple[Array, ...],
    batch: Batch,
) -> Any:
    method = partial(getattr(type(trained.stage), name), **dict(constants))
    return trained.stage.run_batch(method, trained.weights, batch, *values)
