"""What a graph parser asks of its scorer, and the scores worth tabulating before a search."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar, Protocol

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from arclab._support.loops import at, put, total
from arclab._support.registry import Named
from arclab.data.batches import ABSENT, Example
from arclab.decoders.base import NO_HEAD, Scores
from arclab.learners.online import Weights

PartScore = Callable[..., Array]  # from a part's positions to its score


class PartFeatures(Protocol):
    """The features of one sentence's parts."""

    def score(self, weights: Weights, part: str, *positions: Array) -> Float[Array, ""]:
        """The weights times the part's features."""

    def indices(self, part: str, *positions: Array) -> Any:
        """The part's features, as `Differences.of` takes them."""


class PartScorer(eqx.Module, Named):
    """Scores the parts of a tree, linearly in its weights."""

    fields: ClassVar[tuple[str, ...]] = ()  # those of an example that it reads

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes of a word that it reads."""
        return ()

    @property
    def settings(self) -> dict[str, Any]:
        """The config keys that can be read off it."""
        return {}

    @property
    @abstractmethod
    def kinds(self) -> Collection[str]:
        """The kinds of part that it scores."""

    @abstractmethod
    def initial(self) -> Weights | None:
        """The weights before training, if it has any."""

    @abstractmethod
    def sentence(self, example: Example) -> PartFeatures:
        """The features of one sentence."""

    def check_fit(self, earlier: Any) -> None:
        """Refuse an earlier scorer whose weights it cannot take over."""

    def scale(self, weights: Any) -> float:
        """About how large a difference of scores must be to matter."""
        return 1.0


def tabulated(example: Example, score: Mapping[str, PartScore]) -> Scores:
    """Tables for arcs and stops. An arc that the pruner has dropped is masked, and never scored."""

    def store_arc(h: Array, m: Array, table: Array) -> Array:
        return put(table, h, m, value=score["arc"](h, m))

    arc = _each_arc(example, store_arc, jnp.full((example.size, example.size), -jnp.inf))
    higher = {part: score[part] for part in score if part != "arc"}
    if "stop" in higher:
        higher["stop"] = _tabulated_stops(example, higher["stop"])
    kept = None if example.candidates is ABSENT else example.candidates.shape[1]
    return Scores(example.length, example.masked(arc), higher, max_heads=kept)


def _tabulated_stops(example: Example, stop: PartScore) -> PartScore:
    """A decoder asks for a stop's score O(n³) times, though there are only O(n²) of them."""

    def last_child(h: Array, s: Array, table: Array) -> Array:
        side = jnp.int32(s > h)
        return put(table, h, s + side, value=stop(h, s, side))

    def no_child(i: Array, table: Array) -> Array:
        h, side = i >> 1, i & 1
        return put(table, h, h + side, value=stop(h, h, side))

    table = _each_arc(example, last_child, jnp.zeros((example.size, example.size)))
    table = lax.fori_loop(0, 2 * (example.length + 1), no_child, table)
    return lambda h, s, side: at(table, h, s + side)


def _each_arc(example: Example, visit: Callable[..., Array], table: Array) -> Array:
    """`visit(h, m, table)` for each arc that the pruner has kept or, with no pruner, every arc."""

    def arcs_into(m: Array, table: Array) -> Array:
        if example.candidates is ABSENT:
            return lax.fori_loop(0, example.length + 1, lambda h, t: visit(h, m, t), table)
        heads = at(example.candidates, m)
        count = total(lambda k: at(heads, k) != NO_HEAD, 0, len(heads)).astype(int)
        return lax.fori_loop(0, count, lambda k, t: visit(at(heads, k), m, t), table)

    return lax.fori_loop(1, example.length + 1, arcs_into, table)
