"""The parser of Weiss et al. 2015: a greedy network, and then a beam perceptron over its layers.

1. The network learns each of the oracle's transitions by itself (`network.py`).
2. It is frozen. For a configuration, φ joins its hidden layers and its softmax.
3. A perceptron learns a vector v for each transition, and a sequence scores Σ v[transition] · φ.
   It searches with a beam, and updates where the oracle's prefix falls out of that
   (`transitions/violations.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from arclab._support.loops import at
from arclab.data.batches import Example
from arclab.errors import require
from arclab.learners import Neural, NeuralPerceptron
from arclab.learners.online import Weights
from arclab.learners.trainer import Trainer
from arclab.models.network import Head, HeadFactory, first_encoding, fit_network, with_defaults
from arclab.models.recipe import Recipe
from arclab.models.task import Task
from arclab.models.transition.derivations import with_derivations
from arclab.models.transition.network import (
    LocalLoss,
    NetworkTransitions,
    network_layers,
    oracle_decisions,
)
from arclab.models.transition.parser import Score, TransitionParser, TransitionScorer
from arclab.pipeline.stage import Stage
from arclab.scorers.feedforward import FeedForward, Layer
from arclab.transitions import TransitionSystem
from arclab.transitions.configuration import Configuration


class PerceptronTransitions(TransitionScorer):
    """A transition scores v[transition] · φ, where φ joins some layers of a frozen network.

    With `log_p`, the network's own score is one more feature. Its weight, the last, starts at 1,
    so that learning starts from the network's beam search and not from nothing.
    """

    network: TransitionParser
    phi: tuple[Layer, ...]

    name = "layers"
    keys = ("network", "phi")
    fields = ("vectors",)

    @property
    def settings(self) -> dict[str, Any]:
        return self.network.scorer.settings | {"scorer.phi": self.phi}

    def initial(self, labels: int, transitions: int, key: Array) -> Weights:
        return jnp.zeros(transitions * sum(self._widths(transitions)) + 1).at[-1].set(1)

    def sentence(self, weights: Weights, transitions: int, example: Example) -> Score:
        layers = network_layers(self.network.weights, example)
        v, trust = weights[:-1].reshape(-1, transitions), weights[-1]
        # A block of v for each layer is faster than joining the layers.
        blocks = jnp.split(v, np.cumsum(self._widths(transitions))[:-1])

        def score(c: Configuration, legal: Array) -> tuple[Array, Array]:
            hidden, log_p = layers(c, legal)
            by_name = {"h1": hidden[0], "h2": hidden[-1], "p": jnp.exp(log_p), "log_p": log_p[:0]}
            phi = [by_name[layer] for layer in self.phi]
            own = jnp.where(legal & ("log_p" in self.phi), log_p, 0)
            return sum(map(jnp.dot, phi, blocks), trust * own), jnp.concatenate([*phi, own])

        return score

    def entries(self, features: Array, transition: Array, transitions: int) -> tuple[Array, Array]:
        phi, own = features[:-transitions], features[-transitions:]
        indices = jnp.append(
            jnp.arange(len(phi)) * transitions + transition, len(phi) * transitions
        )
        return jnp.uint32(indices), jnp.append(phi, at(own, transition))

    def _widths(self, transitions: int) -> list[int]:
        hidden = self.network.scorer.settings["scorer.hidden"]
        return [{"h1": hidden[0], "h2": hidden[-1], "p": transitions}.get(n, 0) for n in self.phi]


@dataclass(frozen=True)
class NeuralTransition(Recipe):
    """The recipe for a network under a transition system, and perhaps a perceptron over it."""

    takes = (TransitionSystem, FeedForward, Neural)

    def __post_init__(self) -> None:
        require(not self.pruner.enabled, "pruner.enabled", True, "it is for graph decoders")

    def fit(self, trainer: Trainer, task: Task, taggers: Sequence[HeadFactory]) -> list[Stage]:
        gold, task = task.train, with_derivations(trainer, task, self.decoder)
        encoding, *tagging, network = self._network(trainer, task, taggers)
        task = task.after(encoding, *tagging)
        trainer.facts |= {f"network_dev_{k}": v for k, v in task.evaluate([network]).items()}
        parser = replace(network, decoder=self.decoder)
        if isinstance(self.learner, NeuralPerceptron):
            scorer = PerceptronTransitions(network, self.scorer.phi)
            parser = task.started(replace(parser, scorer=scorer), None)
            work = self.learner.perceptron.optimisation(parser, encoding(task.train))
            parser = trainer.fit("parser", work, lambda parser: task.evaluate([parser]))
        return [encoding, *tagging, parser.finished(gold, task.dev, task.has_tags)]

    def _network(self, trainer: Trainer, task: Task, taggers: Sequence[HeadFactory]) -> Any:
        """The network learns and is scored greedily, so that a sweep over beams trains it once."""
        encoding = first_encoding(task, self.encoder)
        width = encoding.encoder.width
        scorer = NetworkTransitions(replace(self.scorer, vectors=None, phi=FeedForward.phi), width)
        system = replace(self.decoder, beam=1, update=None)
        greedy = TransitionParser(scorer, system, labels=task.labels)
        earlier = task.earlier_stage(TransitionParser)
        if earlier and isinstance(earlier.scorer, PerceptronTransitions):
            earlier = earlier.scorer.network  # a perceptron is void once its network changes
        greedy = task.started(greedy, earlier, number=1)

        heads = [tagger(task, width) for tagger in taggers]
        heads.append(Head(greedy, LocalLoss(), oracle_decisions(greedy, task.train)))
        learner = self.learner
        learner = learner.first_stage if isinstance(learner, NeuralPerceptron) else learner
        learner = with_defaults(learner, task, encoding.encoder, self.scorer)
        return fit_network(trainer, task, learner, encoding, heads)
