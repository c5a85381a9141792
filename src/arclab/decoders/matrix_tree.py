"""Sums over spanning trees in O(n³), by the matrix-tree theorem (Koo et al. 2007).

The partition function is a determinant of the graph's Laplacian. Gaussian elimination of word k
reroutes each path h → k → m as an arc h → m, and its pivot is the total weight of the arcs into k.
Taking the pivot as that sum avoids all subtraction (Grassmann, Taksar and Heyman 1985), so it can
be done on logarithms and stays accurate where the matrix is nearly singular. With maxima in place
of the sums it gives the best tree, in n steps that each suit an accelerator.

For one root, the root's arcs count as infinitely light: they add nothing to a pivot, and the word
that is left with no other arc becomes the root's child.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import Index, T, at, longest, put, when
from arclab.decoders.base import NO_HEAD, Scores
from arclab.decoders.inference.methods import method_for
from arclab.decoders.inference.noise import gumbel

Noise = Callable[[Array, Array], Array | float]  # for a step's number and an option's


@dataclass(frozen=True)
class Elimination:
    """A graph whose words have all been eliminated, from first to last."""

    scores: Scores
    single_root: bool
    original: Float[Array, "m h"]
    # An arc's weight is as it stood when the first of its two words was eliminated.
    weights: Float[Array, "m h"]
    pivots: Float[Array, " n"]  # minus infinity for the root, and a word kept as the root's child

    @classmethod
    def of(cls, scores: Scores, single_root: bool, maximise: bool = False) -> "Elimination":
        """Eliminate the words. To `maximise` is to take a maximum wherever there is a sum."""
        original, words = jnp.where(scores.is_arc, scores.arc, -jnp.inf).T, jnp.arange(scores.size)
        plus = jnp.maximum if maximise else _log_add

        def eliminate(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            weights, pivots = state
            remains = _remaining(pivots, k)
            into = jnp.where(remains, at(weights, k), -jnp.inf)
            pivot, shares = _shares(into, single_root, maximise)

            def reroute(m: Array, weights: Array) -> Array:
                return plus(at(weights, m), _through(weights, k, shares, m))

            weights = _update_rows(scores, remains & (pivot > -jnp.inf), reroute, weights)
            return weights, put(pivots, k, value=pivot)

        start = original, jnp.where(words == 0, -jnp.inf, jnp.float32(0))
        return cls(scores, single_root, original, *_each_word(scores, eliminate, start))

    @property
    def is_child(self) -> Bool[Array, " n"]:
        """The words that were left with no arc but the root's."""
        words = jnp.arange(self.scores.size)
        return (self.pivots == -jnp.inf) & (words > 0) & (words <= self.scores.length)

    @property
    def total(self) -> Float[Array, ""]:
        """The log-partition function or, with maxima, the best tree's score."""
        pivots = jnp.where(self.pivots > -jnp.inf, self.pivots, 0)
        total = jnp.where(self.is_child, self.weights[:, 0], pivots).sum()
        total = jnp.where(self.is_child.sum() <= self.single_root, total, -jnp.inf)
        return jnp.where(self.scores.has_nan_arc, jnp.nan, total)

    def marginals(self) -> Float[Array, "h m"]:
        """The probability of each arc, by undoing the eliminations."""
        scores, weights, words = self.scores, self.weights, jnp.arange(self.scores.size)

        def restore(k: Array, used: Array) -> Array:
            """`used` holds the probabilities of the arcs that are left once k is eliminated."""
            remains = _remaining(self.pivots, k)
            _, shares = _shares(jnp.where(remains, at(weights, k), -jnp.inf), self.single_root)

            def via_k(m: Array) -> Array:
                return at(used, m) * _ratio(_through(weights, k, shares, m), at(weights, m))

            out_of, into = _sum_both_ways(scores, remains, via_k)
            # Word k has one head, however many paths went through it.
            into += (1 - into.sum()) * jnp.where(words >= self.single_root, jnp.exp(shares), 0)
            used = lax.dynamic_update_slice(used, out_of[:, None], (0, k))
            return put(used, k, value=jnp.maximum(into, 0))

        def unless_kept(k: Array, used: Array) -> Array:
            return when(at(self.pivots, k) > -jnp.inf, partial(restore, k), used)

        used = _backwards(scores, unless_kept, jnp.float32(self.is_child[:, None] & (words == 0)))
        share = used * _ratio(self.original, weights)
        # Among tied, huge scores, rounding can give each rival the whole of an arc.
        share = (share / share.sum(1, keepdims=True)).T
        share = jnp.where(scores.is_arc & (self.total > -jnp.inf), share, 0)
        return jnp.where(jnp.isnan(self.total), jnp.nan, share)

    def samples(self, key: Array, count: int) -> Int[Array, "count n"]:
        """Trees drawn in proportion to their weights, each in O(n²) or a little more."""

        def draw(seeds: Array) -> Array:
            return self.tree(lambda step, option: gumbel(at(seeds, step), option))

        seeds = jax.random.bits(key, (count, self.scores.size), jnp.uint32)
        return method_for(self.scores).map(draw, seeds)

    def tree(self, noise: Noise = lambda step, option: 0.0) -> Int[Array, " n"]:
        """The best tree after maxima or, with Gumbel noise, a sample after sums.

        The words come back from last to first. Word k takes as its children those whose arcs were
        rerouted through it, and a head that is not below any of them.
        """
        scores, weights, words = self.scores, self.weights, jnp.arange(self.scores.size)
        shares = jnp.where(self.pivots > -jnp.inf, weights.T - self.pivots, -jnp.inf)

        def restore(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            heads, via = state  # via[m] is the word that m's arc was rerouted through, or 0
            is_child, is_k = via == k, words == k
            may_head = _remaining(self.pivots, k) & ~_below(heads, is_child)
            worth = jnp.where(may_head & (words >= self.single_root), at(weights, k), -jnp.inf)
            head = jnp.argmax(worth + noise(k, words))  # the root, if no other is left
            heads = jnp.where(is_k, head, jnp.where(is_child, k, heads))

            def route(m: Array, _: Array) -> Array:
                h = at(heads, m)
                paths = at(shares, h)
                paths = jnp.where(words < k, paths + at(weights, m), -jnp.inf)
                paths = jnp.where(words == 0, at(self.original, m, h), paths)
                return jnp.argmax(paths + noise(k, m * len(words) + words))

            def route_next(state: tuple[Array, Array]) -> tuple[Array, Array]:
                (via, is_new), m = state, state[1].argmax()
                return put(via, m, value=route(m, via)), put(is_new, m, value=False)

            if scores.vectorised:
                return heads, _update_rows(scores, is_child | is_k, route, via)
            return heads, lax.while_loop(lambda s: s[1].any(), route_next, (via, is_child | is_k))[
                0
            ]

        heads, _ = _backwards(scores, restore, (0 * words, 0 * words))
        is_word = (words > 0) & (words <= scores.length)
        return jnp.where(is_word & jnp.isfinite(self.total), heads, NO_HEAD)


def _remaining(pivots: Array, k: Array) -> Bool[Array, " n"]:
    """The positions that are still in the graph once word k has gone."""
    words = jnp.arange(len(pivots))
    return (words > k) | ((words < k) & (pivots == -jnp.inf))


def _shares(into: Array, single_root: bool, maximise: bool = False) -> tuple[Array, Array]:
    """The pivot of the arcs into a word, and each arc's share of it, as logarithms."""
    in_pivot = jnp.where(jnp.arange(len(into)) >= single_root, into, -jnp.inf)
    peak = lax.stop_gradient(in_pivot.max())
    rest = 0 if maximise else jnp.log(jnp.exp(in_pivot - peak).sum())
    return jnp.where(peak > -jnp.inf, peak + rest, -jnp.inf), into - peak - rest


def _through(weights: Array, k: Array, shares: Array, m: Array) -> Array:
    """The weight of the path h → k → m, for each h."""
    return jnp.where(jnp.arange(len(shares)) == m, -jnp.inf, shares + at(weights, m, k))


def _log_add(a: Array, b: Array) -> Array:
    return jnp.where(jnp.maximum(a, b) > -jnp.inf, jnp.logaddexp(a, b), -jnp.inf)  # no NaN slope


def _ratio(part: Array, whole: Array) -> Array:
    return jnp.where(part > -jnp.inf, jnp.exp(jnp.minimum(part - whole, 0)), 0)


def _below(heads: Array, is_marked: Array) -> Bool[Array, " n"]:
    """The marked words and their descendants. Each step looks twice as far up the tree."""

    def double(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        above, is_below = state
        return above[above], is_below | is_below[above]

    return lax.fori_loop(0, len(heads).bit_length(), double, (heads, is_marked))[1]


def _each_word(scores: Scores, step: Callable[[Array, T], T], state: T) -> T:
    return lax.fori_loop(1, _last(scores) + 1, step, state)


def _backwards(scores: Scores, step: Callable[[Array, T], T], state: T) -> T:
    last = _last(scores)
    return lax.fori_loop(0, last, lambda done, state: step(last - done, state), state)


def _last(scores: Scores) -> Index:
    return longest(scores.length) if scores.vectorised else scores.length


def _each_chosen(scores: Scores, chosen: Array, step: Callable[[Array, T], T], state: T) -> T:
    return _each_word(scores, lambda m, state: when(at(chosen, m), partial(step, m), state), state)


def _update_rows(
    scores: Scores, chosen: Array, row: Callable[[Array, Array], Array], table: Array
) -> Array:
    """`table[m] = row(m, table)` for each chosen word m."""
    if not scores.vectorised:
        return _each_chosen(scores, chosen, lambda m, t: put(t, m, value=row(m, t)), table)
    words = jnp.arange(scores.size)
    chosen &= (words > 0) & (words <= scores.length)
    return jnp.where(chosen, jax.vmap(row, (0, None))(words, table).T, table.T).T


def _sum_both_ways(
    scores: Scores, chosen: Array, row: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """The sums along and across a table that has `row(m)` for each chosen word m."""
    if scores.vectorised:
        table = _update_rows(scores, chosen, lambda m, _: row(m), jnp.zeros_like(scores.arc))
        return table.sum(1), table.sum(0)

    def add_row(m: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
        values = row(m)
        return put(sums[0], m, value=values.sum()), sums[1] + values

    return _each_chosen(scores, chosen, add_row, (jnp.zeros(scores.size),) * 2)
