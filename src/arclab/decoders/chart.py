"""Decoders that state a grammar, and leave it to the algorithms in `inference` to run."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from jax import Array
from jaxtyping import Float, Int

from arclab._support.loops import T
from arclab.decoders.base import Decoder, ExactDecoder, Scores
from arclab.decoders.grammar import Grammar
from arclab.decoders.inference import derivations
from arclab.decoders.inference.derivations import Forest
from arclab.decoders.inference.methods import method_for
from arclab.decoders.parts import Parts


@dataclass(frozen=True)
class ChartDecoder(Decoder):
    """A decoder that is a dynamic program over spans. A subclass gives only its `grammar`."""

    vectorises = True

    @abstractmethod
    def grammar(self, scores: Scores) -> Grammar:
        """The recurrence for one sentence."""

    def viterbi(self, scores: Scores) -> Forest:
        """The chart of each item's best score."""
        grammar = self.grammar(scores)
        return Forest(grammar, scores, method_for(scores).viterbi(grammar, scores))

    def best(self, scores: Scores) -> Int[Array, " n"]:
        return derivations.best(self.viterbi(scores))


@dataclass(frozen=True)
class ExactChartDecoder(ChartDecoder, ExactDecoder):
    """A chart decoder whose grammar derives each tree in only one way."""

    def k_best(self, scores: Scores, k: int) -> tuple[Int[Array, "k n"], Float[Array, " k"]]:
        return derivations.k_best(self.viterbi(scores), k)

    def sample(self, scores: Scores, key: Array, count: int) -> Int[Array, "count n"]:
        grammar = self.grammar(scores)
        inside = Forest(grammar, scores, method_for(scores).inside(grammar, scores))
        return derivations.sample(inside, key, count)

    def expect(
        self, scores: Scores, visit: Callable[[T, Parts, Array], T], state: T
    ) -> tuple[Float[Array, ""], T]:
        return method_for(scores).expect(self.grammar(scores), scores, visit, state)
