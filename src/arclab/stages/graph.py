"""The stages that find heads: a linear model under a graph decoder."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import Index, at, tabulate
from arclab.data.batches import Example
from arclab.decoders.base import NO_HEAD, Decoder, ExactDecoder, Parts, Scores, exact
from arclab.decoders.dual import certifying
from arclab.scorers.features import SentenceFeatures
from arclab.scorers.parts import tree_parts
from arclab.scorers.sparse import Differences, Tally
from arclab.scorers.tables import PartScore, tabulated
from arclab.stages.base import LinearStage, Outcome, TemplateStage, Weights

Tallies = dict[str, Tally]


class PartFeatures(Protocol):
    """The features of one sentence's parts."""

    example: Example

    def score(self, weights: Weights, part: str, *positions: Array) -> Float[Array, ""]: ...

    def indices(self, part: str, *positions: Array) -> Any:
        """The part's features, as `Differences.of` takes them."""


@dataclass(frozen=True)
class TreeStage(LinearStage):
    """A tree scores the sum of its parts. A subclass says what their features are."""

    decoder: Decoder

    @property
    @abstractmethod
    def kinds(self) -> Collection[str]:
        """The kinds of part that have features."""

    @abstractmethod
    def sentence(self, example: Example) -> PartFeatures: ...

    def parts(self, example: Example) -> list[str]:
        """The kinds of part that have features, and that this sentence's decoder scores."""
        return [part for part in self._decoder(example).parts if part in self.kinds]

    def scores(self, weights: Weights, example: Example) -> Scores:
        return self._scores(weights, self.sentence(example), augment=0)

    def predict(self, weights: Weights, example: Example) -> Int[Array, " n"]:
        return self._decoder(example).best(self.scores(weights, example))

    def certify(
        self, weights: Weights, example: Example
    ) -> tuple[Int[Array, " n"], Bool[Array, " n"], Int[Array, " n"]]:
        """The heads and, beside each, whether the tree is certified and the iterations it took."""
        decoder, each = self._decoder(example), partial(jnp.full, len(example.heads))
        if decoder != self.decoder:  # a cheaper one leaves parts out, so it proves nothing
            return self.predict(weights, example), each(False), each(0)
        solution = certifying(decoder).solve(self.scores(weights, example))
        return solution.heads, each(solution.certified), each(solution.iterations)

    def k_best(
        self, weights: Weights, example: Example, k: int
    ) -> tuple[Int[Array, "n k"], Float[Array, "n k"]]:
        """Each word's head in the k best trees, and those trees' scores."""
        trees, totals = self._exact(example).k_best(self.scores(weights, example), k)
        return trees.T, jnp.broadcast_to(totals, trees.T.shape)

    def confidence(
        self, weights: Weights, example: Example, temperature: Array
    ) -> Float[Array, " n"]:
        """The marginal probability of each of the example's arcs."""
        table, _ = self._exact(example).marginals(self.scores(weights, example).over(temperature))
        heads = example.heads
        return tabulate(lambda m: at(table, at(heads, m), m), example.length + 1, len(heads))

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        sentence = self.sentence(example)
        trees = self._search(self._scores(weights, sentence, augment), example, k)
        differences = Differences.of(partial(self._tallies, example, trees), sentence.indices, k)
        return differences, lax.map(partial(example.loss, example.heads), trees)

    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        def visit(state: tuple[Tallies, Array], parts: Parts, p: Array) -> tuple[Tallies, Array]:
            tallies, loss = state
            if "arc" in parts:
                loss += p * _arc_loss(example, *parts["arc"])
            seen = {kind: tallies[kind].minus(parts[kind], p) for kind in parts if kind in tallies}
            return tallies | seen, loss

        sentence = self.sentence(example)
        target = tree_parts(example.heads, example.length)
        tallies = {part: Tally.of_target(*target[part]) for part in self.parts(example)}
        scores = self._scores(weights, sentence, augment)
        _, (tallies, loss) = self._exact(example).expect(scores, visit, (tallies, jnp.float32(0)))
        return Differences.of(lambda _: tallies, sentence.indices, 1), loss[None]

    def _scores(self, weights: Weights, sentence: PartFeatures, augment: float) -> Scores:
        example = sentence.example
        score = {part: partial(sentence.score, weights, part) for part in self.parts(example)}
        return tabulated(example, score | {"arc": self._arc_score(weights, sentence, augment)})

    def _arc_score(self, weights: Weights, sentence: PartFeatures, augment: float) -> PartScore:
        def score(h: Array, m: Array) -> Array:
            loss = _arc_loss(sentence.example, h, m)
            return sentence.score(weights, "arc", h, m) + augment * loss

        return score

    def _search(self, scores: Scores, example: Example, k: int) -> Int[Array, "k n"]:
        """The k best trees. Where there are fewer, the target fills up the list."""
        if k == 1:
            trees = self._decoder(example).best(scores)[None]
        else:
            trees, _ = self._exact(example).k_best(scores, k)
        return jnp.where(trees == NO_HEAD, example.heads, trees)

    def _tallies(self, example: Example, trees: Int[Array, "k n"], rival: Array) -> Tallies:
        right = tree_parts(example.heads, example.length)
        wrong = tree_parts(at(trees, rival), example.length)
        return {part: Tally.between(right[part][0], *wrong[part]) for part in self.parts(example)}

    def _decoder(self, example: Example) -> Decoder:
        size, kept = example.candidates.shape
        return self.decoder.for_size(size, pruned=kept > 0)

    def _exact(self, example: Example) -> ExactDecoder:
        return exact(self._decoder(example), "k-best trees or marginals")


@dataclass(frozen=True)
class GraphStage(TreeStage, TemplateStage):
    name = "graph"

    @property
    def kinds(self) -> Collection[str]:
        return self.features.by_part

    def sentence(self, example: Example) -> SentenceFeatures:
        return SentenceFeatures(self.features, example)


def _arc_loss(example: Example, h: Index, m: Index) -> Array:
    return at(example.cost, m) * (h != at(example.heads, m))
