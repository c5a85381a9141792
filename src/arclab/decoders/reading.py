"""A filled chart that a person can read, item by item or as a drawing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import product
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import ArrayLike, Bool, Float

from arclab._support.compilation import in_32_bits
from arclab._support.loops import Index
from arclab.decoders.base import Scores
from arclab.decoders.chart import ExactChartDecoder
from arclab.decoders.grammar import IMPOSSIBLE, NOTHING, Items
from arclab.decoders.inference.derivations import Forest
from arclab.decoders.inference.methods import SEQUENTIAL
from arclab.decoders.parts import LEFT
from arclab.decoders.tables import Tables, checked_scores, over_batches
from arclab.errors import ArclabError


class Item(NamedTuple):
    """An item of a chart: its kind's name, the words at the ends of its span, and any index k."""

    kind: str
    a: int
    b: int
    k: int = 0

    def __repr__(self) -> str:
        return f"{self.kind}[{self.a}, {self.b}{f', {self.k}' * (self.k > 0)}]"


class Step(NamedTuple):
    """One way to build an item: the smaller items that it joins, the parts it adds, its score."""

    items: tuple[Item, ...]
    parts: dict[str, tuple[int, ...]]
    score: float

    def __repr__(self) -> str:
        terms = [*map(repr, self.items), *(f"{kind}{at}" for kind, at in self.parts.items())]
        return f"{' + '.join(terms) or 'nothing'} = {self.score:.4g}"


def fill_chart(
    decoder: ExactChartDecoder,
    arc: Float[ArrayLike, "n n"],
    *,
    words: Sequence[str] | None = None,
    inside: bool = False,
    allowed: Bool[ArrayLike, "n n"] | None = None,
    **higher: ArrayLike | None,
) -> "Chart":
    """The chart that a decoder fills for one sentence, which has no padding.

    Args:
        decoder: An exact chart decoder, such as `Eisner1()`.
        arc: The score of each [head, modifier]. Position 0 is the root.
        words: The words, without the root, for the drawing.
        inside: Whether an item scores the log-sum-exp of its ways, and not their maximum.
        allowed: False for an arc that no tree may use.
        **higher: The tables of higher-order scores, by the names of their parts.

    >>> from arclab.decoders import Eisner1
    >>> chart = fill_chart(Eisner1(), [[0, 1, 5], [0, 0, 1], [0, 3, 0]])
    >>> chart["complete", 0, 2]
    8.0
    >>> chart.ways("complete", 0, 2)
    [incomplete[0, 2] + complete[2, 2] = 8, incomplete[0, 1] + complete[1, 2] = 2]
    """
    if not isinstance(decoder, ExactChartDecoder):
        raise ArclabError(f"{decoder.name} has no chart to read; try eisner1, eisner2 or eisner3")
    length = len(np.atleast_1d(arc)) - 1
    if words is not None and len(words) != length:
        raise ArclabError(f"there are {len(words)} words, but arc has the root and {length}")
    tables = Tables.of(decoder, length, {"arc": arc, **higher}, allowed, vectorised=False)
    chart, scores = _filled(tables, inside=inside), _as_scores(tables)
    forest = Forest(in_32_bits(decoder.grammar)(scores), scores, chart)
    checked_scores(np.where(forest.total == np.inf, np.nan, 0))
    return Chart(forest, ["root", *(words or [""] * length)])


@dataclass(frozen=True)
class Chart:
    """A filled chart, from `fill_chart`. `chart["complete", h, e]` is an item's score.

    A notebook draws it as a table for each kind of item, with the best derivation marked.
    """

    forest: Forest = field(repr=False)
    words: Sequence[str]

    def __getitem__(self, item: tuple) -> float:
        items, a, b, k = self._find(Item(*item))
        return float(self.forest.chart[items(a, b, k)])

    def items(self) -> Iterator[Item]:
        """The items of two or more words that can be built, in the order in which they are."""
        size, grammar = len(self.words), self.forest.grammar
        for width, items, start in product(range(1, size), grammar.rules, range(size)):
            a, b = (start + width, start) if items.side == LEFT else (start, start + width)
            for k in range(self._depth(items, a, b) if start + width < size else 0):
                if self[items.name, a, b, k] > -np.inf:
                    yield Item(items.name, a, b, k)

    @in_32_bits
    def ways(self, kind: str, a: int, b: int, k: int = 0) -> list[Step]:
        """The possible ways to build an item, best first. An item of one word has none."""
        items, *at = self._find(Item(kind, a, b, k))
        if a == b:
            return []
        first, second, index = map(jnp.int32, at)
        ways, steps = self.forest.grammar.ways(items, first, second, index), []
        for r in range(int(ways.start), int(ways.stop)):
            way = ways.way(jnp.int32(r))
            joined = [
                self._item(n) for n in (way.first, way.second) if n not in (NOTHING, IMPOSSIBLE)
            ]
            parts = {name: tuple(map(int, part)) for name, part in way.parts.items()}
            steps.append(Step(tuple(joined), parts, float(self.forest.value(way))))
        return sorted((step for step in steps if step.score > -np.inf), key=lambda s: -s.score)

    def derivation(self) -> dict[Item, Step]:
        """The items from the goal down, each with its best way. So, under maxima, the best tree."""
        found, queue = {}, [self._item(self.forest.grammar.goal)]
        for item in queue:
            if ways := self.ways(*item):
                found[item] = ways[0]
                queue += ways[0].items
        return found

    def _repr_html_(self) -> str:
        cells: dict[str, dict[tuple[int, int], float]] = {}
        for item in self.items():  # of the items that differ only in k, the best
            table = cells.setdefault(item.kind, {})
            table[item[1:3]] = max(self[item], table.get(item[1:3], -np.inf))
        used, positions = {item[:3] for item in self.derivation()}, range(len(self.words))
        names = [f"<th>{escape(word)}<sub>{i}</sub></th>" for i, word in enumerate(self.words)]

        def cell(kind: str, a: int, b: int) -> str:
            text = f"{cells[kind][a, b]:.3g}" if (a, b) in cells[kind] else ""
            return f"<td><mark>{text}</mark></td>" if (kind, a, b) in used else f"<td>{text}</td>"

        def drawn(kind: str) -> str:
            rows = [["<th></th>", *names]]
            rows += [[names[a], *(cell(kind, a, b) for b in positions)] for a in positions]
            body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
            return f"<table><caption>{escape(kind)}[row, column]</caption>{body}</table>"

        return (
            f'<div style="display:flex;flex-wrap:wrap;gap:2em">{"".join(map(drawn, cells))}</div>'
        )

    def _find(self, item: Item) -> tuple[Items, int, int, int]:
        _, a, b, k = item
        if 0 <= min(a, b) <= max(a, b) < len(self.words):
            for items in self.forest.grammar.rules:
                fits = items.name == item.kind and (a == b or (b < a) == (items.side == LEFT))
                if fits and 0 <= k < self._depth(items, a, b):
                    return items, a, b, k
        kinds = ", ".join(dict.fromkeys(items.name for items in self.forest.grammar.rules))
        raise ArclabError(f"the chart has no item {item}; its kinds are {kinds}")

    def _depth(self, items: Items, a: int, b: int) -> int:
        depth = self.forest.grammar.depth
        return int(depth(items, jnp.int32(a), jnp.int32(b))) if depth and a != b else items.depth

    def _item(self, number: Index) -> Item:
        kind, a, b, k = map(int, in_32_bits(self.forest.grammar.locate)(jnp.int32(number)))
        return Item(list(self.forest.grammar.rules)[kind].name, a, b, k)


@over_batches
def _filled(tables: Tables[ExactChartDecoder], inside: bool) -> Array:
    fill = SEQUENTIAL.inside if inside else SEQUENTIAL.viterbi
    return tables.map(lambda scores: fill(tables.decoder.grammar(scores), scores))


def _as_scores(tables: Tables[ExactChartDecoder]) -> Scores:
    parts = {kind: jnp.asarray(table, jnp.float32) for kind, table in tables.parts.items()}
    return Tables(tables.decoder, False, jnp.int32(tables.lengths), parts, tables.allowed).scores()
