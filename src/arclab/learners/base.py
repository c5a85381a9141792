"""What the training loop needs from a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jax import Array
from jaxtyping import PyTree

from arclab.data.batches import Corpus
from arclab.decoders import Decoder
from arclab.errors import require
from arclab.learners.losses import LOSSES, Loss
from arclab.stages.base import Trained
from arclab.transitions import TransitionSystem

AnyDecoder = Decoder | TransitionSystem
State: TypeAlias = PyTree[Array]  # all that a learner remembers, and so all that a checkpoint needs


class Step(NamedTuple):
    state: State
    share: float  # of the epoch
    loss: Array  # per word


class Course(NamedTuple):
    """How one stage is to learn from one corpus."""

    epochs: int
    start: State
    epoch: Callable[[State, int, np.random.Generator], Iterator[Step]]  # counted from 0
    weights: Callable[[State], Any]  # those to predict with


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    epochs: int | None = None
    average: bool = True
    loss: Loss = "hamming"

    def __post_init__(self) -> None:
        is_valid = self.epochs is None or self.epochs >= 1
        require(is_valid, "learner.epochs", self.epochs, "it should be 1 or more")
        require(self.loss in LOSSES, "learner.loss", self.loss, f"choose from {', '.join(LOSSES)}")

    def check(self, decoder: AnyDecoder) -> None:  # noqa: B027
        """Refuse a decoder that cannot give what the learner asks for."""

    @abstractmethod
    def course(self, start: Trained, corpus: Corpus) -> Course:
        """From a stage with its first weights, and a corpus that it has encoded."""
