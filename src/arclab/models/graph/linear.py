"""The linear graph parser: a pruner, the parser and a labeller, trained in turn."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from arclab.data.batches import Example
from arclab.data.corpus import Corpus
from arclab.decoders import Decoder
from arclab.errors import require
from arclab.learners import Crf, OnlineLearner
from arclab.learners.online import Weights
from arclab.learners.trainer import Trainer
from arclab.models.graph import steps
from arclab.models.graph.joint import JointParser
from arclab.models.graph.parser import GraphParser
from arclab.models.graph.pruner import Pruner, first_order
from arclab.models.graph.scoring import PartScorer
from arclab.models.labeller import LABEL_PARTS, Labeller, TemplateLabels
from arclab.models.network import HeadFactory
from arclab.models.recipe import Recipe
from arclab.models.task import Task
from arclab.models.templates import Templates
from arclab.pipeline.stage import Stage
from arclab.scorers import Linear
from arclab.scorers.linear import templates
from arclab.scorers.linear.features import SentenceFeatures

PRUNER_RATE, PRUNER_BITS = 0.06, 20


class TemplateParts(Templates, PartScorer):
    """A part scores the sum of the weights of its hashed features."""

    name = "templates"

    @property
    def kinds(self) -> Collection[str]:
        return self.features.by_part

    def initial(self) -> Weights:
        return self.table()

    def sentence(self, example: Example) -> SentenceFeatures:
        return SentenceFeatures(self.features, example)


@dataclass(frozen=True)
class LinearGraph(Recipe):
    """The recipe for templates under a graph decoder."""

    takes = (Decoder, Linear, OnlineLearner)

    def __post_init__(self) -> None:
        if self.scorer.joint_labels:
            fits = self.decoder.parts == ("arc",) and not isinstance(self.learner, Crf)
            advice = "it needs a first-order decoder (eisner1, mst, cky) and perceptron or mira"
            require(fits, "scorer.joint_labels", True, advice)

    def fit(self, trainer: Trainer, task: Task, taggers: Sequence[HeadFactory]) -> list[Stage]:
        present = task.attributes(self.scorer)
        parser, labeller = self.stages(task, present)
        parser = task.started(parser, task.earlier_stage(GraphParser))
        gold = task.train.with_targets(task.labels.names)
        targets = steps.reachable(self.decoder, gold)
        steps.report_targets(trainer, self.decoder, gold, targets)

        pruners = []
        if parser.is_pruned:  # if the parser allows crossing arcs, the pruner builds every tree
            trees = targets if self.decoder.projective else gold
            pruners = [self._pruner(trainer, task, present, trees)]
            targets, task = pruners[0].for_training(targets), task.after(*pruners)
            steps.report_pruning(trainer, task.dev)
        parser.warn_of_long_sentences(targets)
        work = self.learner.optimisation(parser, targets)
        parser = trainer.fit("parser", work, lambda parser: task.evaluate([parser]))
        parser, parsed = steps.finished(trainer, task, parser)

        if self.scorer.joint_labels:
            labeller = labeller.having(parser.weights)
        else:  # it learns on gold trees, and is scored on the parser's
            labeller = task.started(labeller, task.earlier_stage(Labeller))
            work = self.learner.optimisation(labeller, gold)
            labeller = trainer.fit("labeller", work, lambda s: {"las": parsed.evaluate([s])["las"]})
        return [*pruners, parser, labeller.finished(gold, parsed.dev, task.has_tags)]

    def stages(self, task: Task, present: Collection[str]) -> tuple[GraphParser, Labeller]:
        """The parser and the labeller with no weights yet, for data with these attributes."""
        scorer, decoder, is_joint = self.scorer, self.decoder, self.scorer.joint_labels
        scorer.check_extra(present, [*decoder.parts, *LABEL_PARTS])
        for_heads, for_labels = scorer.templates(decoder.parts), scorer.templates(LABEL_PARTS)
        if is_joint:
            every = scorer.templates(["label"])
            for_labels = [t for t in every if all(atom.role in "hm" for atom in t.atoms)]
            for_heads += for_labels
        labels = scorer.features(for_labels, present, "label")
        labels = task.features(scorer, labels, task.earlier_stage(Labeller))
        parts = scorer.features(for_heads, present, "arc")
        parts = task.features(scorer, parts, task.earlier_stage(GraphParser))

        search = TemplateParts(parts), decoder, self.pruner.applies_to(decoder)
        parser = JointParser(*search, labels=task.labels) if is_joint else GraphParser(*search)
        return parser, Labeller(TemplateLabels(labels), labels=task.labels)

    def _pruner(
        self, trainer: Trainer, task: Task, present: Collection[str], targets: Corpus
    ) -> Pruner:
        features = self.scorer.features(templates.coarse(), present, "arc")
        scorer = TemplateParts(replace(features, bits=min(features.bits, PRUNER_BITS)))
        earlier = task.earlier_stage(Pruner)
        parser = GraphParser(scorer, first_order(self.decoder))
        parser = task.started(parser, earlier.parser if earlier else None)
        work = Crf(epochs=self.pruner.epochs, rate=PRUNER_RATE).optimisation(parser, targets)
        return Pruner(trainer.fit("pruner", work), self.pruner.heads, self.pruner.threshold)
