"""The online loop that all the linear learners share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.data.batches import Batch, Corpus, Example
from arclab.decoders import Decoder
from arclab.errors import ArclabError, require
from arclab.learners.losses import LOSSES, Loss
from arclab.loops import at, one_kernel
from arclab.runtime import in_32_bits, on_cpu
from arclab.scorers.sparse import Differences
from arclab.stages.base import Outcome, Stage, Weights


class State(NamedTuple):
    weights: Weights
    # The sum of each update times the number of steps before it, from which the average follows.
    delayed: Weights
    zeros: Weights  # room in which to take norms
    steps: Int[Array, ""]

    @classmethod
    def start(cls, size: int) -> "State":
        tables = [on_cpu(np.zeros(size, np.float32)) for _ in range(3)]
        return cls._make([*tables, on_cpu(np.zeros((), np.int32))])


@dataclass(frozen=True, kw_only=True)
class OnlineLearner(ABC):
    """After each sentence, add a multiple of each Δf = f(target) - f(rival) to the weights."""

    epochs: int = 10
    average: bool = True
    loss: Loss = "hamming"
    augment: float = 0.0  # the search adds this multiple of an output's loss to its score

    def __post_init__(self) -> None:
        require(self.epochs >= 1, "learner.epochs", self.epochs, "it should be 1 or more")
        require(self.loss in LOSSES, "learner.loss", self.loss, f"choose from {', '.join(LOSSES)}")
        require(
            0 <= self.augment <= 1e4,
            "learner.augment",
            self.augment,
            "it should be from 0 to 10000",
        )

    def check(self, decoder: Decoder) -> None:  # noqa: B027
        """Refuse a decoder that cannot give what `search` asks for."""

    def search(self, stage: Stage, weights: Weights, example: Example) -> Outcome:
        return stage.rivals(weights, example, 1, self.augment)

    @abstractmethod
    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        """The multiples, from each Δf·Δf', each w·Δf and each rival's loss."""

    def update(self, state: State, differences: Differences, losses: Float[Array, " k"]) -> State:
        margins = lax.map(lambda i: differences.dot(i, state.weights), jnp.arange(len(losses)))
        gram, zeros = differences.gram(state.zeros)
        sizes = self.step_sizes(gram, margins, losses)

        def moved(table: Weights, scales: Array) -> Weights:
            return lax.fori_loop(
                0, len(sizes), lambda i, t: differences.add_to(i, t, at(scales, i)), table
            )

        delayed = moved(state.delayed, sizes * state.steps)
        return State(moved(state.weights, sizes), delayed, zeros, state.steps + 1)

    def fit(
        self, stage: Stage, corpus: Corpus, seed: int, advance: Callable[[int], object]
    ) -> Iterator[tuple[Weights, float]]:
        """After each epoch, the weights to use and the mean loss per word."""
        corpus, state = corpus.select(stage.features.attributes), State.start(stage.size)
        rule = replace(self, epochs=1, average=True, loss="hamming")  # these compile to the same
        for epoch in range(self.epochs):
            losses = []
            for batch, _ in corpus.batches(np.random.default_rng([seed, epoch])):
                state, loss = _learn(rule, stage, state, batch)
                losses.append(loss)
                advance(batch.used)
            weights = _average(state) if self.average else jnp.copy(state.weights)
            if not np.isfinite(np.asarray(weights)).all():
                raise ArclabError(
                    f"the weights are not finite after epoch {epoch + 1}; take smaller steps"
                )
            yield weights, sum(map(float, losses)) / len(corpus.words)


@in_32_bits
@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _learn(learner: OnlineLearner, stage: Stage, state: State, batch: Batch) -> tuple[State, Array]:
    search = one_kernel(partial(learner.search, stage))

    def learn_one(i: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        state, loss = carry
        differences, losses = search(state.weights, batch.example(i))
        return learner.update(state, differences, losses), loss + losses[0]

    return lax.fori_loop(0, batch.used, learn_one, (state, jnp.float32(0)))


@jax.jit
def _average(state: State) -> Weights:
    return state.weights - state.delayed / state.steps
