"""The stage that labels the arcs of a finished tree."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import equinox as eqx
import numpy as np
from jax import Array
from jaxtyping import Float, PyTree

from arclab._support.registry import Named
from arclab.data.batches import Example
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.learners.online import Outcome
from arclab.models.labeller.choice import LabellingStage, check_labels


class LabelScorer(eqx.Module, Named):
    """Scores each label for each word of a tree."""

    fields: ClassVar[tuple[str, ...]] = ()  # those of an example that it reads, beside the heads
    vectorised: ClassVar[bool] = False

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes of a word that it reads."""
        return ()

    @abstractmethod
    def initial(self, labels: Labels, key: Array) -> PyTree[Array]:
        """The weights before training."""

    @abstractmethod
    def scores(self, weights: Any, labels: Labels, example: Example) -> Float[Array, "n labels"]:
        """The scores, given the example's heads."""

    @abstractmethod
    def check_fit(self, earlier: Any) -> None:
        """Refuse an earlier scorer whose weights it cannot take over."""

    def rivals(self, weights: Any, labels: Labels, example: Example, augment: float) -> Outcome:
        """For an online learner: how the best labelling differs from the target."""
        raise NotImplementedError

    def expectation(
        self, weights: Any, labels: Labels, example: Example, augment: float
    ) -> Outcome:
        """For a CRF: how the mean of all labellings does."""
        raise NotImplementedError


class Labeller(LabellingStage):
    """Gives the arcs the best labels that they may have: a root's, or another's."""

    scorer: LabelScorer

    name = "labeller"
    keys = ("labels", "constraints", "label_temperature", "scorer")
    writes = ("deprels",)

    def __call__(self, corpus: Corpus) -> Corpus:
        table = self.table(corpus)
        return self.labelled(corpus, table.argmax(1), table)

    def table(self, corpus: Corpus) -> Float[np.ndarray, "words labels"]:
        scores = self.each(self.scores, self.words(corpus), corpus)
        return np.where(self.labels.allowed[np.sign(corpus.heads)], scores, -np.inf)

    def scores(self, example: Example) -> Float[Array, "n labels"]:
        """The scorer's scores for one sentence."""
        return self.scorer.scores(self.weights, self.labels, example)

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        """See `LinearModel`. There is always one rival."""
        return self.scorer.rivals(self.weights, self.labels, example, augment)

    def expectation(self, example: Example, augment: float) -> Outcome:
        """See `LinearModel`."""
        return self.scorer.expectation(self.weights, self.labels, example, augment)

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.scorer.attributes

    @property
    def reads(self) -> set[str]:
        return {"heads", *self.scorer.fields, *super().reads}

    @property
    def vectorised(self) -> bool:
        return self.scorer.vectorised

    def initial(self, key: Array) -> PyTree[Array]:
        return self.scorer.initial(self.labels, key)

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        self.scorer.check_fit(earlier.scorer)
        check_labels(self.labels, earlier.labels)
        return super().inherited(earlier)
