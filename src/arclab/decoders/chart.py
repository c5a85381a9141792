"""Decoders that state a grammar, and leave it to the shared algorithms to run."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from jax import Array
from jaxtyping import Float, Int

from arclab._support.loops import Index, T, at, maximum, put
from arclab.decoders.base import Decoder, ExactDecoder, Scores
from arclab.decoders.grammar import Grammar, Way, Ways
from arclab.decoders.inference import derivations, inside_outside
from arclab.decoders.inference.orders import bottom_up
from arclab.decoders.parts import Parts


@dataclass(frozen=True)
class ChartDecoder(Decoder):
    @abstractmethod
    def grammar(self, scores: Scores) -> Grammar: ...

    def best(self, scores: Scores) -> Int[Array, " n"]:
        return derivations.best(*self._viterbi(scores), scores.size)

    def _viterbi(self, scores: Scores) -> tuple[Grammar, Callable[[Way], Array]]:
        """The grammar, and the best score that each way can reach."""
        grammar = self.grammar(scores)

        def keep_best(chart: Array, item: Index, ways: Ways) -> Array:
            best = maximum(lambda r: _value(chart, scores, ways.way(r)), ways.start, ways.stop)
            return put(chart, item, value=best)

        chart = bottom_up(grammar, scores.length, keep_best, grammar.empty_chart())
        return grammar, partial(_value, chart, scores)


@dataclass(frozen=True)
class ExactChartDecoder(ChartDecoder, ExactDecoder):
    """For a grammar that derives each tree in only one way."""

    def k_best(self, scores: Scores, k: int) -> tuple[Int[Array, "k n"], Float[Array, " k"]]:
        return derivations.k_best(*self._viterbi(scores), scores.size, k)

    def expect(
        self, scores: Scores, visit: Callable[[T, Parts, Array], T], state: T
    ) -> tuple[Float[Array, ""], T]:
        return inside_outside.expect(self.grammar(scores), scores, visit, state)


def _value(chart: Float[Array, " items"], scores: Scores, way: Way) -> Array:
    return at(chart, way.first) + at(chart, way.second) + scores.of(way.parts)
