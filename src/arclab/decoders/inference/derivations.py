"""Reading trees out of a filled chart: the best, the k best, and samples.

A derivation is a list of choices, one for each item on the way down from the goal. Every derivation
but the best is an earlier one up to some item, the next best way to build that item, and the best
ways from there on (Lawler 1972). So each further tree costs one more walk down the chart.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import Index, at, put
from arclab.decoders.base import NO_HEAD, Scores
from arclab.decoders.grammar import Grammar, Items, Way, Ways
from arclab.decoders.inference.methods import method_for
from arclab.decoders.inference.noise import gumbel

SPANS_PER_WORD = 3  # no derivation has more


class Forest(NamedTuple):
    """A filled chart, with the grammar and the scores that filled it: all derivations, packed."""

    grammar: Grammar
    scores: Scores
    chart: Float[Array, " items"]

    @property
    def total(self) -> Float[Array, ""]:
        """The goal's score. It is plus infinity if a derivation has a part that scores NaN."""
        return at(self.chart, self.grammar.goal)

    def value(self, way: Way) -> Float[Array, ""]:
        """The score that a way gives its item."""
        return way.score(self.chart, self.scores)


class Choices(NamedTuple):
    """For each step of a derivation: the way taken, the next best, and the score between them."""

    taken: Int[Array, "*steps"]
    runner_up: Int[Array, "*steps"]
    gap: Float[Array, "*steps"]


def best(forest: Forest) -> Int[Array, " n"]:
    """The heads of the best derivation in a Viterbi chart."""
    return _greedy(forest, lambda step, r: 0.0)


def sample(forest: Forest, key: Array, count: int) -> Int[Array, "count n"]:
    """The heads of derivations drawn from an inside chart: each way by its share of its item."""

    def draw(seeds: Array) -> Array:
        return _greedy(forest, lambda step, r: gumbel(at(seeds, step), r))

    seeds = jax.random.bits(key, (count, SPANS_PER_WORD * forest.scores.size), jnp.uint32)
    return method_for(forest.scores).map(draw, seeds)


def _greedy(forest: Forest, noise: Callable[[Array, Array], Array | float]) -> Int[Array, " n"]:
    arg_max = method_for(forest.scores).arg_max

    def choose(ways: Ways, step: Array) -> Choices:
        r, _ = arg_max(lambda r: forest.value(ways.way(r)) + noise(step, r), ways.start, ways.stop)
        return Choices(r, r, jnp.float32(0))

    return _walk(forest, choose, jnp.isfinite(forest.total))[0]


def k_best(forest: Forest, k: int) -> tuple[Int[Array, "k n"], Float[Array, " k"]]:
    """The heads and the scores of the k best derivations in a Viterbi chart."""
    size, arg_max = forest.scores.size, method_for(forest.scores).arg_max
    steps = SPANS_PER_WORD * size

    def next_tree(t: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        trees, totals, taken, runners_up, offers = state
        # offers[t * steps + step] is the score of leaving derivation t at that step.
        offer, score = arg_max(partial(at, offers), 0, jnp.maximum(t, 1) * steps)
        parent, turn = jnp.divmod(offer, steps)
        turn = jnp.where(t == 0, -1, turn)
        forced = put(at(taken, parent), jnp.maximum(turn, 0), value=at(runners_up, offer))

        def choose(ways: Ways, step: Array) -> Choices:
            def worth(r: Array) -> Array:
                return forest.value(ways.way(r))

            r = jnp.where(step <= turn, at(forced, step), arg_max(worth, ways.start, ways.stop)[0])
            bound = worth(r)

            def if_worse(q: Array) -> Array:  # among equals, the earlier way is the better
                mine = worth(q)
                is_later = (mine < bound) | ((mine == bound) & (q > r))
                return jnp.where(is_later & (q != r), mine, -jnp.inf)

            runner_up, second = arg_max(if_worse, ways.start, ways.stop)
            return Choices(r, runner_up, jnp.where(step < turn, jnp.inf, bound - second))

        heads, choices = _walk(forest, choose, jnp.isfinite(score))
        offers = put(offers, offer, value=-jnp.inf)
        return (
            put(trees, t, value=heads),
            put(totals, t, value=score),
            put(taken, t, value=choices.taken),
            lax.dynamic_update_slice(runners_up, choices.runner_up, (t * steps,)),
            lax.dynamic_update_slice(offers, score - choices.gap, (t * steps,)),
        )

    is_nan = forest.total == jnp.inf
    offers = put(jnp.full(k * steps, -jnp.inf), 0, value=jnp.where(is_nan, -jnp.inf, forest.total))
    taken = jnp.zeros((k, steps), int)
    start = jnp.zeros((k, size), int), jnp.zeros(k), taken, taken.ravel(), offers
    trees, totals, *_ = lax.fori_loop(0, k, next_tree, start)
    return trees, jnp.where(is_nan, jnp.nan, totals)


def _walk(
    forest: Forest, choose: Callable[[Ways, Array], Choices], exists: Array
) -> tuple[Int[Array, " n"], Choices]:
    """Walk down from the goal, breadth first, and note the arcs and the choices."""
    grammar, size, switch = forest.grammar, forest.scores.size, method_for(forest.scores).switch

    def expand(
        items: Items, step: Array, a: Array, b: Array, k: Index
    ) -> tuple[Choices, list[Array]]:
        ways = grammar.ways(items, a, b, k)
        choice = choose(ways, step)
        way = ways.way(choice.taken)
        h, m = way.parts.get("arc", (NO_HEAD, 0))
        return choice, [jnp.int32(index) for index in (way.first, way.second, h, m)]

    def visit(
        state: tuple[Array, Array, Array, Array, Choices],
    ) -> tuple[Array, Array, Array, Array, Choices]:
        step, count, queue, heads, choices = state
        kind, *position = grammar.locate(at(queue, step))
        branches = [partial(expand, items) for items in grammar.rules]
        choice, (first, second, h, m) = switch(kind, branches, step, *position)
        for item in (first, second):
            queue = put(queue, count, value=item)
            count += grammar.is_span(item)
        choices = jax.tree.map(lambda log, new: put(log, step, value=new), choices, choice)
        return step + 1, count, queue, put(heads, m, value=h), choices

    steps, goal = SPANS_PER_WORD * size, jnp.int32(grammar.goal)
    count = jnp.int32(exists & grammar.is_span(goal))
    empty = Choices(jnp.zeros(steps, int), jnp.zeros(steps, int), jnp.full(steps, jnp.inf))
    start = (jnp.int32(0), count, jnp.full(steps, goal), jnp.full(size, NO_HEAD), empty)
    *_, heads, choices = lax.while_loop(lambda state: state[0] < state[1], visit, start)
    return heads, choices
