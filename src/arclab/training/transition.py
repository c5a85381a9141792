"""Training a transition parser: a linear one, or a network and perhaps a perceptron over it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from arclab.data import lifting
from arclab.data.batches import Corpus
from arclab.errors import require
from arclab.learners import Neural, NeuralPerceptron, OnlineLearner
from arclab.pipeline.parser import Parser
from arclab.scorers import FeedForward, Linear
from arclab.stages.base import Trained
from arclab.stages.derivations import derivations
from arclab.stages.feedforward import FeedForwardStage, LayersStage
from arclab.stages.labels import Labels
from arclab.stages.transition import TemplateTransitionStage
from arclab.training.recipes import Recipe
from arclab.training.trainer import Judge, Trainer
from arclab.transitions import TransitionSystem

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _TransitionRecipe(Recipe):
    def __post_init__(self) -> None:
        require(not self.pruner.enabled, "pruner.enabled", True, "it is for graph decoders")

    def prepare(
        self, trainer: Trainer, attributes: tuple[str, ...]
    ) -> tuple[Labels, Corpus, Judge]:
        """The labels, the training corpus with the oracle's transitions, and a judge on dev."""
        labels = trainer.origin.labels(trainer.train)
        gold, dev = trainer.corpora(attributes, labels.names)
        derivation, reached = derivations(self.decoder, labels, gold)
        trainer.facts["unreachable_trees"] = lifted = int((~reached).sum())
        if lifted:
            logger.info(
                "%s cannot build %d of the %d training trees; their crossing arcs are lifted.",
                *(self.decoder.name, lifted, len(reached)),
            )
            trainer.train = [
                s if is_reached else s.with_tree(lifting.lift(s).heads, s.labels)
                for s, is_reached in zip(trainer.train, reached, strict=True)
            ]
            labels = trainer.origin.labels(trainer.train)  # one of several roots may have a new one
            heads = np.array([head for s in trainer.train for head in s.heads], np.int32)
            gold = replace(gold, heads=heads)
            derivation, _ = derivations(self.decoder, labels, gold)
        judge = trainer.judge_trees(labels.names)
        return labels, replace(gold, derivation=derivation), lambda p: judge(*p.predict(dev))


@dataclass(frozen=True)
class LinearTransition(_TransitionRecipe):
    takes = (TransitionSystem, Linear, OnlineLearner)

    def __post_init__(self) -> None:
        super().__post_init__()
        reason = "it is for graph decoders; a transition always has its label"
        require(not self.scorer.joint_labels, "scorer.joint_labels", True, reason)

    def fit(self, trainer: Trainer) -> Parser:
        present = trainer.origin.present(self.scorer, trainer.train)
        self.scorer.check_extra(present, ["transition"])
        features = self.scorer.features(
            self.scorer.templates(["transition"]), present, "transition"
        )
        labels, gold, judge = self.prepare(trainer, features.attributes)
        # From zero weights, early update takes many epochs to reach the ends of sentences, and a
        # loss-augmented beam fills with one arc under many labels.
        decoder = replace(self.decoder, update=self.decoder.update or "max_violation")
        learner = replace(self.learner, augment=self.learner.augment or 0.0)
        stage = TemplateTransitionStage(features, decoder=decoder, labels=labels)
        return Parser(trainer.fit("parser", stage, learner, gold, judge))


@dataclass(frozen=True)
class NeuralTransition(_TransitionRecipe):
    takes = (TransitionSystem, FeedForward, Neural)

    def fit(self, trainer: Trainer) -> Parser:
        lexicon, vectors = trainer.origin.lexicon(
            trainer.train, self.scorer.columns, self.scorer.vectors
        )
        labels, gold, judge = self.prepare(trainer, lexicon.attributes)
        # The network learns and is judged without the beam, so all later stages can share it.
        greedy = FeedForwardStage(
            decoder=replace(self.decoder, beam=1, update=None),
            labels=labels,
            settings=replace(self.scorer, vectors=None, phi=FeedForward.phi),
            lexicon=lexicon,
            frozen=vectors,
        )
        has_perceptron = isinstance(self.learner, NeuralPerceptron)
        learner = self.learner.first_stage if has_perceptron else self.learner
        network = trainer.fit("network", greedy, learner, gold, judge)
        trainer.facts |= {f"network_dev_{name}": score for name, score in judge(network).items()}
        if not has_perceptron:
            return Parser(Trained(replace(greedy, decoder=self.decoder), network.weights))
        stage = LayersStage(
            decoder=self.decoder, labels=labels, phi=self.scorer.phi, frozen=network
        )
        return Parser(trainer.fit("parser", stage, self.learner.perceptron, gold, judge))
