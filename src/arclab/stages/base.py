"""What the learners need from a stage, and running one over a corpus."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import jax
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from arclab.data.batches import Batch, Corpus, Example
from arclab.loops import one_kernel
from arclab.runtime import in_32_bits
from arclab.scorers.features import Features
from arclab.scorers.sparse import Differences

Weights = Float[Array, " table"]
Outcome = tuple[
    Differences, Float[Array, " k"]
]  # how k rivals differ from the target; their losses


@dataclass(frozen=True)
class Stage(ABC):
    """Makes a prediction for each word. It holds no weights, so equal stages share their code."""

    features: Features

    @property
    def size(self) -> int:
        return 1 << self.features.bits

    @abstractmethod
    def predict(self, weights: Weights, example: Example) -> Int[Array, "n ..."]: ...

    @abstractmethod
    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        """Up to k best outputs, once `augment` times its loss is added to the score of each."""

    @abstractmethod
    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        """One rival: the mean of all outputs, each weighted by its probability."""


S = TypeVar("S", bound=Stage)


@dataclass(frozen=True)
class Trained(Generic[S]):
    stage: S
    weights: Weights

    def predict(self, corpus: Corpus) -> Int[np.ndarray, "words ..."]:
        return self.run(corpus, "predict")

    def run(self, corpus: Corpus, method: str, *values: float, **constants: int) -> Any:
        """The result for each word of one of the stage's methods. New constants compile anew."""
        corpus = corpus.select(self.stage.features.attributes)
        fixed = (self.stage, method, tuple(constants.items()))
        return corpus.map(lambda batch: _run_batch(*fixed, self.weights, batch, values))


@in_32_bits
@partial(jax.jit, static_argnums=(0, 1, 2))
def _run_batch(
    stage: Stage,
    method: str,
    constants: tuple[tuple[str, int], ...],
    weights: Weights,
    batch: Batch,
    values: tuple[Array, ...],
) -> Any:
    run = one_kernel(partial(getattr(stage, method), **dict(constants)))
    return batch.map(lambda example: run(weights, example, *values))
