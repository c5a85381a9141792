"""The online loop that the perceptron and MIRA share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.data.batches import Batch, Corpus, Example
from arclab.errors import require
from arclab.learners.losses import LOSSES, Loss
from arclab.runtime import on_cpu
from arclab.loops import at, one_kernel
from arclab.scorers.sparse import Differences
from arclab.stages.base import Stage


class State(NamedTuple):
    weights: Float[Array, " table"]
    # Each update times the number of steps before it, from which the average follows.
    weighted_updates: Float[Array, " table"]
    zeros: Float[Array, " table"]  # room in which to take norms
    steps: Int[Array, ""]
    loss: Float[Array, ""]


@dataclass(frozen=True, kw_only=True)
class OnlineLearner(ABC):
    epochs: int = 10
    average: bool = True
    loss: Loss = "hamming"
    augment: float = 0.0  # the search adds this multiple of an output's loss to its score

    def __post_init__(self) -> None:
        require(self.epochs >= 1, "learner.epochs", self.epochs, "it should be 1 or more")
        require(self.loss in LOSSES, "learner.loss", self.loss, f"choose from {', '.join(LOSSES)}")
        require(0 <= self.augment < 1e6, "learner.augment", self.augment, "try 0 to 1000")

    @abstractmethod
    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        """The multiple of each Δf = f(target) - f(rival) to add to the weights."""

    def fit(
        self, stage: Stage, corpus: Corpus, seed: int, advance: Callable[[int], object]
    ) -> Iterator[tuple[Float[Array, " table"], float]]:
        """After each epoch, the weights to use and the mean loss per word."""
        corpus = corpus.select(stage.features.attributes)
        state = State(
            *(np.zeros(stage.size, np.float32) for _ in range(3)), np.int32(0), np.float32(0)
        )
        state = on_cpu(state)
        for epoch in range(self.epochs):
            state = state._replace(loss=on_cpu(np.float32(0)))
            for batch, _ in corpus.batches(np.random.default_rng([seed, epoch])):
                state = _learn_batch(self, stage, state, batch)
                advance(batch.count)
            weights = _average(state) if self.average else jnp.copy(state.weights)
            yield weights, float(state.loss) / len(corpus.words)

    def update(self, state: State, differences: Differences, losses: Float[Array, " k"]) -> State:
        rivals = jnp.arange(len(losses))
        margins = lax.map(lambda i: differences.dot(i, state.weights), rivals)
        gram, zeros = differences.gram(state.zeros)
        sizes = self.step_sizes(gram, margins, losses)

        def added(table: Array, scales: Array) -> Array:
            return lax.fori_loop(
                0, len(sizes), lambda i, t: differences.add_to(i, t, at(scales, i)), table
            )

        return State(
            added(state.weights, sizes),
            added(state.weighted_updates, sizes * state.steps),
            zeros,
            state.steps + 1,
            state.loss + losses[0],
        )


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _learn_batch(learner: OnlineLearner, stage: Stage, state: State, batch: Batch) -> State:
    def learn(i: Array, state: State) -> State:
        return learner.update(state, *search(state.weights, batch.example(i)))

    search = one_kernel(partial(stage.rivals, bonus=learner.augment))

    return lax.fori_loop(0, batch.count, learn, state)


@jax.jit
def _average(state: State) -> Float[Array, " table"]:
    return state.weights - state.weighted_updates / state.steps
