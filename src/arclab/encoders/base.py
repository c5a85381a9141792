"""What every encoder takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from jax import Array
from jaxtyping import Float, Int, PyTree

from arclab._support.registry import Named
from arclab._support.settings import Configurable
from arclab.data import Sentence
from arclab.data.batches import Layout
from arclab.data.corpus import Corpus

Inputs = Callable[[Layout], PyTree[np.ndarray]]  # the arrays that an encoder needs for a batch
Vectors = Float[Array, "rows n width"]


@dataclass(frozen=True, kw_only=True)
class Encoder(Configurable, Named, ABC):
    """The settings of a network that gives each word a vector. A stage holds its weights.

    It works in two steps: `inputs` reads the text, in Python, and `__call__` is compiled.
    """

    section = "encoder"
    # Whether its vectors are so good that tags are best predicted from them too.
    serves_tagger: ClassVar[bool] = False
    usual_rate: ClassVar[float] = 0.006  # the learning rate, unless the learner has its own
    # Beside dropout, the settings that may change when training goes on from a model.
    free_settings: ClassVar[tuple[str, ...]] = ()

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of its vectors."""

    @abstractmethod
    def initial(self, key: Array) -> PyTree[Array]:
        """The weights before training."""

    @abstractmethod
    def inputs(self, corpus: Corpus) -> Inputs:
        """A function from a batch's layout to arrays for `__call__`.

        `layout.gather(array)` moves an array with a row for each word of the corpus into place.
        """

    @abstractmethod
    def __call__(
        self, weights: Any, inputs: Any, position: Int[Array, "rows n"], key: Array | None
    ) -> Vectors:
        """The vectors of a batch.

        Args:
            weights: As `initial` made them.
            inputs: As `inputs` made them.
            position: Each word's place in its sentence. A row holds several sentences, and
                position 0 is the root before each, or padding.
            key: For dropout. It is None except in training.
        """

    @property
    def columns(self) -> set[str]:
        """The CoNLL-U columns that it reads."""
        return {"form"}

    def fitted(
        self, train: Sequence[Sentence], columns: Collection[str], earlier: Self | None
    ) -> Self:
        """A copy with all that it takes from the training data, such as a vocabulary.

        Args:
            train: The training sentences.
            columns: The columns that it may use.
            earlier: The encoder of a model that training goes on from.
        """
        return self

    def parsing_inputs(self, corpus: Corpus, weights: Any) -> Inputs:
        """`inputs` where no gradient is needed, so that it may already use the weights."""
        return self.inputs(corpus)

    def content_hash(self) -> str:
        """A hash of the outside files that it needs, which are fetched and checked first."""
        return ""

    def opened(self, model: Path) -> Self:
        """The encoder of a model that is being loaded from this folder."""
        return self

    def bundle(self, model: Path) -> None:
        """Copy the outside files that it needs into a model's folder."""

    def inherited(self, earlier: Self, weights: Any) -> PyTree[np.ndarray]:
        """An earlier encoder's weights, in this one's shapes."""
        return weights

    def epochs(self, words: int) -> int | None:
        """The epochs that suit a training set of this size, if the scorer should not say."""
        return None

    def rates(self, rate: Array, progress: Array) -> PyTree[Array]:
        """The learning rate, or a prefix of the weights' tree with one for each branch.

        Args:
            rate: The learner's rate at this step.
            progress: The share of training that is done.
        """
        return rate
