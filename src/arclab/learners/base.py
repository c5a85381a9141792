"""What all learners have in common, and what the training loop needs from one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from jax import Array
from jaxtyping import Float, PyTree

from arclab._support.settings import Configurable, Range
from arclab.data import Sentence
from arclab.decoders import Decoder
from arclab.evaluation import punctuation_mask
from arclab.transitions import TransitionSystem

AnyDecoder = Decoder | TransitionSystem
Epochs = Annotated[int, Range(1)]
Rate = Annotated[float, Range(0, 100, excluding=0)]
State: TypeAlias = PyTree[Array]  # all that a learner remembers, and so all that a checkpoint needs
Model = TypeVar("Model")  # a stage, or several that learn together


class Step(NamedTuple):
    """Where learning stands after a batch."""

    state: State
    share: float  # the batch's share of the epoch
    loss: Array  # per word


class Optimisation(NamedTuple, Generic[Model]):
    """A learner set to work on one model and one training set, for the training loop to run."""

    model: Model  # with its first weights
    inputs: object  # all else that decides the result, by which checkpoints are told apart
    epochs: int
    start: Callable[[], State]
    epoch: Callable[[State, int, np.random.Generator], Iterator[Step]]  # counted from 0
    result: Callable[[State], Model]  # with the weights to predict with


@dataclass(frozen=True, kw_only=True)
class Learner(Configurable):
    """The settings of a way to change weights.

    Args:
        epochs: The passes over the training data.
        average: Predict with a mean of the weights over the steps of training.
        loss: `hamming` counts every wrong word, and `no_punctuation` all but punctuation.
    """

    epochs: Epochs | None = None
    average: bool = True
    loss: Literal["hamming", "no_punctuation"] = "hamming"

    section = "learner"

    def check(self, decoder: AnyDecoder) -> None:
        """Refuse a decoder that cannot give what the learner asks for."""

    def costs(self, sentences: Sequence[Sentence]) -> Float[np.ndarray, " words"]:
        """What a mistake on each word costs. An output's loss is the sum over its wrong words."""
        words = [word for sentence in sentences for word in sentence.words]
        is_free = punctuation_mask(words) if self.loss == "no_punctuation" else [False] * len(words)
        return 1 - np.array(is_free, np.float32)
