"""The maximum spanning tree in O(n²) (Chu and Liu 1965; Edmonds 1967; Tarjan 1977)."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.decoders.base import NO_HEAD, Decoder, Scores
from arclab.loops import Index, arg_max, at, one_kernel, put, when


class Graph(NamedTuple):
    """Nodes up to the sentence's length are words. Each later node is a contracted cycle."""

    count: Int[Array, ""]
    gain: Float[Array, "nodes n"]  # [v, h]: what the best arc from word h into node v is worth
    entry: Int[Array, "nodes n"]  # [v, h]: the word inside v at which that arc ends
    head: Int[Array, " nodes"]  # the word from which each node has chosen to be entered
    cycle: Int[Array, " nodes"]  # the node into which each was contracted, or 0
    outermost: Int[Array, " n"]  # the largest node around each word


@dataclass(frozen=True)
class Mst(Decoder):
    """Each node picks its best incoming arc. A cycle becomes one node, which picks again.

    For one root, a node turns to the root only when no word is left outside it. That is the
    effect of an infinite penalty on the root's arcs, without the rounding of a large one.
    """

    name = "mst"
    projective = False

    def best(self, scores: Scores) -> Int[Array, " n"]:
        size, length = len(scores.arc), scores.length
        words = jnp.arange(size)
        graph = Graph(
            count=length + 1,
            gain=jnp.pad(scores.arc.T, ((0, size), (0, 0))),
            entry=lax.broadcasted_iota(int, (2 * size, size), 0),
            head=jnp.zeros(2 * size, int),
            cycle=jnp.zeros(2 * size, int),
            outermost=words,
        )

        def visit(state: tuple[Array, Graph]) -> tuple[Array, Graph]:
            node, graph = state
            graph = self._choose_head(graph, node, length)
            return node + 1, when(_closes_cycle(graph, node), lambda g: _contract(g, node), graph)

        _, graph = lax.while_loop(lambda s: s[0] < s[1].count, visit, (jnp.int32(1), graph))
        heads = _expand(graph, size)
        masked = lambda m: (at(scores.arc, at(heads, m), m) == -jnp.inf).astype(float)  # noqa: E731
        return jnp.where(arg_max(masked, 1, length + 1)[1] > 0, NO_HEAD, heads)

    def _choose_head(self, graph: Graph, node: Array, length: Index) -> Graph:
        def gain(h: Array) -> Array:
            # A masked arc still beats one that starts inside the node.
            value = jnp.maximum(at(graph.gain, node, h), jnp.finfo(jnp.float32).min)
            return jnp.where(at(graph.outermost, h) == node, -jnp.inf, value)

        head, value = arg_max(gain, int(self.single_root), length + 1)
        return graph._replace(
            head=put(graph.head, node, value=jnp.where(value > -jnp.inf, head, 0))
        )


def _source(graph: Graph, node: Array) -> Array:
    return at(graph.outermost, at(graph.head, node))


def _closes_cycle(graph: Graph, node: Array) -> Array:
    """Follow the chosen arcs backwards. Nodes choose in order, so the later ones have none yet."""
    end = lax.while_loop(
        lambda v: (v > 0) & (v < node), lambda v: _source(graph, v), _source(graph, node)
    )
    return end == node


def _contract(graph: Graph, node: Array) -> Graph:
    new = graph.count
    size = len(graph.outermost)

    def absorb(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        v, cycle, gain, entry = state
        # Entering the cycle at v gives up the arc that v has chosen.
        offer, chosen = at(graph.gain, v), at(graph.gain, v, at(graph.head, v))
        offer = jnp.where(offer == chosen, 0, offer - chosen)  # both may be masked
        entry = jnp.where(offer >= gain, at(graph.entry, v), entry)
        return _source(graph, v), put(cycle, v, value=new), jnp.maximum(gain, offer), entry

    start = (node, graph.cycle, jnp.full(size, -jnp.inf), jnp.zeros(size, int))
    _, cycle, gain, entry = lax.while_loop(lambda s: at(s[1], s[0]) == 0, absorb, start)
    return Graph(
        count=new + 1,
        gain=put(graph.gain, new, value=gain),
        entry=put(graph.entry, new, value=entry),
        head=graph.head,
        cycle=cycle,
        outermost=jnp.where(cycle[graph.outermost] == new, new, graph.outermost),
    )


def _expand(graph: Graph, size: int) -> Int[Array, " n"]:
    """Outer nodes first: a node's arc overrules that of each smaller node that it enters."""

    def keep_arc(node: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        heads, overruled = state
        head = at(graph.head, node)
        word = at(graph.entry, node, head)
        _, overruled = lax.while_loop(
            lambda s: s[0] != node,
            lambda s: (at(graph.cycle, s[0]), put(s[1], s[0], value=True)),
            (word, overruled),
        )
        return put(heads, word, value=head), overruled

    def visit(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        node = graph.count - step
        return when(~at(state[1], node), lambda state: keep_arc(node, state), state)

    start = (jnp.full(size, NO_HEAD), jnp.zeros(2 * size, bool))
    return lax.fori_loop(1, graph.count, visit, start)[0]
