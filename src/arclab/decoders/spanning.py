"""First-order decoding over all trees, crossing arcs included."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import T, arg_max, at, put, total
from arclab.decoders import chu_liu_edmonds, laplacian
from arclab.decoders.base import NO_HEAD, ExactDecoder, Marginals, Scores
from arclab.decoders.matrix_tree import Elimination
from arclab.decoders.parts import Parts


class Classes(NamedTuple):
    """All trees, split into classes. The best tree of each is known; the second best is next."""

    allowed: Bool[Array, "k n n"]
    trees: Int[Array, "k n"]
    totals: Float[Array, " k"]
    next_total: Float[Array, " k"]
    changed: Int[Array, " k"]  # a word whose head differs in the second best


@dataclass(frozen=True)
class Mst(ExactDecoder):
    """The maximum spanning tree decoder (McDonald et al. 2005): arcs only, which may cross."""

    name = "mst"
    projective = False
    obeys_any_mask = True
    vectorises = True

    def best(self, scores: Scores) -> Int[Array, " n"]:
        if scores.vectorised:
            return Elimination.of(scores, self.single_root, maximise=True).tree()
        graph = chu_liu_edmonds.contract(scores.arc, scores.length, self.single_root)
        heads, _ = chu_liu_edmonds.expand(graph)
        exists = self._is_allowed(scores.arc, heads, scores.length) & ~graph.has_nan(scores.length)
        return jnp.where(exists, heads, NO_HEAD)

    def k_best(self, scores: Scores, k: int) -> tuple[Int[Array, "k n"], Float[Array, " k"]]:
        """Split the class that holds the next tree, on an arc (Camerini et al. 1980)."""
        size, words = scores.size, jnp.arange(scores.size)

        def solve(classes: Classes, c: Array, is_new: Array) -> Classes:
            arc = jnp.where(at(classes.allowed, c), scores.arc, -jnp.inf)
            heads, score, word, loss = self._two_best(replace(scores, arc=arc))
            exists = score > -jnp.inf
            tree = jnp.where(is_new, jnp.where(exists, heads, NO_HEAD), at(classes.trees, c))
            # With ties, an old class may yield another best tree: then that is its next.
            tied_word = jnp.max(jnp.where(heads != tree, words, 0))
            next_total = jnp.where(exists & (tied_word == 0), score - loss, score)
            return classes._replace(
                trees=put(classes.trees, c, value=tree),
                totals=put(classes.totals, c, value=score),
                next_total=put(classes.next_total, c, value=next_total),
                changed=put(classes.changed, c, value=jnp.where(tied_word, tied_word, word)),
            )

        def next_tree(new: Array, classes: Classes) -> Classes:
            """The old class keeps the trees with its arc into m; the new one gets the others."""
            old, best = arg_max(partial(at, classes.next_total), 0, new)
            m, allowed = at(classes.changed, old), at(classes.allowed, old)
            into_m = (words == m) & (new > 0)  # the first class is all trees
            is_arc = words[:, None] == at(classes.trees, old, m)
            masks = put(classes.allowed, old, value=allowed & ~(into_m & ~is_arc))
            classes = classes._replace(allowed=put(masks, new, value=allowed & ~(into_m & is_arc)))

            def solve_new_then_old(i: Array, classes: Classes) -> Classes:
                return solve(classes, jnp.where(i == 0, new, old), is_new=i == 0)

            count = jnp.where(new == 0, 1, jnp.where(best > -jnp.inf, 2, 0))
            return lax.fori_loop(0, count, solve_new_then_old, classes)

        none, no_trees = jnp.full(k, -jnp.inf), jnp.full((k, size), NO_HEAD)
        start = Classes(jnp.ones((k, size, size), bool), no_trees, none, none, jnp.zeros(k, int))
        classes = lax.fori_loop(0, k, next_tree, start)
        is_nan = scores.has_nan_arc
        return jnp.where(is_nan, NO_HEAD, classes.trees), jnp.where(is_nan, jnp.nan, classes.totals)

    def sample(self, scores: Scores, key: Array, count: int) -> Int[Array, "count n"]:
        return Elimination.of(scores, self.single_root).samples(key, count)

    def part_marginals(
        self, scores: Scores, kinds: Collection[str]
    ) -> tuple[Marginals, Float[Array, ""]]:
        eliminated = Elimination.of(scores, self.single_root)
        return {kind: eliminated.marginals() for kind in kinds}, eliminated.total

    def shortcut(self, batch: Scores) -> tuple[Marginals, Array, Bool[Array, " batch"]]:
        table, log_partition, is_accurate = laplacian.marginals(batch, self.single_root)
        return {"arc": table}, log_partition, is_accurate

    def expect(
        self, scores: Scores, visit: Callable[[T, Parts, Array], T], state: T
    ) -> tuple[Float[Array, ""], T]:
        table, log_partition = self.marginals(scores)
        if scores.vectorised:
            arcs = tuple(jnp.indices(table.shape).reshape(2, -1))
            return log_partition, visit(state, {"arc": arcs}, table.ravel())

        def visit_arcs(h: Array, state: T) -> T:
            return lax.fori_loop(
                1, scores.length + 1, lambda m, s: visit(s, {"arc": (h, m)}, at(table, h, m)), state
            )

        return log_partition, lax.fori_loop(0, scores.length + 1, visit_arcs, state)

    def _two_best(self, scores: Scores) -> tuple[Array, Array, Array, Array]:
        """The best tree, its score, a word whose head differs in the next, and what that loses."""
        arc, length, words = scores.arc, scores.length, jnp.arange(scores.size)
        if scores.vectorised:
            eliminated = Elimination.of(scores, self.single_root, maximise=True)
            heads, score = eliminated.tree(), eliminated.total

            def without_arc_into(m: Array) -> Array:
                rest = replace(scores, arc=put(arc, at(heads, m), m, value=-jnp.inf))
                return Elimination.of(rest, self.single_root, maximise=True).total

            rivals = jnp.where(heads == NO_HEAD, -jnp.inf, jax.vmap(without_arc_into)(words))
            return heads, score, rivals.argmax(), score - rivals.max()
        graph = chu_liu_edmonds.contract(arc, length, self.single_root)
        heads, overruled = chu_liu_edmonds.expand(graph)
        word, loss = chu_liu_edmonds.weakest_arc(graph, heads, overruled, length, self.single_root)
        score = total(lambda m: at(arc, at(heads, m), m), 1, length + 1)
        return heads, jnp.where(self._is_allowed(arc, heads, length), score, -jnp.inf), word, loss

    def _is_allowed(self, arc: Array, heads: Array, length: Array) -> Bool[Array, ""]:
        """A mask can force a masked arc or a second root on the search."""
        masked = total(lambda m: at(arc, at(heads, m), m) == -jnp.inf, 1, length + 1)
        roots = total(lambda m: at(heads, m) == 0, 1, length + 1)
        return (masked == 0) & ((roots <= 1) | (not self.single_root))
