"""The best score of each item of a grammar, one item at a time."""

from jax import Array
from jaxtyping import Float

from arclab._support.loops import Index, maximum, put
from arclab.decoders.base import Scores
from arclab.decoders.grammar import Grammar, Ways
from arclab.decoders.inference.orders import bottom_up


def viterbi(grammar: Grammar, scores: Scores) -> Float[Array, " items"]:
    """The chart in which an item scores the maximum over its ways."""

    def keep_best(chart: Array, item: Index, ways: Ways) -> Array:
        best = maximum(lambda r: ways.way(r).score(chart, scores), ways.start, ways.stop)
        return put(chart, item, value=best)

    return bottom_up(grammar, scores.length, keep_best, grammar.empty_chart())
