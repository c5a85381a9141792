"""An upper bound on a set of trees, by dual decomposition (Koo et al. 2010).

An arc (h, m) is decided three times: by a spanning tree, by the automaton of h, which picks m as a
child, and by that of m, which picks h as its head. Each gets a share of the arc's score. Whatever
the shares, the best scores of the three add up to a bound on every tree, and subgradient steps
move the shares so as to lower it. Once all agree, their tree meets the bound.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import T, add, at, maximum, put, tabulate, total, when
from arclab.decoders.base import NO_HEAD, Scores
from arclab.decoders.head_automata import Automata, ByArc, Choices
from arclab.decoders.spanning import Mst

STRIDE = 1.5  # Polyak's step converges for any multiple between 0 and 2
ROUNDING = 1e-6  # a gap this small, beside the terms of a score, is no gap in 32 bits


class Branch(NamedTuple):
    """The trees that use only some of the arcs, and what is known of them."""

    allowed: Bool[Array, "*branches n heads"]
    as_child: Float[Array, "*branches n heads"]  # the automata's shares; the tree has the rest
    as_head: Float[Array, "*branches n heads"]
    bound: Float[Array, "*branches"]


class Progress(NamedTuple):
    """What the search has found so far, and at what cost."""

    heads: Int[Array, " n"]  # the best tree seen in any branch
    score: Float[Array, ""]
    to_beat: Float[Array, ""]  # its score, and the rounding of that
    iterations: Int[Array, ""]

    def after(self, tree: Int[Array, " n"], score: Array, size: Array) -> "Progress":
        """The progress after an iteration that gave this tree, score and size of terms."""
        is_better = score > self.score
        return Progress(
            jnp.where(is_better, tree, self.heads),
            jnp.where(is_better, score, self.score),
            jnp.fmax(self.to_beat, score + ROUNDING * size),
            self.iterations + 1,
        )


class _State(NamedTuple):
    branch: Branch
    progress: Progress
    arc: Float[Array, "n n"]  # the spanning tree's shares
    choices: Choices
    is_stale: Bool[Array, " n"]  # the automata whose shares have moved since they chose
    disputes: ByArc


class Relaxation:
    """The Lagrangian relaxation of one sentence: a spanning tree and the head automata."""

    def __init__(self, scores: Scores, single_root: bool) -> None:
        self.scores, self.spanning = scores, Mst(single_root)
        self.automata = Automata(scores, single_root)
        self.heads = self.automata.heads

    def start(self) -> tuple[Branch, Progress]:
        """All trees, with equal shares. Only the differences between a word's arcs count."""
        arc, heads, length = self.scores.arc, self.heads, self.scores.length

        def best_arc(m: Array) -> Array:
            return maximum(lambda k: at(arc, heads.head(m, k), m), 0, heads.count(m))

        def share(h: Array, m: Array, k: Array, shares: ByArc) -> ByArc:
            return put(shares, m, k, value=(at(arc, h, m) - at(best, m)) / 3)

        best = tabulate(best_arc, length + 1, len(arc))
        shares = self._each_arc(share, jnp.zeros(self.automata.shape))
        none = jnp.float32(-jnp.inf)
        return (
            Branch(jnp.ones(shares.shape, bool), shares, shares, -none),
            Progress(jnp.full(len(arc), NO_HEAD), none, none, jnp.int32(0)),
        )

    def tighten(
        self, branch: Branch, progress: Progress, until: Array
    ) -> tuple[Branch, Progress, ByArc]:
        """Iterate while the branch may hold a better tree. Also count the disputes on each arc."""

        def is_open(state: _State) -> Array:
            progress = state.progress
            return (state.branch.bound > progress.to_beat) & (progress.iterations < until)

        size, shape = self.scores.size, self.automata.shape
        choices = Choices(jnp.zeros(size), jnp.zeros(size, int), jnp.zeros(shape, bool))
        stale = jnp.ones(size, bool)
        start = _State(branch, progress, self.scores.arc, choices, stale, jnp.zeros(shape))
        state = lax.while_loop(is_open, self._iterate, start)
        return state.branch, state.progress, state.disputes

    def _each_arc(self, visit: Callable[[Array, Array, Array, T], T], state: T) -> T:
        """`visit(h, m, k, state)` for each possible arc, where h is head number k of m."""

        def arcs_into(m: Array, state: T) -> T:
            def arc(k: Array, state: T) -> T:
                return visit(self.heads.head(m, k), m, k, state)

            return lax.fori_loop(0, self.heads.count(m), arc, state)

        return lax.fori_loop(1, self.scores.length + 1, arcs_into, state)

    def _iterate(self, state: _State) -> _State:
        branch, words = state.branch, self.scores.length + 1
        arc, choices = self._tree_shares(branch, state.arc), self._choose(state)
        tree = self.spanning.best(Scores(self.scores.length, arc))
        exists = at(tree, 1) != NO_HEAD
        dual = total(lambda m: at(arc, at(tree, m), m), 1, words)
        dual += total(lambda h: at(choices.value, h), 0, words)
        score, size = self.automata.score(tree)
        # The automata read NaN as infinity, so they pick it.
        score = jnp.where(dual == jnp.inf, dual, score)
        progress = state.progress.after(tree, jnp.where(exists, score, -jnp.inf), size)

        # The subgradient: 1 for an arc that only an automaton picks, -1 if only the tree does.
        numbers = jnp.arange(self.automata.shape[1])
        in_tree = jnp.float32(self.heads.members[:, : len(numbers)] == tree[:, None])
        child_slope = choices.is_child - in_tree
        head_slope = put((numbers == choices.head[:, None]) - in_tree, 0, value=0.0 * numbers)
        norm, is_stale = self._disagreements(child_slope, head_slope)
        # Polyak's step would just close the gap if the dual were linear, so no scale is assumed.
        gap = jnp.where(progress.score > -jnp.inf, dual - progress.score, abs(dual) / words)
        step = STRIDE * gap / jnp.maximum(norm, 1)
        dual = jnp.where(exists, jnp.where(norm == 0, score, dual), -jnp.inf)
        branch = Branch(
            branch.allowed,
            branch.as_child - step * child_slope,
            branch.as_head - step * head_slope,
            jnp.fmin(branch.bound, dual),
        )
        disputes = state.disputes + abs(child_slope) + abs(head_slope)
        return _State(branch, progress, arc, choices, is_stale, disputes)

    def _tree_shares(self, branch: Branch, arc: Float[Array, "n n"]) -> Float[Array, "n n"]:
        given = jnp.where(branch.allowed, branch.as_child + branch.as_head, jnp.inf)

        def keep_rest(h: Array, m: Array, k: Array, arc: Array) -> Array:
            return put(arc, h, m, value=at(self.scores.arc, h, m) - at(given, m, k))

        return self._each_arc(keep_rest, arc)

    def _choose(self, state: _State) -> Choices:
        allowed, *shares, _ = state.branch
        as_child, as_head = (jnp.where(allowed, share, -jnp.inf) for share in shares)

        def refresh(h: Array, choices: Choices) -> Choices:
            choose = self.automata.choose
            return when(at(state.is_stale, h), lambda c: choose(h, as_child, as_head, c), choices)

        return lax.fori_loop(0, self.scores.length + 1, refresh, state.choices)

    def _disagreements(self, child_slope: ByArc, head_slope: ByArc) -> tuple[Array, Array]:
        """How many there are, which is the subgradient's squared norm, and who has some."""

        def count(h: Array, m: Array, k: Array, counts: tuple[Array, Array]) -> tuple[Array, Array]:
            on_children, on_head = counts
            return (
                add(on_children, h, value=abs(at(child_slope, m, k))),
                add(on_head, m, value=abs(at(head_slope, m, k))),
            )

        counts = jnp.add(*self._each_arc(count, (jnp.zeros(self.scores.size),) * 2))
        return total(lambda h: at(counts, h), 0, self.scores.length + 1), counts > 0
