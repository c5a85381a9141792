"""Training a linear graph parser: a pruner, the parser and a labeller."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Int

from arclab.data.batches import Corpus
from arclab.decoders import Decoder, Dual2, ExactDecoder
from arclab.errors import require
from arclab.learners import Crf, OnlineLearner
from arclab.pipeline import calibration
from arclab.pipeline.parser import Parser, note_cheaper_decoder
from arclab.scorers import Linear
from arclab.stages.base import Trained
from arclab.stages.plan import plan
from arclab.stages.targets import reachable_heads
from arclab.training.recipes import Recipe
from arclab.training.trainer import Trainer

PRUNER_RATE = 0.06

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinearGraph(Recipe):
    takes = (Decoder, Linear, OnlineLearner)

    def __post_init__(self) -> None:
        if self.scorer.joint_labels:
            fits = self.decoder.parts == ("arc",) and not isinstance(self.learner, Crf)
            advice = "it needs a first-order decoder (eisner1, mst, cky) and perceptron or mira"
            require(fits, "scorer.joint_labels", True, advice)

    def fit(self, trainer: Trainer) -> Parser:
        present = trainer.origin.present(self.scorer, trainer.train)
        stages = plan(
            present, trainer.origin.labels(trainer.train), self.decoder, self.scorer, self.pruner
        )
        labels = stages.labeller.labels.names
        gold, dev = trainer.corpora(stages.attributes, labels)
        judge, targets = trainer.judge_trees(labels), in_reach(trainer, self.decoder, gold)

        pruner = None
        if stages.pruner:
            learner = Crf(epochs=self.pruner.epochs, rate=PRUNER_RATE)
            lessons = targets if self.decoder.projective else gold  # else it has `Mst` for decoder
            pruner = trainer.fit("pruner", stages.pruner, learner, lessons)
            targets, dev = with_targets_kept(pruner, targets), with_candidates(trainer, pruner, dev)
        note_cheaper_decoder(self.decoder, targets)
        parser = trainer.fit(
            "parser", stages.parser, self.learner, targets, lambda p: judge(p.predict(dev))
        )

        heads = parse_dev(trainer, parser, dev)
        if self.scorer.joint_labels:
            labeller = Trained(stages.labeller, parser.weights)
        else:  # it learns on gold trees, and is judged on the parser's
            parsed = replace(dev, heads=heads, candidates=dev.candidates[:, :0])
            labeller = trainer.fit(
                *("labeller", stages.labeller, self.learner, gold),
                lambda labeller: {"las": judge(heads, labeller.predict(parsed))["las"]},
            )
        can_sum = isinstance(self.decoder, ExactDecoder)
        temperature = calibration.temperature(parser, dev, heads) if can_sum else None
        return Parser(parser, pruner=pruner, labeller=labeller, temperature=temperature)


def in_reach(trainer: Trainer, decoder: Decoder, gold: Corpus) -> Corpus:
    """The corpus with the trees that the decoder should learn."""
    targets = replace(gold, heads=reachable_heads(decoder, gold))
    unreachable = sum(map(any, gold.split(targets.heads != gold.heads)))
    trainer.facts["unreachable_trees"] = unreachable
    if unreachable:
        logger.info(
            "%s cannot build %d of the %d training trees; it learns the nearest that it can.",
            *(decoder.name, unreachable, len(gold.lengths)),
        )
    return targets


def parse_dev(trainer: Trainer, parser: Trained, dev: Corpus) -> Int[np.ndarray, " words"]:
    """Dev's heads. A dual decoder also reports on its certificates."""
    if not isinstance(parser.stage.decoder, Dual2):
        return parser.predict(dev)
    heads, certified, iterations = parser.run(dev, "certify")
    last_words = np.cumsum(dev.lengths) - 1
    trainer.facts["dev_certified"] = 100 * float(certified[last_words].mean())
    trainer.facts["dev_iterations"] = float(iterations[last_words].mean())
    logger.info(
        "%(dev_certified).1f%% of dev's trees are certified optimal,"
        " after %(dev_iterations).1f iterations on average.",
        trainer.facts,
    )
    return heads


def with_candidates(trainer: Trainer, pruner: Trained, dev: Corpus) -> Corpus:
    """Dev as the pruner leaves it."""
    kept = pruner.run(dev, "candidates", pruner.stage.threshold)
    trainer.facts["pruner_recall"] = 100 * float((kept == dev.heads[:, None]).any(1).mean())
    trainer.facts["pruner_heads_per_word"] = float((kept >= 0).sum(1).mean())
    logger.info(
        "The pruner keeps %(pruner_heads_per_word).1f heads a word,"
        " and %(pruner_recall).2f%% of dev's gold arcs.",
        trainer.facts,
    )
    return replace(dev, candidates=kept)


def with_targets_kept(pruner: Trained, targets: Corpus) -> Corpus:
    """The training corpus as the pruner leaves it, except that each word keeps its target."""
    likely = pruner.run(targets, "candidates", pruner.stage.training_threshold)
    return replace(targets, candidates=np.column_stack([targets.heads, likely]))
