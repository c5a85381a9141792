"""The stage that finds heads and labels together, by a beam search over transitions."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PyTree, UInt32

from arclab._support.loops import at
from arclab._support.registry import Named
from arclab.data.batches import ABSENT, SHAPES, Example
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.data.sentence import FREE
from arclab.errors import ArclabError
from arclab.learners.online import Outcome
from arclab.learners.sparse import Differences, PartCounts
from arclab.models.labeller.stage import check_labels
from arclab.models.transition.derivations import inventory
from arclab.pipeline.search import Search, Trees
from arclab.transitions import TransitionSystem
from arclab.transitions.beam import BeamSearch
from arclab.transitions.configuration import Configuration
from arclab.transitions.constraints import keeping
from arclab.transitions.violations import WAIT, prefixes

# From a configuration and its legal transitions to their scores, and the features behind those.
Score = Callable[[Configuration, Array], tuple[Float[Array, " transitions"], Array]]


class TransitionScorer(eqx.Module, Named):
    """Scores the transitions out of a configuration. A sequence scores the sum of its steps."""

    fields: ClassVar[tuple[str, ...]] = ()  # those of an example that it reads

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes of a word that it reads."""
        return ()

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The config keys that can be read off it."""

    @abstractmethod
    def initial(self, labels: int, transitions: int, key: Array) -> PyTree[Array]:
        """The weights before training, for so many labels and transitions."""

    @abstractmethod
    def sentence(self, weights: Any, transitions: int, example: Example) -> Score:
        """The function that scores the configurations of one sentence."""

    def entries(
        self, features: Array, transition: Array, transitions: int
    ) -> tuple[UInt32[Array, " f"], Float[Array, " f"]]:
        """For an online learner: where the weights of a step are, and its features' values."""
        raise NotImplementedError

    def check_fit(self, earlier: Any) -> None:
        """Refuse an earlier scorer whose weights it cannot take over."""


class TransitionParser(Search):
    """A scorer of transitions under a transition system, which also holds the beam's width."""

    scorer: TransitionScorer
    decoder: TransitionSystem
    labels: Labels

    name = "transition_parser"
    keys = ("scorer", "decoder", "labels")
    writes = ("heads", "deprels")

    def __call__(self, corpus: Corpus) -> Corpus:
        heads, labels = self.each(self.best, self.words(corpus), corpus)
        return self.checked(replace(corpus, heads=heads, deprels=self.labels.spelt(labels)))

    def ranked(self, corpus: Corpus, k: int) -> Trees:
        raise ArclabError(f"{self.decoder.name} gives no k-best trees")

    def with_confidence(self, corpus: Corpus) -> Corpus:
        raise ArclabError(f"{self.decoder.name} gives no confidence")

    @property
    def transitions(self) -> Int[np.ndarray, "2 transitions"]:
        """The move and the label of each transition."""
        return inventory(self.labels)

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.scorer.attributes

    @property
    def reads(self) -> set[str]:
        return {"given", *self.scorer.fields, *super().reads}

    @property
    def vectorised(self) -> bool:
        return True

    @property
    def shapes(self) -> Mapping[int, int]:
        """More sizes than usual: sentences move in step, so their padding is not free."""
        together = max(1, 32 // self.decoder.beam)
        return {16: together, 32: together} | {n: max(1, together * 32 // (n * 2)) for n in SHAPES}

    def initial(self, key: Array) -> PyTree[Array]:
        return self.scorer.initial(len(self.labels.names), self.transitions.shape[1], key)

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        self.scorer.check_fit(earlier.scorer)
        check_labels(self.labels, earlier.labels)
        return super().inherited(earlier)

    # The methods from here on take one sentence, and are compiled.

    def search(self, example: Example) -> BeamSearch:
        """The search through a sentence, which keeps any given heads."""
        moves, labels = self.transitions
        score = self.scorer.sentence(self.weights, len(moves), example)
        if example.given is not ABSENT:
            score = _keeping(example, moves, score)
        return BeamSearch(self.decoder, moves, labels, score)

    def best(self, example: Example) -> tuple[Int[Array, " n"], Int[Array, " n"]]:
        """The heads and the labels of the best sequence that the beam finds."""
        end, _ = self.search(example).best(example.length, example.size)
        return end.heads, end.labels

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        """See `LinearModel`. The rivals are prefixes, from the step where the beam goes wrong."""
        found, count = prefixes(self.search(example), example, k, augment), len(self.transitions[0])

        def steps(rival: Array) -> dict[str, PartCounts]:
            return {"step": PartCounts.between(found.target, at(found.rivals, rival), found.length)}

        def entries(_: str, step: Array, item: Array, transition: Array) -> tuple[Array, Array]:
            features = at(found.features, step, item)
            indices, values = self.scorer.entries(features, jnp.maximum(transition, 0), count)
            return indices, values * (transition != WAIT)

        return Differences.of(steps, entries, k), found.losses


def _keeping(example: Example, moves: Int[np.ndarray, " transitions"], score: Score) -> Score:
    """The same scores, but minus infinity for each transition that would lose a given arc."""
    words = jnp.arange(example.size)
    allowed = keeping(jnp.where((words > 0) & (words <= example.length), example.given, FREE))

    def masked(c: Configuration, legal: Array) -> tuple[Array, Array]:
        scores, features = score(c, legal)
        return jnp.where(allowed(c)[moves], scores, -jnp.inf), features

    return masked
