"""The notation in which a chart decoder states its recurrence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from arclab._support.loops import Index, at
from arclab.decoders.base import Scores
from arclab.decoders.parts import LEFT, Parts

NOTHING, IMPOSSIBLE = 0, 1  # two items that cover no words, and score 0 and minus infinity
_FIRST_ITEM = 2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Way:
    """One way to build an item: from two smaller items, and any parts that joining them adds."""

    first: Index = NOTHING
    second: Index = NOTHING
    parts: Parts = field(default_factory=dict)

    def score(self, chart: Float[Array, " items"], scores: Scores) -> Float[Array, ""]:
        """The sum of the two items' scores in a chart, and of the parts' scores."""
        return at(chart, self.first) + at(chart, self.second) + scores.of(self.parts)


@dataclass(frozen=True)
class Ways:
    """All the ways to build an item: `way(r)` for each `r` in `range(start, stop)`."""

    way: Callable[[Array], Way]
    start: Index = 0
    stop: Index = 1

    @property
    def is_single(self) -> bool:
        """Whether there is one way in every sentence, as by default."""
        return isinstance(self.stop, int) and self.stop == 1


Rule = Callable[..., Ways]


@dataclass(frozen=True)
class Items:
    """One kind of item. `items(a, b)` numbers the item whose span runs from word a to word b.

    Where a span has several items, `items(a, b, k)` tells them apart.
    """

    number: int
    side: int  # where b lies, seen from a
    size: int
    depth: int  # the most items for one span
    name: str = ""  # for people who read a chart

    def __call__(self, a: Index, b: Index, k: Index = 0) -> Index:
        return _FIRST_ITEM + ((self.number * self.size + a) * self.size + b) * self.depth + k

    def ends(self, start: Array, width: Index) -> tuple[Array, Array]:
        """The words a and b of the span that has this leftmost word and width."""
        return (start + width, start) if self.side == LEFT else (start, start + width)


def item_kinds(*sides: int, size: int, depth: int = 1, names: Sequence[str] = ()) -> list[Items]:
    """The kinds of item in a grammar, in the order in which they are built.

    Args:
        sides: For each kind, whether b lies to the `LEFT` or the `RIGHT` of a.
        size: The number of positions, `Scores.size`.
        depth: The most items that one kind has for one span.
        names: What to call each kind in a drawn chart. A left and a right kind may share a name.
    """
    names = names or [f"kind {number}" for number in range(len(sides))]
    return [Items(number, side, size, depth, names[number]) for number, side in enumerate(sides)]


@dataclass(frozen=True)
class Grammar:
    """A recurrence for one sentence."""

    goal: Index
    # How to build the item (a, b), or (a, b, k), of two or more words. Within a width, the
    # kinds are built in this order, which is also that of their numbers.
    rules: dict[Items, Rule]
    # The parts in the item (a, a) of one word. Other kinds have none.
    leaves: dict[Items, Callable[[Array], Parts]] = field(default_factory=dict)
    # The number of values that k takes, in a grammar that has a k.
    depth: Callable[[Items, Array, Array], Index] | None = None

    @property
    def size(self) -> int:
        """The number of cells in a chart."""
        last = list(self.rules)[-1]
        return int(last(last.size, 0))

    def empty_chart(self) -> Float[Array, " items"]:
        """A chart in which everything scores 0, but `IMPOSSIBLE`."""
        return jnp.where(jnp.arange(self.size) == IMPOSSIBLE, -jnp.inf, jnp.float32(0))

    def ways(self, items: Items, a: Array, b: Array, k: Index) -> Ways:
        """The ways to build an item of two or more words."""
        return self.rules[items](a, b, k) if self.depth else self.rules[items](a, b)

    def leaf(self, items: Items, a: Array) -> Ways:
        """The one way to build the item (a, a)."""
        way = Way(parts=self.leaves[items](a))
        return Ways(lambda _: way)

    def locate(self, item: Array) -> tuple[Array, Array, Array, Array]:
        """An item's kind, by its number, and its a, b and k."""
        items = next(iter(self.rules))
        rest, digits = item - _FIRST_ITEM, []
        for base in (items.depth, items.size, items.size):
            rest, digit = lax.div(rest, base), lax.rem(rest, base)
            digits.append(digit)
        k, b, a = digits
        return rest, a, b, k

    def is_span(self, item: Array) -> Array:
        """Whether an item covers two or more words."""
        _, a, b, _ = self.locate(item)
        return (item >= _FIRST_ITEM) & (a != b)
