"""The online loop that all the linear learners share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, NamedTuple, Protocol, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.compilation import on_cpu
from arclab._support.loops import at
from arclab._support.programs import as_kernel, compiled, stored
from arclab._support.settings import Range
from arclab.data.batches import Batch, Example, layouts
from arclab.data.corpus import Corpus
from arclab.learners.base import Epochs, Learner, Optimisation, Step
from arclab.learners.sparse import Differences
from arclab.pipeline.stage import Stage

TARGETS = ("tags", "heads", "labels", "derivation", "cost")  # the fields that only training has
Augment = Annotated[float, Range(0, 10_000)] | None
Recency = Annotated[int, Range(0, 3)]
Weights = Float[Array, " table"]
Outcome = tuple[
    Differences, Float[Array, " k"]
]  # how k rivals differ from the target; their losses
S = TypeVar("S", bound=Stage)


class LinearModel(Protocol):
    """A stage in which an output scores w · f(output), so that the online learners can train it."""

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        """Up to k best outputs, once `augment` times its loss is added to the score of each."""

    def expectation(self, example: Example, augment: float) -> Outcome:
        """One rival, for a CRF: the mean of all outputs, each weighted by its probability."""


class State(NamedTuple):
    """What an online learner remembers."""

    weights: Weights
    # The sum of each update times the weight of the steps before it. The average follows from it.
    delayed: Weights
    zeros: Any  # room in which to take norms
    steps: Int[Array, ""]

    @classmethod
    def start(cls, size: int) -> "State":
        """The state before any step, for a table of this size."""
        tables = [on_cpu(np.zeros(size, np.float32)) for _ in range(3)]
        return cls._make([*tables, on_cpu(np.zeros((), np.int32))])


@dataclass(frozen=True, kw_only=True)
class OnlineLearner(Learner, ABC):
    """After each sentence, add a multiple of each Δf = f(target) - f(rival) to the weights.

    Args:
        augment: The search adds this multiple of an output's loss to its score.
        recency: In the average, step t counts about as t to this power.
    """

    epochs: Epochs = 10
    augment: Augment = 0.0
    recency: Recency = 0

    @property
    def margin(self) -> float:
        """`augment`, which is 1 where neither the user nor a recipe has chosen it."""
        return 1.0 if self.augment is None else self.augment

    def search(self, stage: LinearModel, example: Example) -> Outcome:
        """The rivals to learn from: by default, the best output."""
        return stage.rivals(example, 1, self.margin)

    @abstractmethod
    def step_sizes(
        self, gram: Float[Array, "k k"], margins: Float[Array, " k"], losses: Float[Array, " k"]
    ) -> Float[Array, " k"]:
        """The multiple of each Δf to add to the weights.

        Args:
            gram: The inner products Δf[i] · Δf[j]. Its diagonal holds the squared norms.
            margins: Each w · Δf[i], by which the target's score is ahead of that rival's.
            losses: The loss of each rival.
        """

    def update(self, state: State, differences: Differences, losses: Float[Array, " k"]) -> State:
        """The state after one sentence."""
        margins = lax.map(lambda i: differences.dot(i, state.weights), jnp.arange(len(losses)))
        gram, zeros = differences.gram(state.zeros)
        sizes = self.step_sizes(gram, margins, losses)

        def moved(table: Weights, scales: Array) -> Weights:
            return lax.fori_loop(
                0, len(sizes), lambda i, t: differences.add_to(i, t, at(scales, i)), table
            )

        delayed = moved(state.delayed, sizes * self._total_weight(state.steps))
        return State(moved(state.weights, sizes), delayed, zeros, state.steps + 1)

    def averaged(self, state: State) -> Weights:
        """The mean of the weights over the steps so far."""
        return state.weights - state.delayed / self._total_weight(state.steps)

    def _total_weight(self, steps: Int[Array, ""]) -> Float[Array, ""]:
        """How much the first `steps` steps count in the average, all together."""
        return jnp.float32(steps) ** (self.recency + 1)

    def optimisation(self, stage: S, corpus: Corpus) -> Optimisation[S]:
        """Set to work on a stage that is a `LinearModel`, and a corpus with its targets."""
        rule = replace(self, epochs=1, average=True, loss="hamming")  # these compile to the same
        words, size = stage.words(corpus, *TARGETS), len(stage.weights)
        bare = replace(stage, weights=None)

        def start() -> State:
            return State.start(size)._replace(weights=jnp.copy(stage.weights), zeros=None)

        def epoch(state: State, number: int, rng: np.random.Generator) -> Iterator[Step]:
            zeros = on_cpu(np.zeros(size, np.float32))  # a checkpoint needs none
            for layout in layouts(corpus.lengths, shuffle=rng):
                batch = layout.batch(words)
                fields, loss = _learn(state._replace(zeros=zeros), rule, bare, batch)
                state, zeros = State(*fields)._replace(zeros=None), State(*fields).zeros
                yield Step(state, int(batch.used) / len(corpus.lengths), loss)

        def result(state: State) -> S:
            return stage.having(_averaged(rule, state) if self.average else jnp.copy(state.weights))

        epochs = self.epochs or OnlineLearner.epochs
        return Optimisation(stage, (self, words, corpus.lengths), epochs, start, epoch, result)


@partial(compiled, updates_first=True)
@stored
def _learn(
    state: State, learner: OnlineLearner, bare: Stage, batch: Batch
) -> tuple[tuple[Array, ...], Array]:
    def learn_one(i: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        state, loss = carry
        given = replace(bare, weights=state.weights), batch.example(i)
        search: Any = learner.search
        differences, losses = search(*given) if bare.vectorised else as_kernel(search, *given)
        return learner.update(state, differences, losses), loss + losses[0]

    state, loss = lax.fori_loop(0, batch.used, learn_one, (state, jnp.float32(0)))
    return tuple(state), loss / batch.examples.length.sum()


_averaged = compiled(OnlineLearner.averaged)
