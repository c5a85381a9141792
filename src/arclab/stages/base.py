"""What the learners need from a stage, and running one over a corpus."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import jax
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from arclab.data.batches import Batch, Corpus, Example
from arclab.loops import at, one_kernel, tabulate
from arclab.scorers.features import Features
from arclab.scorers.sparse import Differences


@dataclass(frozen=True)
class Stage(ABC):
    """Predicts one number for each word. It holds no weights, so equal stages share their code."""

    features: Features

    @property
    def size(self) -> int:
        return 1 << self.features.bits

    @abstractmethod
    def predict(self, weights: Float[Array, " table"], example: Example) -> Int[Array, " n"]: ...

    @abstractmethod
    def rivals(
        self, weights: Float[Array, " table"], example: Example, bonus: float
    ) -> tuple[Differences, Float[Array, " k"]]:
        """How the best outputs differ from the target, and their losses.

        The search adds `bonus` times its loss to each output's score.
        """


S = TypeVar("S", bound=Stage, covariant=True)


@dataclass(frozen=True)
class Trained(Generic[S]):
    stage: S
    weights: Float[Array, " table"]

    def predict(self, corpus: Corpus) -> Int[np.ndarray, " words"]:
        corpus = corpus.select(self.stage.features.attributes)
        return corpus.map(partial(_predict_batch, self.stage, self.weights))


@partial(jax.jit, static_argnums=0)
def _predict_batch(stage: Stage, weights: Array, batch: Batch) -> Int[Array, "batch n"]:
    return batch.map(partial(one_kernel(stage.predict), weights))
