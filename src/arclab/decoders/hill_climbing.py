"""Sibling scores over all trees, by hill climbing (McDonald and Pereira 2006)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Int

from arclab._support.loops import arg_max, at, put, when
from arclab.decoders import candidates
from arclab.decoders.base import NO_HEAD, Decoder, Scores
from arclab.decoders.inference import derivations
from arclab.decoders.siblings import Eisner2
from arclab.decoders.spanning import Mst

MAX_SWEEPS = 100  # a few are the rule; the limit only keeps rounding from going in circles
Heads = Int[Array, " n"]


@dataclass(frozen=True)
class Mst2(Decoder):
    """The approximate non-projective decoder with siblings.

    From the best projective tree, each word in turn takes its best head, until none moves.
    """

    name = "mst2"
    parts = Eisner2.parts
    projective = False
    obeys_any_mask = True

    def best(self, scores: Scores) -> Heads:
        projective = Eisner2(self.single_root).viterbi(scores)
        heads = derivations.best(projective)
        # A mask may leave only trees with crossing arcs.
        heads = when(at(heads, 1) == NO_HEAD, lambda _: Mst(self.single_root).best(scores), heads)
        possible = candidates.Heads(scores)

        def sweep(state: tuple[Heads, Array, Array]) -> tuple[Heads, Array, Array]:
            def move(m: Array, state: tuple[Heads, Array]) -> tuple[Heads, Array]:
                heads, moved = state
                h = self._best_head(scores, possible, heads, m)
                return put(heads, m, value=h), moved | (h != at(heads, m))

            heads, _, sweeps = state
            heads, moved = lax.fori_loop(1, scores.length + 1, move, (heads, jnp.bool_(False)))
            return heads, moved, sweeps + 1

        start = (heads, at(heads, 1) != NO_HEAD, jnp.int32(0))
        heads = lax.while_loop(lambda s: s[1] & (s[2] < MAX_SWEEPS), sweep, start)[0]
        # The search reads NaN as infinity, so it climbs to any that it meets.
        is_sound = (projective.total < jnp.inf) & (scores.of_tree(heads) < jnp.inf)
        return jnp.where(is_sound, heads, NO_HEAD)

    def _best_head(
        self, scores: Scores, possible: candidates.Heads, heads: Heads, m: Array
    ) -> Array:
        def worth(k: Array) -> Array:
            h = possible.head(m, k)
            top = lax.while_loop(lambda v: (v != 0) & (v != m), lambda v: at(heads, v), h)
            breaks_tree = (top == m) | (self.single_root & (h == 0))
            return jnp.where(breaks_tree, -jnp.inf, _gain(scores, heads, h, m))

        k, best = arg_max(worth, 0, possible.count(m))
        present = at(heads, m)
        return jnp.where(best > _gain(scores, heads, present, m), possible.head(m, k), present)


def _gain(scores: Scores, heads: Heads, h: Array, m: Array) -> Array:
    """What the tree gains when m joins the other children of h, between its siblings s and t."""
    side, outwards = jnp.int32(m > h), jnp.sign(m - h)
    edge = side * (scores.length + 1)

    def next_child(step: Array, end: Array) -> Array:
        return lax.while_loop(
            lambda v: (v != end) & (at(heads, v) != h), lambda v: v + step, m + step
        )

    s, t = next_child(-outwards, h), next_child(outwards, edge)

    def then_t(child: Array) -> Array:
        stop, sibling = {"stop": (h, child, side)}, {"sibling": (h, child, t)}
        return jnp.where(t == edge, scores.of(stop), scores.of(sibling))

    return scores.of({"arc": (h, m), "sibling": (h, s, m)}) + then_t(m) - then_t(s)
