"""The maximum spanning tree in O(n²) (Chu and Liu 1965; Edmonds 1967; Tarjan 1977).

Each node picks its best incoming arc. A cycle becomes one node, which picks again. For one root,
a node turns to the root only when it has no other arc left. That is the effect of an infinite
penalty on the root's arcs, without the rounding of a large one.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import Index, arg_max, at, maximum, put, total, when
from arclab.decoders.base import NO_HEAD, nan_as_infinity


class Arcs(NamedTuple):
    """The arcs into a node, by the word that they come from."""

    gain: Float[Array, "*nodes n"]  # what the best one is worth
    entry: Int[Array, "*nodes n"]  # the word inside the node at which it ends
    runner_up: Float[Array, "*nodes n"]  # what the second best is worth


class Graph(NamedTuple):
    """Nodes up to the sentence's length are words. Each later node is a contracted cycle."""

    nodes: Int[Array, ""]
    arcs: Arcs
    head: Int[Array, " nodes"]  # the word from which each node has chosen to be entered
    cycle: Int[Array, " nodes"]  # the node into which each was contracted, or 0
    outermost: Int[Array, " n"]  # the largest node around each word

    def source(self, node: Array) -> Array:
        """The node from which this one has chosen to be entered."""
        return at(self.outermost, at(self.head, node))

    def chosen(self, field: Array, node: Array) -> Array:
        """What a field of `Arcs` holds for the arc that a node has chosen."""
        return at(field, node, at(self.head, node))

    def has_nan(self, length: Index) -> Bool[Array, ""]:
        """Whether an arc scored NaN. Read as infinity, it was chosen, unless it is the root's."""

        def is_number(m: Array) -> Array:
            return (self.chosen(self.arcs.gain, m) < jnp.inf) & (at(self.arcs.gain, m, 0) < jnp.inf)

        return total(is_number, 1, length + 1) < length


def contract(arc: Float[Array, "n n"], length: Index, single_root: bool) -> Graph:
    """The graph once every node has chosen an arc, and every cycle has been contracted."""
    size = len(arc)
    arcs = Arcs(
        gain=jnp.pad(arc.T, ((0, size), (0, 0))),
        entry=lax.broadcasted_iota(int, (2 * size, size), 0),
        runner_up=jnp.full((2 * size, size), -jnp.inf),
    )
    unset = jnp.zeros(2 * size, int)

    def visit(state: tuple[Array, Graph]) -> tuple[Array, Graph]:
        node, graph = state

        def gain(h: Array) -> Array:
            worth = nan_as_infinity(at(graph.arcs.gain, node, h))
            return jnp.where(at(graph.outermost, h) == node, -jnp.inf, worth)

        head, best = arg_max(gain, int(single_root), length + 1)
        graph = graph._replace(
            head=put(graph.head, node, value=jnp.where(best > -jnp.inf, head, 0))
        )
        return node + 1, when(_closes_cycle(graph, node), lambda g: _merge_cycle(g, node), graph)

    start = (jnp.int32(1), Graph(jnp.int32(length + 1), arcs, unset, unset, jnp.arange(size)))
    return lax.while_loop(lambda state: state[0] < state[1].nodes, visit, start)[1]


def _closes_cycle(graph: Graph, node: Array) -> Array:
    """Follow the chosen arcs backwards. Nodes choose in order, so the later ones have none yet."""
    return lax.while_loop(lambda v: (v > 0) & (v < node), graph.source, graph.source(node)) == node


def _merge_cycle(graph: Graph, node: Array) -> Graph:
    new, size = graph.nodes, len(graph.outermost)

    def absorb(state: tuple[Array, Array, Arcs]) -> tuple[Array, Array, Arcs]:
        v, cycle, merged = state
        # Entering the cycle at v gives up the arc that v has chosen.
        given_up = graph.chosen(graph.arcs.gain, v)
        gain, runner_up = at(graph.arcs.gain, v) - given_up, at(graph.arcs.runner_up, v) - given_up
        wins = ~(gain < merged.gain)  # even NaN must leave an entry, or `expand` would not end
        merged = Arcs(
            jnp.where(wins, gain, merged.gain),
            jnp.where(wins, at(graph.arcs.entry, v), merged.entry),
            jnp.where(
                wins, jnp.maximum(runner_up, merged.gain), jnp.maximum(gain, merged.runner_up)
            ),
        )
        return graph.source(v), put(cycle, v, value=new), merged

    none = Arcs(jnp.full(size, -jnp.inf), jnp.zeros(size, int), jnp.full(size, -jnp.inf))
    start = (node, graph.cycle, none)
    _, cycle, merged = lax.while_loop(lambda state: at(state[1], state[0]) == 0, absorb, start)
    arcs = Arcs(*(put(rows, new, value=row) for rows, row in zip(graph.arcs, merged, strict=True)))
    outermost = jnp.where(cycle[graph.outermost] == new, new, graph.outermost)
    return Graph(new + 1, arcs, graph.head, cycle, outermost)


def expand(graph: Graph) -> tuple[Int[Array, " n"], Bool[Array, " nodes"]]:
    """The heads, and the nodes whose arcs were overruled by that of a cycle around them."""

    def keep_arc(node: Array, heads: Array, overruled: Array) -> tuple[Array, Array]:
        word = graph.chosen(graph.arcs.entry, node)
        _, overruled = lax.while_loop(
            lambda state: state[0] != node,
            lambda state: (at(graph.cycle, state[0]), put(state[1], state[0], value=True)),
            (word, overruled),
        )
        return put(heads, word, value=at(graph.head, node)), overruled

    def visit(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        node = graph.nodes - step  # outer nodes first
        return when(~at(state[1], node), lambda state: keep_arc(node, *state), state)

    start = (jnp.full(len(graph.outermost), NO_HEAD), jnp.zeros(len(graph.head), bool))
    return lax.fori_loop(1, graph.nodes, visit, start)


def weakest_arc(
    graph: Graph,
    heads: Int[Array, " n"],
    overruled: Bool[Array, " nodes"],
    length: Index,
    single_root: bool,
) -> tuple[Array, Array]:
    """A word whose head differs in the second-best tree, and the score that this loses.

    It is the node that loses least by taking another arc, from no word below it (Camerini et al.
    1980).
    """

    def mark_ancestors(word: Array, below: Array) -> Array:
        return lax.while_loop(
            lambda state: state[0] > 0,
            lambda state: (at(heads, state[0]), put(state[1], state[0], word, value=True)),
            (word, below),
        )[1]

    below = lax.fori_loop(1, length + 1, mark_ancestors, jnp.zeros((len(heads), len(heads)), bool))

    def change(node: Array) -> Array:
        head, word = at(graph.head, node), graph.chosen(graph.arcs.entry, node)

        def gain(h: Array) -> Array:
            best = jnp.where(
                h == head, at(graph.arcs.runner_up, node, h), at(graph.arcs.gain, node, h)
            )
            adds_root = single_root & (h == 0) & (head != 0)
            return jnp.where(at(below, word, h) | adds_root, -jnp.inf, best)

        other = maximum(gain, 0, jnp.where(at(overruled, node), 0, length + 1))
        return other - graph.chosen(graph.arcs.gain, node)

    node, best = arg_max(change, 1, graph.nodes)
    return graph.chosen(graph.arcs.entry, node), -best
