"""Beam search over sequences of transitions. A beam of one is greedy search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import T
from arclab.transitions.configuration import Configuration
from arclab.transitions.systems import TransitionSystem


class Beam(NamedTuple):
    """The configurations that a search keeps, best first. An empty place scores minus infinity."""

    configurations: Configuration
    totals: Float[Array, " items"]

    @classmethod
    def start(cls, length: Array, size: int, items: int) -> "Beam":
        """A beam with only the first configuration."""
        first = Configuration.start(length, size)
        copies = jax.tree.map(lambda field: jnp.broadcast_to(field, (items, *field.shape)), first)
        return cls(copies, jnp.where(jnp.arange(items) == 0, jnp.float32(0), -jnp.inf))

    @property
    def is_finished(self) -> Bool[Array, ""]:
        """Whether every sequence in it has built a tree."""
        return jnp.all(self.configurations.is_final | (self.totals == -jnp.inf))


@dataclass(frozen=True)
class BeamSearch:
    """A search through one sentence. A transition is a move with a label, and has a number."""

    system: TransitionSystem
    moves: Int[np.ndarray, " transitions"]
    labels: Int[np.ndarray, " transitions"]
    # From a configuration and its legal transitions: their scores, and the features behind them.
    score: Callable[[Configuration, Array], tuple[Float[Array, " transitions"], Array]]

    def run(self, length: Array, size: int) -> Beam:
        """The beam once all its sequences have finished, for a sentence padded to `size`."""

        def step(beam: Beam) -> Beam:
            totals, _ = self.successors(beam)
            return self.advance(beam, totals, *top(totals, self.system.beam))

        start = Beam.start(length, size, self.system.beam)
        return lax.while_loop(lambda beam: ~beam.is_finished, step, start)

    def successors(self, beam: Beam) -> tuple[Float[Array, "items transitions"], Array]:
        """The total of each item after each transition, and each item's features."""

        def of_item(c: Configuration, total: Array) -> tuple[Array, Array]:
            legal = self.system.legal(c)[self.moves]
            scores, features = self.score(c, legal)
            return jnp.where(legal, total + jnp.where(c.is_final, 0, scores), -jnp.inf), features

        return jax.vmap(of_item)(*beam)

    def advance(self, beam: Beam, totals: Array, parents: Array, transitions: Array) -> Beam:
        """The beam in which each item is one of the `parents` after its transition."""
        moves, labels = rows((jnp.array(self.moves), jnp.array(self.labels)), transitions)
        moved = jax.vmap(Configuration.after)(rows(beam.configurations, parents), moves, labels)
        return Beam(moved, totals[parents, transitions])


def top(
    totals: Float[Array, "items transitions"], count: int
) -> tuple[Int[Array, " count"], Int[Array, " count"]]:
    """The items and the transitions with the highest totals."""
    places = jnp.argmax(totals)[None] if count == 1 else lax.top_k(totals.ravel(), count)[1]
    return lax.div(places, totals.shape[1]), lax.rem(places, totals.shape[1])


def rows(arrays: T, index: Array | int) -> T:
    """`array[index]` for each of some arrays."""
    return jax.tree.map(lambda array: array.at[index].get(mode="promise_in_bounds"), arrays)
