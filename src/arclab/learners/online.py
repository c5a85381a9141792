"""The online loop that all the linear learners share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.compilation import in_32_bits, on_cpu
from arclab._support.loops import at
from arclab._support.programs import stored
from arclab.data.batches import Batch, Corpus, Example
from arclab.errors import require
from arclab.learners.base import Course, Learner, Step
from arclab.scorers.sparse import Differences
from arclab.stages.base import LinearStage, Outcome, Trained, Weights


class State(NamedTuple):
    weights: Weights
    # The sum of each update times the weight of the steps before it. The average follows from it.
    delayed: Weights
    zeros: Any  # room in which to take norms
    steps: Int[Array, ""]

    @classmethod
    def start(cls, size: int) -> "State":
        tables = [on_cpu(np.zeros(size, np.float32)) for _ in range(3)]
        return cls._make([*tables, on_cpu(np.zeros((), np.int32))])


@dataclass(frozen=True, kw_only=True)
class OnlineLearner(Learner):
    """After each sentence, add a multiple of each Δf = f(target) - f(rival) to the weights."""

    epochs: int = 10
    augment: float | None = 0.0  # the search adds this multiple of an output's loss to its score
    recency: int = 0  # in the average, step t counts about as t to this power

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            0 <= self.margin <= 1e4,
            "learner.augment",
            self.augment,
            "it should be from 0 to 10000",
        )
        require(0 <= self.recency <= 3, "learner.recency", self.recency, "it should be from 0 to 3")

    @property
    def margin(self) -> float:
        """`augment`, which is 1 where neither the user nor a recipe has chosen it."""
        return 1.0 if self.augment is None else self.augment

    def search(self, stage: LinearStage, weights: Weights, example: Example) -> Outcome:
        return stage.rivals(weights, example, 1, self.margin)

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

        delayed = moved(state.delayed, sizes * self._weight(state.steps))
        return State(moved(state.weights, sizes), delayed, zeros, state.steps + 1)

    def averaged(self, state: State) -> Weights:
        return state.weights - state.delayed / self._weight(state.steps)

    def _weight(self, steps: Int[Array, ""]) -> Float[Array, ""]:
        """That of the first so many steps together."""
        return jnp.float32(steps) ** (self.recency + 1)

    def course(self, start: Trained[LinearStage], corpus: Corpus) -> Course:
        rule = replace(self, epochs=1, average=True, loss="hamming")  # these compile to the same
        learn = partial(_learn, rule, start.stage)

        def epoch(state: State, number: int, rng: np.random.Generator) -> Iterator[Step]:
            zeros = on_cpu(np.zeros(len(state.weights), np.float32))  # a checkpoint needs none
            for batch, _ in corpus.batches(rng):
                (weights, delayed, zeros, steps), loss = learn(state._replace(zeros=zeros), batch)
                state = State(weights, delayed, None, steps)
                yield Step(state, batch.used / len(corpus.lengths), loss)

        def weights(state: State) -> Weights:
            return _average(rule, state) if self.average else jnp.copy(state.weights)

        first = State.start(start.stage.size)._replace(weights=jnp.copy(start.weights), zeros=None)
        return Course(self.epochs or OnlineLearner.epochs, first, epoch, weights)


@in_32_bits
@partial(jax.jit, static_argnums=0, donate_argnums=2)
@stored
def _learn(
    learner: OnlineLearner, stage: LinearStage, state: State, batch: Batch
) -> tuple[tuple[Array, ...], Array]:
    search = stage.compiled(learner.search)

    def learn_one(i: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        state, loss = carry
        differences, losses = search(stage, state.weights, batch.example(i))
        return learner.update(state, differences, losses), loss + losses[0]

    state, loss = lax.fori_loop(0, batch.used, learn_one, (state, jnp.float32(0)))
    return tuple(state), loss / batch.examples.length.sum()


_average = jax.jit(OnlineLearner.averaged, static_argnums=0)
