"""Approximate projective decoding with any features of a partial tree (Zhang and McDonald 2012)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import Index, arg_max, at, put
from arclab._support.settings import Range
from arclab.decoders import candidates
from arclab.decoders.base import NO_HEAD, Decoder, Scores
from arclab.decoders.grammar import NOTHING, Grammar, Way, Ways, item_kinds
from arclab.decoders.inference.orders import bottom_up
from arclab.decoders.parts import LEFT, RIGHT
from arclab.decoders.siblings import Eisner2


class Entry(NamedTuple):
    """A partial tree. Through `inner` it knows all the children that its head has on this side."""

    first: Array  # the two entries that it joins
    second: Array
    head: Array
    last: Array  # the outermost child, or 0
    inner: Array  # the entry from before that child was attached


class Chart(NamedTuple):
    """Each item has a beam of entries, best first. Entry `item * beam + rank` is one of them."""

    score: Float[Array, " entries"]
    links: Int[Array, "entries 5"]

    def entry(self, number: Index) -> Entry:
        """The partial tree with this number."""
        return Entry(*(at(self.links, number, field) for field in range(len(Entry._fields))))


@dataclass(frozen=True)
class Cube(Decoder):
    """Eisner's first-order chart with a beam for each item, filled by cube pruning.

    The higher-order parts are scored only for the partial trees that the search proposes.

    Args:
        beam: The number of partial trees that each item keeps.
    """

    beam: Annotated[int, Range(1, 64)] = 4

    name = "cube"
    parts = ("arc", "sibling", "stop", "grandparent", "grandsibling", "trisibling")

    def for_size(self, size: int, pruned: bool) -> Decoder:
        return self if size <= 504 else Eisner2(self.single_root)

    def best(self, scores: Scores) -> Int[Array, " n"]:
        grammar = self._grammar(scores)
        entries = grammar.size * self.beam
        links = jnp.zeros((entries, len(Entry._fields)), int)
        empty = Chart(put(jnp.full(entries, -jnp.inf), NOTHING, value=0), links)
        chart = bottom_up(grammar, scores.length, partial(self._fill_beam, scores), empty)

        def whole(entry: Array) -> Array:
            return at(chart.score, entry) + _close(scores, chart, entry, 0, 0, RIGHT)

        top, score = arg_max(whole, grammar.goal * self.beam, (grammar.goal + 1) * self.beam)
        return jnp.where(jnp.isfinite(score), _heads(chart, top, scores.size), NO_HEAD)

    def _grammar(self, scores: Scores) -> Grammar:
        """A way's `closes` is (g, h, side): it hangs that complete span of h under g."""
        kinds = item_kinds(LEFT, RIGHT, LEFT, RIGHT, size=scores.size)
        incomplete, complete = kinds[:2], kinds[2:]  # each by side
        children = candidates.Children(scores, self.single_root)

        def attach(side: int, h: Array, m: Array) -> Ways:
            # I[h, m] = C[h, r] + C[m, r ± 1]
            def split(width: Array) -> Way:
                step = 1 if side == RIGHT else -1
                r, parts = h + step * width, {"arc": (h, m), "closes": (h, m, 1 - side)}
                return Way(complete[side](h, r), complete[1 - side](m, r + step), parts)

            splits = jnp.where(self.single_root & (h == 0), 1, abs(m - h))
            return Ways(split, 0, splits * candidates.is_allowed(scores, h, m))

        def finish(side: int, h: Array, e: Array) -> Ways:
            # C[h, e] = I[h, m] + C[m, e]
            def with_last(m: Array) -> Way:
                return Way(incomplete[side](h, m), complete[side](m, e), {"closes": (h, m, side)})

            return children.as_far_as(side, h, e, with_last)

        return Grammar(
            goal=complete[RIGHT](0, scores.length),
            rules={incomplete[side]: partial(attach, side) for side in (LEFT, RIGHT)}
            | {complete[side]: partial(finish, side) for side in (LEFT, RIGHT)},
            leaves=dict.fromkeys(complete, lambda _: {}),
        )

    def _fill_beam(self, scores: Scores, chart: Chart, item: Index, ways: Ways) -> Chart:
        """Propose each way with the best entries of its two items. Whenever a proposal enters
        the beam, propose it again with the next entry of either item."""
        beam, count = self.beam, jnp.maximum(ways.stop - ways.start, 0)
        room = scores.size + 2 * beam

        def join(proposal: Array) -> tuple[Array, Entry]:
            r, i, j = proposal
            way = ways.way(r)
            score, entry = _join(scores, chart, way, way.first * beam + i, way.second * beam + j)
            return jnp.where((i < beam) & (j < beam), score, -jnp.inf), entry

        def take_best(rank: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
            # A proposal is (way, rank in the first item, rank in the second).
            proposals, worth, scored, count, kept_scores, kept = state
            worth = lax.fori_loop(
                scored, count, lambda p, w: put(w, p, value=join(at(proposals, p))[0]), worth
            )
            p, score = arg_max(partial(at, worth), 0, count)
            r, i, j = proposal = at(proposals, p)
            # (i + 1, j) is proposed only from j == 0, so that nothing is proposed twice.
            neighbours = jnp.array([[r, i, j + 1], [r, i + 1, j]])
            more = jnp.where(score > -jnp.inf, 1 + (j == 0), 0)
            return (
                lax.dynamic_update_slice(proposals, neighbours, (count, 0)),
                put(worth, p, value=-jnp.inf),
                count,
                count + more,
                put(kept_scores, rank, value=score),
                put(kept, rank, value=jnp.array(join(proposal)[1])),
            )

        proposals = (ways.start + jnp.arange(room))[:, None] * jnp.array([1, 0, 0])
        none = jnp.full(beam, -jnp.inf), jnp.zeros((beam, len(Entry._fields)), int)
        start = proposals, jnp.zeros(room), 0, count, *none
        *_, kept_scores, kept = lax.fori_loop(0, beam * (count > 0), take_best, start)

        def store(rank: Array, state: tuple[Chart, Array]) -> tuple[Chart, Array]:
            # Higher-order scores can lift a later entry above an earlier one, so sort them.
            chart, left = state
            k, score = arg_max(partial(at, left), 0, beam)
            place = item * beam + rank
            chart = Chart(
                put(chart.score, place, value=score), put(chart.links, place, value=at(kept, k))
            )
            return chart, put(left, k, value=-jnp.inf)

        return lax.fori_loop(0, beam * (count > 0), store, (chart, kept_scores))[0]


def _join(
    scores: Scores, chart: Chart, way: Way, first: Array, second: Array
) -> tuple[Array, Entry]:
    score = at(chart.score, first) + at(chart.score, second)
    before = chart.entry(first)
    entry = before._replace(first=first, second=second)
    if "closes" in way.parts:
        score += _close(scores, chart, second, *way.parts["closes"])
    if "arc" in way.parts:
        h, m = way.parts["arc"]
        s, t = _last_or(before, h), _last_or(chart.entry(before.inner), h)
        score += scores.of({"arc": (h, m), "sibling": (h, s, m), "trisibling": (h, t, s, m)})
        entry = Entry(first, second, jnp.int32(h), jnp.int32(m), first)
    return score, entry


def _close(scores: Scores, chart: Chart, span: Array, g: Index, h: Index, side: Index) -> Array:
    """The score of the parts that are known once a span of h is complete and hangs under g."""

    def add_child(state: tuple[Entry, Array]) -> tuple[Entry, Array]:
        entry, score = state
        inner, m = chart.entry(entry.inner), entry.last
        parts = {"grandparent": (g, h, m), "grandsibling": (g, h, _last_or(inner, h), m)}
        return inner, score + scores.of(parts)

    entry = chart.entry(span)
    stop = jnp.float32(scores.of({"stop": (h, _last_or(entry, h), side)}))
    return lax.while_loop(lambda state: state[0].last > 0, add_child, (entry, stop))[1]


def _last_or(entry: Entry, head: Index) -> Array:
    return jnp.where(entry.last > 0, entry.last, head)


def _heads(chart: Chart, top: Array, size: int) -> Int[Array, " n"]:
    def visit(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        depth, stack, heads = state
        entry = chart.entry(at(stack, depth))
        stack = lax.dynamic_update_slice(stack, jnp.array([entry.first, entry.second]), (depth,))
        return (
            depth + jnp.where(entry.last > 0, 1, -1),
            stack,
            put(heads, entry.last, value=entry.head),
        )

    start = (jnp.int32(0), jnp.full(2 * size + 2, top), jnp.full(size, NO_HEAD))
    return put(lax.while_loop(lambda state: state[0] >= 0, visit, start)[2], 0, value=NO_HEAD)
