"""Stages that learn from partly annotated trees: what is missing is a latent variable."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
from jax import Array

from arclab.data.batches import Example
from arclab.decoders.base import Parts, Scores
from arclab.scorers.sparse import Differences, Tally
from arclab.stages.base import Outcome, Weights
from arclab.stages.graph import GraphStage
from arclab.stages.labels import LabelStage


@dataclass(frozen=True)
class LatentHeads(GraphStage):
    """For a first-order CRF that raises the probability of all the trees with the given arcs."""

    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        """Δf = E[f | the given arcs] - E[f]. The loss is minus their log-probability."""

        def visit(tally: Tally, parts: Parts, p: Array) -> Tally:
            return tally.minus(parts["arc"], p) if "arc" in parts else tally

        def minus_expected(scores: Scores) -> tuple[Array, Tally]:
            empty = Tally.of_target(jnp.zeros((scores.size, 2), int), jnp.int32(0))
            return self._exact(example).expect(scores, visit, empty)

        sentence = self.sentence(example._replace(given=example.given[:, :0]))
        scores = self._scores(weights, sentence, augment=0)
        log_all, every = minus_expected(scores)
        log_given, given = minus_expected(replace(scores, arc=example.masked(scores.arc)))
        tallies = {"every": every, "given": given._replace(weights=-given.weights)}
        differences = Differences.of(
            lambda _: tallies, lambda _, h, m: sentence.indices("arc", h, m), 1
        )
        return differences, (log_all - log_given)[None]


@dataclass(frozen=True)
class LatentLabels(LabelStage):
    """Where the label is -1, whichever it predicts is right."""

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        is_known = example.labels >= 0
        labels = jnp.where(is_known, example.labels, self.predict(weights, example))
        example = example._replace(labels=labels, cost=example.cost * is_known)
        return super().rivals(weights, example, k, augment)
