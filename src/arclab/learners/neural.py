"""Training a network by gradient descent, and a structured perceptron on top of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arclab._support.compilation import in_32_bits
from arclab.data.batches import Corpus
from arclab.errors import require
from arclab.learners.base import AnyDecoder, Course, Learner, Step
from arclab.learners.online import OnlineLearner
from arclab.learners.perceptron import Perceptron
from arclab.stages.base import Lesson, NetworkStage, Trained

Optimiser = Literal["adam", "momentum"]
WARM_UP = 0.02  # the share of training over which the rate rises
MAX_NORM = 5.0  # of a gradient
MEMORY = 0.1  # the share of the steps so far over which the weights are averaged


class State(NamedTuple):
    network: Any
    average: Any
    optimiser: Any
    steps: Array


@dataclass(frozen=True, kw_only=True)
class Neural(Learner):
    """By default, for as many epochs as suit the network and the treebank."""

    optimiser: Optimiser = "adam"
    rate: float = 0.006  # at its peak; it then falls to 0 at the last step
    momentum: float = 0.9
    weight_decay: float = 0.1  # of the layers' matrices, in proportion to the rate
    batch_words: int = 448

    def __post_init__(self) -> None:
        super().__post_init__()
        valid = f"choose from {', '.join(get_args(Optimiser))}"
        require(self.optimiser in get_args(Optimiser), "learner.optimiser", self.optimiser, valid)
        require(0 < self.rate <= 100, "learner.rate", self.rate, "it should be above 0, up to 100")
        for name in ("momentum", "weight_decay"):
            value = getattr(self, name)
            require(0 <= value < 1, f"learner.{name}", value, "it should be from 0 to below 1")
        words, valid = self.batch_words, "it should be from 16 to 100000"
        require(16 <= words <= 100_000, "learner.batch_words", words, valid)

    def course(self, start: Trained[NetworkStage], corpus: Corpus) -> Course:
        stage, rule = start.stage, replace(self, epochs=None, rate=1.0)  # these compile to the same
        epochs = self.epochs or stage.epochs(len(corpus.words))
        shuffled = stage.lessons(corpus, self.batch_words)

        def epoch(state: State, number: int, rng: np.random.Generator) -> Iterator[Step]:
            lessons = shuffled(rng)
            for i, lesson in enumerate(lessons):
                progress = (number + (i + 0.5) / len(lessons)) / epochs
                rate = self.rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
                seed = rng.integers(2**31, dtype=np.int32)
                state, loss = _learn(rule, stage, state, lesson, rate, seed)
                yield Step(state, 1 / len(lessons), loss)

        def weights(state: State) -> Any:
            return _copy(state.average if self.average else state.network)

        return Course(epochs, _start(rule, start.weights), epoch, weights)

    def directions(self) -> Any:
        """From gradients to steps at a rate of 1."""
        import optax  # here, since only networks need it

        decay = optax.add_decayed_weights(self.weight_decay, _layer_matrices)
        if self.optimiser == "adam":
            rule = [optax.scale_by_adam(self.momentum, 0.99), decay]
        else:  # here the decay is the gradient of an L2 penalty
            rule = [decay, optax.trace(self.momentum)]
        return optax.chain(optax.clip_by_global_norm(MAX_NORM), *rule)


@dataclass(frozen=True, kw_only=True)
class NeuralPerceptron(Neural):
    """A network, which is then frozen and feeds a linear model (Weiss et al. 2015)."""

    perceptron: OnlineLearner = field(default=Perceptron(epochs=2, rate=0.003, augment=5.0))

    @property
    def first_stage(self) -> Neural:
        return Neural(**{key: value for key, value in vars(self).items() if key != "perceptron"})

    def check(self, decoder: AnyDecoder) -> None:
        self.perceptron.check(decoder)


def _layer_matrices(network: Any) -> Any:
    """Equinox calls those `weight`."""
    return jax.tree.map_with_path(lambda path, _: "weight" in str(path[-1]), network)


@in_32_bits
@partial(jax.jit, static_argnums=0)
def _start(learner: Neural, network: Any) -> State:
    return State(_copy(network), _copy(network), learner.directions().init(network), jnp.float32(0))


@in_32_bits
@partial(jax.jit, static_argnums=0, donate_argnums=2)
def _learn(
    learner: Neural, stage: NetworkStage, state: State, lesson: Lesson, rate: float, seed: Array
) -> tuple[State, Array]:
    loss, gradient = jax.value_and_grad(stage.loss)(state.network, lesson, jax.random.key(seed))
    directions, optimiser = learner.directions().update(gradient, state.optimiser, state.network)
    network = jax.tree.map(lambda w, d: w - rate * d, state.network, directions)
    share = 1 / (1 + MEMORY * state.steps)
    average = jax.tree.map(lambda mean, w: mean + share * (w - mean), state.average, network)
    return State(network, average, optimiser, state.steps + 1), loss


@jax.jit
def _copy(network: Any) -> Any:
    """The next step will overwrite the original."""
    return jax.tree.map(jnp.copy, network)
