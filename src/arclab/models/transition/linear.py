"""The linear transition parser, with Zhang and Nivre's (2011) features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import jax.numpy as jnp
from jax import Array, lax

from arclab.data.batches import Example
from arclab.errors import require
from arclab.learners import OnlineLearner
from arclab.learners.online import Weights
from arclab.learners.trainer import Trainer
from arclab.models.network import HeadFactory
from arclab.models.recipe import Recipe
from arclab.models.task import Task
from arclab.models.templates import Templates
from arclab.models.transition.derivations import with_derivations
from arclab.models.transition.parser import Score, TransitionParser, TransitionScorer
from arclab.pipeline.stage import Stage
from arclab.scorers import Linear
from arclab.scorers.linear.configurations import ConfigurationFeatures
from arclab.transitions import TransitionSystem
from arclab.transitions.configuration import Configuration


class TemplateTransitions(Templates, TransitionScorer):
    """A feature has a weight for each transition, side by side in the table."""

    name = "templates"

    def initial(self, labels: int, transitions: int, key: Array) -> Weights:
        return self.table(transitions)

    def sentence(self, weights: Weights, transitions: int, example: Example) -> Score:
        features = ConfigurationFeatures(self.features, example)

        def score(c: Configuration, legal: Array) -> tuple[Array, Array]:
            indices = features(c)
            rows = (lax.dynamic_slice(weights, (index,), (transitions,)) for index in indices)
            return sum(rows, jnp.zeros(transitions)), indices

        return score

    def entries(self, features: Array, transition: Array, transitions: int) -> tuple[Array, Array]:
        return features + jnp.uint32(transition), jnp.ones(len(features))


@dataclass(frozen=True)
class LinearTransition(Recipe):
    """The recipe for templates under a transition system."""

    takes = (TransitionSystem, Linear, OnlineLearner)

    def __post_init__(self) -> None:
        require(not self.pruner.enabled, "pruner.enabled", True, "it is for graph decoders")
        reason = "it is for graph decoders; a transition always has its label"
        require(not self.scorer.joint_labels, "scorer.joint_labels", True, reason)

    def fit(self, trainer: Trainer, task: Task, taggers: Sequence[HeadFactory]) -> list[Stage]:
        present, part = task.attributes(self.scorer), "transition"
        self.scorer.check_extra(present, [part])
        features = self.scorer.features(self.scorer.templates([part]), present, part)
        features = task.features(self.scorer, features, task.earlier_stage(TransitionParser))
        gold, task = task.train, with_derivations(trainer, task, self.decoder)
        # From zero weights, early update takes many epochs to reach the ends of sentences, and a
        # loss-augmented beam fills with one arc under many labels.
        decoder = replace(self.decoder, update=self.decoder.update or "max_violation")
        learner = replace(self.learner, augment=self.learner.augment or 0.0)
        parser = TransitionParser(TemplateTransitions(features), decoder, labels=task.labels)
        parser = task.started(parser, task.earlier_stage(TransitionParser))
        work = learner.optimisation(parser, task.train)
        parser = trainer.fit("parser", work, lambda parser: task.evaluate([parser]))
        return [parser.finished(gold, task.dev, task.has_tags)]
