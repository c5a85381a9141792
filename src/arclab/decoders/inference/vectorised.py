"""Viterbi and inside-outside for an accelerator: all the items of one kind and width at once.

The outside pass is written out, as it is for the CPU. Automatic differentiation of the inside pass
would keep a number for every way; this keeps only the chart.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import Index, T, longest
from arclab.decoders.base import Scores, infinity_as_nan
from arclab.decoders.grammar import Grammar, Items, Way, Ways
from arclab.decoders.inference.orders import narrow_to_wide, ways_at, wide_to_narrow
from arclab.decoders.parts import Parts

Chart = Float[Array, " items"]
BLOCK = 64  # the candidates that `arg_max` compares at a time


@dataclass(frozen=True)
class Layer:
    """The items of one kind and width, with a lane for each start and each k."""

    grammar: Grammar
    scores: Scores
    items: Items
    width: Index

    @property
    def numbers(self) -> Int[Array, " lanes"]:
        """Each lane's item, or a number past the chart if it has none."""
        return self._each(lambda item, ways, is_real: jnp.where(is_real, item, self.grammar.size))

    def fold(self, chart: Chart, step: Callable[[Way, Array, T], T], state: T) -> T:
        """Apply `step(ways, their scores, state)` to arrays of [lane, way], a block at a time.

        One block holds all the ways, unless an item has more than the sentence has positions.
        """
        is_single = self._lane(jnp.int32(0), jnp.int32(0))[1].is_single
        offsets = jnp.arange(1 if is_single else self.items.size)

        def block(number: Index, state: T) -> T:
            def scored(item: Index, ways: Ways, is_real: Array) -> tuple[Way, Array]:
                def one(r: Array) -> tuple[Way, Array]:
                    way = ways.way(r)
                    score = way.score(chart, self.scores)
                    is_way = is_real & (r < ways.stop) & ~jnp.isnan(score)
                    return way, jnp.where(is_way, score, -jnp.inf)

                return jax.vmap(one)(ways.start + number * len(offsets) + offsets)

            return step(*self._each(scored), state)

        if is_single:
            return block(0, state)
        counts = self._each(lambda item, ways, is_real: (ways.stop - ways.start) * is_real)
        return lax.fori_loop(0, longest(-(-counts.max() // len(offsets))), block, state)

    def _lane(self, start: Array, k: Array) -> tuple[Index, Ways, Array]:
        a, b = self.items.ends(start, self.width)
        depth = self.grammar.depth(self.items, a, b) if self.grammar.depth else 1
        is_real = (start + self.width <= self.scores.length) & (k < depth)
        ways = ways_at(self.grammar, self.items, start, self.width, k)
        return self.items(a, b, k), ways, is_real

    def _each(self, function: Callable[[Index, Ways, Array], T]) -> T:
        lanes = jnp.indices((self.items.size, self.items.depth)).reshape(2, -1)
        return jax.vmap(lambda start, k: function(*self._lane(start, k)))(*lanes)


def viterbi(grammar: Grammar, scores: Scores) -> Chart:
    """The chart in which an item scores the maximum over its ways."""

    def keep_best(items: Items, width: Index, chart: Chart) -> Chart:
        layer = Layer(grammar, scores, items, width)
        none = jnp.full(items.size * items.depth, -jnp.inf, jnp.float32)
        best = layer.fold(chart, lambda _, values, best: jnp.maximum(best, values.max(-1)), none)
        return chart.at[layer.numbers].set(best, mode="drop")

    return narrow_to_wide(grammar, longest(scores.length), keep_best, grammar.empty_chart())


def inside(grammar: Grammar, scores: Scores) -> Chart:
    """The chart in which an item scores the log-sum-exp of its ways."""
    return _inside(grammar, scores)[0]


def expect(
    grammar: Grammar, scores: Scores, visit: Callable[[T, Parts, Array], T], state: T
) -> tuple[Float[Array, ""], T]:
    """The inside and outside passes, as `ExactDecoder.expect` describes them."""
    chart, peaks, sums = _inside(grammar, scores)

    def share_out(items: Items, width: Index, carry: tuple[Chart, T]) -> tuple[Chart, T]:
        """An item shares its probability among its ways, by their weights."""
        layer = Layer(grammar, scores, items, width)
        mass, peak, total = (
            table.at[layer.numbers, None].get(mode="fill", fill_value=0)
            for table in (carry[0], peaks, sums)
        )

        def share(ways: Way, values: Array, carry: tuple[Chart, T]) -> tuple[Chart, T]:
            masses, state = carry
            p = jnp.where(mass > 0, mass / total * jnp.exp(values - peak), 0).ravel()
            for child in (ways.first, ways.second):
                masses = masses.at[jnp.where(p > 0, jnp.ravel(child), len(masses))].add(
                    p, mode="drop"
                )
            return masses, visit(state, jax.tree.map(lambda i: i.ravel() * (p > 0), ways.parts), p)

        return layer.fold(chart, share, carry)

    log_partition = chart[grammar.goal]
    masses = jnp.zeros(grammar.size).at[grammar.goal].set(jnp.isfinite(log_partition))
    _, state = wide_to_narrow(grammar, longest(scores.length), share_out, (masses, state))
    return infinity_as_nan(log_partition), state


def _inside(grammar: Grammar, scores: Scores) -> tuple[Chart, Chart, Chart]:
    """Each item's log weight, and the same as its best way and the sum relative to that."""

    def add_block(_: Way, values: Array, so_far: tuple[Array, Array]) -> tuple[Array, Array]:
        peak = lax.stop_gradient(jnp.maximum(so_far[0], values.max(-1)))
        unit = jnp.where(peak > -jnp.inf, peak, 0)
        return peak, so_far[1] * jnp.exp(so_far[0] - unit) + jnp.exp(values.T - unit).sum(0)

    def sum_ways(items: Items, width: Index, charts: tuple[Chart, ...]) -> tuple[Chart, ...]:
        layer, zeros = Layer(grammar, scores, items, width), jnp.zeros(items.size * items.depth)
        peak, total = layer.fold(charts[0], add_block, (zeros - jnp.inf, zeros))
        new = jnp.where(jnp.isfinite(peak), peak + jnp.log(total), peak), peak, total
        numbers = layer.numbers
        return tuple(c.at[numbers].set(v, mode="drop") for c, v in zip(charts, new, strict=True))

    empty = grammar.empty_chart()
    start: tuple[Chart, ...] = (empty, empty, jnp.ones_like(empty))
    chart, peaks, sums = narrow_to_wide(grammar, longest(scores.length), sum_ways, start)
    return chart, peaks, sums


def arg_max(score: Callable[[Array], Array], start: Index, stop: Index) -> tuple[Array, Array]:
    """`loops.arg_max`, a block of candidates at a time."""

    def compare(block: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        candidates = start + block * BLOCK + jnp.arange(BLOCK)
        values = jax.vmap(score)(candidates)
        values = jnp.where((candidates < stop) & ~jnp.isnan(values), values, -jnp.inf)
        mine = candidates[values.argmax()], values.max()
        return jax.tree.map(partial(jnp.where, mine[1] > best[1]), mine, best)

    blocks = longest(-((start - stop) // BLOCK))
    return lax.fori_loop(0, blocks, compare, (jnp.int32(start), jnp.float32(-jnp.inf)))


def switch(number: Array, branches: Sequence[Callable[..., T]], *arguments: Array) -> T:
    """`lax.switch`, which under `vmap` would copy the chart for every sample."""
    results = [branch(*arguments) for branch in branches]
    return jax.tree.map(lambda *options: jnp.stack(options)[number], *results)
