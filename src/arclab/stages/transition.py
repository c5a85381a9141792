"""Stages that find heads and labels together, by a search over transitions."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, UInt32

from arclab._support.loops import at
from arclab.data.batches import SHAPES, Example
from arclab.data.sentence import FREE
from arclab.scorers.configurations import ConfigurationFeatures
from arclab.scorers.sparse import Differences, Tally
from arclab.stages.base import LinearStage, Outcome, Stage, TemplateStage, Weights
from arclab.stages.derivations import inventory
from arclab.stages.labels import Labels
from arclab.transitions import TransitionSystem
from arclab.transitions.beam import Search
from arclab.transitions.configuration import Configuration
from arclab.transitions.constraints import keeping
from arclab.transitions.violations import WAIT, prefixes

Score = Callable[[Configuration, Array], tuple[Float[Array, " transitions"], Array]]


@dataclass(frozen=True, kw_only=True)
class TransitionStage(Stage):
    decoder: TransitionSystem
    labels: Labels

    vectorised = True

    @property
    def transitions(self) -> Int[np.ndarray, "2 transitions"]:
        return inventory(self.labels)

    @property
    def shapes(self) -> Mapping[int, int]:
        """Sentences move in step, and their padding is not free."""
        together = max(1, 32 // self.decoder.beam)
        return {16: together, 32: together} | {n: max(1, together * 32 // (n * 2)) for n in SHAPES}

    @abstractmethod
    def scorer(self, weights: Weights, example: Example) -> Score: ...

    def search(self, weights: Weights, example: Example) -> Search:
        moves, labels = self.transitions
        score = self.scorer(weights, example)
        if example.given.size:
            score = _keeping(example, moves, score)
        return Search(self.decoder, moves, labels, score)

    def predict(self, weights: Weights, example: Example) -> tuple[Array, Array]:
        """Heads and labels."""
        end, _ = self.search(weights, example).best(example.length, len(example.heads))
        return end.heads, end.labels


@dataclass(frozen=True, kw_only=True)
class StructuredStage(TransitionStage, LinearStage):
    """A sequence scores the sum of its steps, each linear in the features of its configuration."""

    @abstractmethod
    def entries(self, features: Array, transition: Array) -> tuple[UInt32[Array, " f"], Array]:
        """Where the weights of a step are, and the value of each one's feature."""

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        found = prefixes(self.search(weights, example), example, k, augment)

        def tallies(rival: Array) -> dict[str, Tally]:
            return {"step": Tally.between(found.target, at(found.rivals, rival), found.length)}

        def entries(_: str, step: Array, item: Array, transition: Array) -> tuple[Array, Array]:
            features = at(found.features, step, item)
            indices, values = self.entries(features, jnp.maximum(transition, 0))
            return indices, values * (transition != WAIT)

        return Differences.of(tallies, entries, k), found.losses


@dataclass(frozen=True, kw_only=True)
class TemplateTransitionStage(StructuredStage, TemplateStage):
    """A feature has a weight for each transition, side by side in the table."""

    name = "transition"

    @property
    def size(self) -> int:
        return super().size + self.transitions.shape[1]

    def scorer(self, weights: Weights, example: Example) -> Score:
        features, count = ConfigurationFeatures(self.features, example), self.transitions.shape[1]

        def score(c: Configuration, legal: Array) -> tuple[Array, Array]:
            indices = features(c)
            rows = (jax.lax.dynamic_slice(weights, (index,), (count,)) for index in indices)
            return sum(rows, jnp.zeros(count)), indices

        return score

    def entries(self, features: Array, transition: Array) -> tuple[Array, Array]:
        return features + jnp.uint32(transition), jnp.ones(len(features))


def _keeping(example: Example, moves: Int[np.ndarray, " transitions"], score: Score) -> Score:
    """Minus infinity for each transition that would lose a given arc."""
    words = jnp.arange(len(example.given))
    allowed = keeping(jnp.where((words > 0) & (words <= example.length), example.given[:, 0], FREE))

    def masked(c: Configuration, legal: Array) -> tuple[Array, Array]:
        scores, features = score(c, legal)
        return jnp.where(allowed(c)[moves], scores, -jnp.inf), features

    return masked
