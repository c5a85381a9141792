"""The neural graph parser, such as Dozat and Manning's (2017), and a perceptron over it.

Its stages are an encoder, the projection to each word's roles, perhaps a pruner, the parser and a
labeller. Only the first, the second and the last have weights, and they learn together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from arclab.data.batches import ABSENT
from arclab.data.corpus import Corpus
from arclab.decoders import Decoder
from arclab.decoders.parts import PARTS
from arclab.errors import require
from arclab.learners import Crf, Neural, NeuralPerceptron
from arclab.learners.trainer import Trainer
from arclab.models.graph import steps
from arclab.models.graph.losses import HeadSelection, TreeLoss
from arclab.models.graph.parser import GraphParser
from arclab.models.graph.pruner import Pruner, first_order
from arclab.models.graph.roles import NetworkParts, PerceptronParts, Projection
from arclab.models.labeller import label_head
from arclab.models.network import Head, HeadFactory, first_encoding, fit_network, with_defaults
from arclab.models.recipe import Recipe
from arclab.models.task import Task
from arclab.pipeline.stage import Stage, predict
from arclab.scorers import NeuralScorer


@dataclass(frozen=True)
class NeuralGraph(Recipe):
    """The recipe for a network under a graph decoder."""

    takes = (Decoder, NeuralScorer, Neural | Crf)

    def __post_init__(self) -> None:
        for part in self.decoder.parts:
            advice = f"a network scores {', '.join(PARTS)}"
            require(part in PARTS, f"a part of {self.decoder.name}", part, advice)

    @classmethod
    def usual_scorer(cls) -> str:
        return "biaffine"

    def fit(self, trainer: Trainer, task: Task, taggers: Sequence[HeadFactory]) -> list[Stage]:
        gold = task.train.with_targets(())
        targets = steps.reachable(self.decoder, gold)
        steps.report_targets(trainer, self.decoder, gold, targets)

        encoding = first_encoding(task, self.encoder)
        width, (parser, pruners) = encoding.encoder.width, self._searches()
        parser.warn_of_long_sentences(gold)
        heads = [
            *(tagger(task, width) for tagger in taggers),
            self._projection(task, width, gold, targets),
            *map(Head, [*pruners, parser]),
            label_head(task, width, self.scorer),
        ]
        learner = with_defaults(self._descent, task, encoding.encoder, self.scorer)
        network: Any = fit_network(trainer, task, learner, encoding, heads)
        *before, _, labeller = network

        task = task.after(*before)
        if pruners:
            steps.report_pruning(trainer, task.dev)
        if isinstance(self.learner, NeuralPerceptron):
            scores = task.evaluate([parser, labeller])
            trainer.facts |= {f"network_dev_{name}": score for name, score in scores.items()}
            encoded = predict([s for s in before if {"vectors", "roles"} & {*s.writes}], targets)
            encoded = replace(encoded, vectors=ABSENT)
            encoded = pruners[0].for_training(encoded) if pruners else encoded
            scorer = PerceptronParts(self._scorer, self._parts)
            parser = task.started(replace(parser, scorer=scorer), None)
            work = self.learner.perceptron.optimisation(parser, encoded)
            parser = trainer.fit("parser", work, lambda parser: task.evaluate([parser, labeller]))
        parser, parsed = steps.finished(trainer, task, parser)
        return [*before, parser, labeller.finished(gold, parsed.dev, task.has_tags)]

    def _searches(self) -> tuple[GraphParser, list[Pruner]]:
        """The parser that goes by the network's own scores, and any pruner, which does too."""
        scorer, pruning = NetworkParts(self._scorer, self._parts), self.pruner
        parser = GraphParser(scorer, self.decoder, pruning.applies_to(self.decoder))
        coarse = GraphParser(scorer, first_order(self.decoder))
        return parser, [Pruner(coarse, pruning.heads, pruning.threshold)] * parser.is_pruned

    def _projection(self, task: Task, width: int, gold: Corpus, targets: Corpus) -> Head:
        """Head selection can learn any gold tree. A loss on trees needs those within reach."""
        stage = Projection(self._scorer, self._parts, width)
        stage = task.started(stage, task.earlier_stage(Projection), number=1)
        loss: Any = HeadSelection()
        if (is_crf := isinstance(self.learner, Crf)) or len(self._parts) > 1:
            (parser, pruners), augment = self._searches(), self.learner.margin if is_crf else 1.0
            loss, gold = TreeLoss(parser, next(iter(pruners), None), is_crf, augment), targets
        words = gold.words(["heads", "cost"])
        return Head(stage, loss, lambda layout: layout.gather(words))

    @property
    def _scorer(self) -> NeuralScorer:
        """The scorer as a model keeps it, with no name of a file of the user's."""
        return replace(self.scorer, vectors=None) if "vectors" in vars(self.scorer) else self.scorer

    @property
    def _parts(self) -> tuple[str, ...]:
        return tuple(sorted(self.decoder.parts))

    @property
    def _descent(self) -> Neural:
        """The learner that moves the network's weights."""
        learner = self.learner
        if isinstance(learner, Crf):
            shared = {name: getattr(learner, name) for name in ("epochs", "average", "loss")}
            return Neural(**shared, rate=learner.rate)
        return learner.first_stage if isinstance(learner, NeuralPerceptron) else learner
