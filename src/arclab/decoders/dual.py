"""Higher-order scores over all trees: dual decomposition, inside branch and bound."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import arg_max, at, put
from arclab._support.settings import Range
from arclab.decoders.base import NO_HEAD, Decoder, Scores
from arclab.decoders.head_automata import ByArc
from arclab.decoders.hill_climbing import Mst2
from arclab.decoders.relaxation import Branch, Progress, Relaxation
from arclab.errors import ArclabError

ROUND = 30  # iterations on a branch before it is split


class Solution(NamedTuple):
    """The tree that dual decomposition found, and how far from the best it can be."""

    heads: Int[Array, "*batch n"]
    score: Float[Array, "*batch"]
    bound: Float[Array, "*batch"]  # no tree scores more
    certified: Bool[Array, "*batch"]  # the score meets the bound, so the tree is the best
    iterations: Int[Array, "*batch"]


@dataclass(frozen=True)
class Dual2(Decoder):
    """Dual decomposition for siblings and grandparents, crossing arcs allowed (Koo et al. 2010).

    The problem is NP-hard, and the bound of `Relaxation` need not come down to any tree. So the
    branch with the highest bound gets a round of iterations and, if it stays open, is split in two
    on its most disputed arc.

    Args:
        iterations: The most for one sentence. Then the best tree so far must do.
    """

    iterations: Annotated[int, Range(1, 10_000)] = 500

    name = "dual2"
    parts: ClassVar[tuple[str, ...]] = ("arc", "sibling", "stop", "grandparent")
    projective = False
    obeys_any_mask = True

    def best(self, scores: Scores) -> Int[Array, " n"]:
        return self.solve(scores).heads

    def solve(self, scores: Scores) -> Solution:
        """The best tree found, with a bound on all trees."""
        relaxation, most = Relaxation(scores, self.single_root), self.iterations // ROUND + 2

        def highest(branches: Branch, count: Array) -> tuple[Array, Array]:
            return arg_max(partial(at, branches.bound), 0, count)

        def is_open(state: tuple[Branch, Array, Progress]) -> Array:
            branches, count, progress = state
            is_unfinished = highest(branches, count)[1] > progress.to_beat
            return is_unfinished & (progress.iterations < self.iterations)

        def explore(state: tuple[Branch, Array, Progress]) -> tuple[Branch, Array, Progress]:
            branches, count, progress = state
            b, _ = highest(branches, count)
            until = jnp.minimum(progress.iterations + ROUND, self.iterations)
            branch = Branch(*(at(field, b) for field in branches))
            branch, progress, disputes = relaxation.tighten(branch, progress, until)

            def store(half: Array, branches: Branch) -> Branch:
                new = branch._replace(allowed=branch.allowed & ~at(banned, half))
                slot = jnp.where(half == 0, b, count)
                return jax.tree.map(lambda rows, row: put(rows, slot, value=row), branches, new)

            banned = _split(relaxation, disputes)
            halves = 1 + (branch.bound > progress.to_beat)
            return lax.fori_loop(0, halves, store, branches), count + halves - 1, progress

        everything, progress = relaxation.start()
        branches = jax.tree.map(lambda field: lax.broadcast(field, (most,)), everything)
        start = (branches, jnp.int32(1), progress)
        branches, count, progress = lax.while_loop(is_open, explore, start)
        bound = jnp.maximum(highest(branches, count)[1], progress.score)
        certified = (bound <= progress.to_beat) & (progress.score > -jnp.inf)
        is_nan = scores.has_nan_arc | (progress.score == jnp.inf)
        score, bound = (jnp.where(is_nan, jnp.nan, value) for value in (progress.score, bound))
        heads = jnp.where(is_nan, NO_HEAD, progress.heads)
        return Solution(heads, score, bound, certified & ~is_nan, progress.iterations)

    def for_size(self, size: int, pruned: bool) -> Decoder:
        return self if size <= (504 if pruned else 56) else Mst2(self.single_root)


@dataclass(frozen=True)
class Dual3(Dual2):
    """Dual decomposition whose automata also score grand-siblings."""

    name = "dual3"
    parts = (*Dual2.parts, "grandsibling")

    def for_size(self, size: int, pruned: bool) -> Decoder:
        if size <= (168 if pruned else 56):
            return self
        return Dual2(self.single_root, self.iterations).for_size(size, pruned)


def certifying(decoder: Decoder) -> Dual2:
    """The decoder, if it gives certificates."""
    if not isinstance(decoder, Dual2):
        raise ArclabError(f"{decoder.name} gives no certificates; only dual2 and dual3 do")
    return decoder


def _split(relaxation: Relaxation, disputes: ByArc) -> Bool[Array, "2 n heads"]:
    """The arcs to ban in each half: the rivals of the most disputed arc, or else that arc."""

    def most_disputed(m: Array) -> tuple[Array, Array]:
        return arg_max(partial(at, disputes, m), 0, relaxation.heads.count(m))

    m, _ = arg_max(lambda m: most_disputed(m)[1], 1, relaxation.scores.length + 1)
    words, numbers = jnp.indices(disputes.shape)
    is_arc = numbers == most_disputed(m)[0]
    return (words == m) & jnp.stack([~is_arc, is_arc])
