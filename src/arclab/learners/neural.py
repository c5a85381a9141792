"""Training a network by gradient descent, and a structured perceptron on top of it.

Optax is imported only where it is used, since parsing never needs it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PyTree

from arclab._support.programs import compiled
from arclab._support.settings import Range
from arclab.data.batches import Layout, layouts, shapes_of
from arclab.data.corpus import Corpus
from arclab.encoders.layers import triangle
from arclab.learners.base import AnyDecoder, Learner, Optimisation, Rate, Step
from arclab.learners.online import OnlineLearner
from arclab.learners.perceptron import Perceptron
from arclab.pipeline.stage import Stage

WARM_UP = 0.02  # the share of training over which the rate rises
MAX_NORM = 5.0  # of a gradient
MEMORY = 0.1  # the share of the steps so far over which the weights are averaged
Share = Annotated[float, Range(0, 1, excluding=1)]
Stages = tuple[Stage, ...]


class Objective(Protocol):
    """What gradient descent minimises, for some stages that learn together."""

    def __call__(self, stages: Stages, minibatch: Any, key: Array) -> Float[Array, ""]:
        """The mean loss per word."""

    def rates(self, stages: Stages, rate: Array, progress: Array) -> list[PyTree[Array]]:
        """Each stage's learning rate, or rates, when this share of training is done."""


class State(NamedTuple):
    """What gradient descent remembers."""

    weights: list[Any]  # of each stage
    average: list[Any]
    optimiser: Any
    steps: Array


@dataclass(frozen=True, kw_only=True)
class Neural(Learner):
    """Minibatch gradient descent, by default with the epochs and rate that suit the network.

    Args:
        optimiser: Adam (Kingma and Ba 2015), or stochastic gradient descent with momentum.
        rate: The learning rate at its peak. It rises at first, and falls to 0 at the last step.
        momentum: The decay of the gradient's running mean.
        weight_decay: Of the layers' matrices, in proportion to the rate.
        batch_words: About how many words a minibatch has.
    """

    optimiser: Literal["adam", "momentum"] = "adam"
    rate: Rate | None = None
    momentum: Share = 0.9
    weight_decay: Share = 0.1
    batch_words: Annotated[int, Range(16, 100_000)] = 448

    def optimisation(
        self,
        stages: Stages,
        objective: Objective,
        corpus: Corpus,
        minibatch: Callable[[Layout], Any],
    ) -> Optimisation[Stages]:
        """Set to work on stages that learn together, once `epochs` and `rate` are set.

        Args:
            stages: With their first weights.
            objective: Their loss.
            corpus: The training sentences.
            minibatch: Gives the arrays for the objective, from where some sentences lie in rows.
        """
        rule = replace(self, epochs=None, rate=1.0)  # these compile to the same
        epochs, bare = self.epochs or 1, _having(stages, [None] * len(stages))

        def epoch(state: State, number: int, rng: np.random.Generator) -> Iterator[Step]:
            batches = list(layouts(corpus.lengths, shapes_of(self.batch_words), rng, packed=True))
            for i, layout in enumerate(batches):
                progress = np.float32((number + (i + 0.5) / len(batches)) / epochs)
                now: Any = np.float32(self.rate), progress, rng.integers(2**31, dtype=np.int32)
                state, loss = _learn(state, rule, objective, bare, minibatch(layout), *now)
                yield Step(state, 1 / len(batches), loss)

        def result(state: State) -> Stages:
            return _having(stages, _copy(state.average if self.average else state.weights))

        inputs = self, objective, "".join(map(str, corpus.sentences)), corpus.cost
        start = partial(_start, rule, [stage.weights for stage in stages])
        return Optimisation(stages, inputs, epochs, start, epoch, result)

    def directions(self) -> Any:
        """The Optax transformation from gradients to steps at a rate of 1."""
        import optax

        decay = optax.add_decayed_weights(self.weight_decay, _layer_matrices)
        if self.optimiser == "adam":
            rule = [optax.scale_by_adam(self.momentum, 0.99), decay]
        else:  # here the decay is the gradient of an L2 penalty
            rule = [decay, optax.trace(self.momentum)]
        return optax.chain(optax.clip_by_global_norm(MAX_NORM), *rule)


@dataclass(frozen=True, kw_only=True)
class NeuralPerceptron(Neural):
    """A network, which is then frozen and feeds a linear model (Weiss et al. 2015).

    Args:
        perceptron: The learner of that linear model. The other settings are the network's.
    """

    perceptron: OnlineLearner = field(default=Perceptron(epochs=2, rate=0.003, augment=5.0))

    @property
    def first_stage(self) -> Neural:
        """The learner of the network alone."""
        return Neural(**{key: value for key, value in vars(self).items() if key != "perceptron"})

    def check(self, decoder: AnyDecoder) -> None:
        self.perceptron.check(decoder)


def cross_entropy(
    scores: Float[Array, "*n classes"], right: Int[Array, "*n"], cost: Float[Array, "*n"]
) -> Float[Array, ""]:
    """The sum of the right classes' negative log-probabilities, each times its cost."""
    import optax

    return jnp.vdot(cost, optax.softmax_cross_entropy_with_integer_labels(scores, right))


def _having(stages: Stages, weights: list[Any]) -> Stages:
    return tuple(replace(stage, weights=own) for stage, own in zip(stages, weights, strict=True))


def _layer_matrices(weights: Any) -> Any:
    """A mask of the weights that decay. As in Equinox, a layer's matrix is called `weight`."""
    return jax.tree.map_with_path(lambda path, _: "weight" in str(path[-1]), weights)


@compiled
def _start(learner: Neural, weights: list[Any]) -> State:
    return State(_copy(weights), _copy(weights), learner.directions().init(weights), jnp.float32(0))


@partial(compiled, updates_first=True)
def _learn(
    state: State,
    learner: Neural,
    objective: Objective,
    bare: Stages,
    minibatch: Any,
    peak: Array,
    progress: Array,
    seed: Array,
) -> tuple[State, Array]:
    import optax

    def loss(weights: list[Any]) -> Array:
        return objective(_having(bare, weights), minibatch, jax.random.key(seed))

    def descend(rate: Array, weights: Any, directions: Any) -> Any:
        return optax.tree_utils.tree_add_scale(weights, -rate, directions)

    value, gradient = jax.value_and_grad(loss)(state.weights)
    directions, optimiser = learner.directions().update(gradient, state.optimiser, state.weights)
    rates = objective.rates(bare, peak * triangle(WARM_UP, progress), progress)
    weights = jax.tree.map(descend, rates, state.weights, directions)
    average = optax.incremental_update(weights, state.average, 1 / (1 + MEMORY * state.steps))
    return State(weights, average, optimiser, state.steps + 1), value


@jax.jit
def _copy(weights: Any) -> Any:
    """A copy that survives the next step, which overwrites the original."""
    return jax.tree.map(jnp.copy, weights)
