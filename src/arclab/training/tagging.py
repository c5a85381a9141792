"""Where a parser's tags come from: the input, or a tagger of its own."""

import logging
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from arclab.data.batches import Corpus
from arclab.errors import require
from arclab.learners import Crf, Mira, OnlineLearner
from arclab.scorers import templates
from arclab.scorers.features import Features
from arclab.stages.base import Trained
from arclab.stages.tagging import TagStage
from arclab.training.trainer import Trainer

BITS = 22
BLOCKS = 10  # of sentences in a fold: a document should mostly stay together, and a genre not

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tags:
    """The input's own."""

    def fit(self, trainer: Trainer, gold_sentences: int) -> Trained[TagStage] | None:
        return None


@dataclass(frozen=True)
class PredictedTags(Tags):
    """The parser sees only words and predicted UPOS.

    In training, each sentence is tagged by a tagger that has not seen it (jackknifing), so that
    the parser learns how far to trust a tag.
    """

    folds: int = 5
    learner: OnlineLearner = field(default=Mira(epochs=8, average=False))

    def __post_init__(self) -> None:
        require(2 <= self.folds <= 100, "tags.folds", self.folds, "it should be from 2 to 100")
        advice = "the tagger needs Perceptron or Mira"
        require(not isinstance(self.learner, Crf), "tags.learner", "Crf", advice)

    def fit(self, trainer: Trainer, gold_sentences: int) -> Trained[TagStage]:
        """It learns from the first sentences, and replaces the tags of all that the trainer has."""
        is_gold = np.array([all(w.upos.strip() != "_" for w in s.words) for s in trainer.train])
        is_gold[gold_sentences:] = False
        gold = list(compress(trainer.train, is_gold))
        require(bool(gold), "tags", "predicted", "no training sentence has UPOS for all its words")
        if lacking := gold_sentences - len(gold):
            logger.info(
                "%d training sentence(s) lack some UPOS, and do not teach the tagger.", lacking
            )
        given = np.array([word.upos.strip() for s in trainer.train for word in s.words])
        names = np.array(trainer.origin.tags({w.upos.strip() for s in gold for w in s.words}))
        stage = TagStage(Features(tuple(sorted(templates.tagger())), BITS), tuple(names.tolist()))
        train, dev = (Corpus.of(split, stage.attributes) for split in (trainer.train, trainer.dev))
        train = replace(train, labels=(given[:, None] == names).argmax(1).astype(np.int32))
        dev_tags = np.array([word.upos.strip() for s in trainer.dev for word in s.words])

        def judge(tagger: Trained[TagStage]) -> dict[str, float]:
            return {"upos": 100 * float((names[tagger.predict(dev)] == dev_tags).mean())}

        number = np.cumsum(is_gold) - 1
        fold = number * self.folds * BLOCKS // len(gold) % self.folds
        if len(gold) < self.folds * BLOCKS:
            fold = number % self.folds
        tagger = trainer.fit("tagger", stage, self.learner, train.only(is_gold), judge)
        found = tagger.predict(train)
        for held_out in (is_gold & (fold == f) for f in range(self.folds)):
            if held_out.any() and (rest := is_gold & ~held_out).any():
                other = trainer.fit("jackknife", stage, self.learner, train.only(rest))
                found[np.repeat(held_out, train.lengths)] = other.predict(train.only(held_out))

        right = (found == train.labels)[np.repeat(is_gold, train.lengths)]
        trainer.facts["jackknife_upos"] = 100 * float(right.mean())
        message = (
            "The tagger is right for %.2f%% of dev's words, and jackknifed for %.2f%% of train's."
        )
        logger.info(message, judge(tagger)["upos"], trainer.facts["jackknife_upos"])
        trainer.train = stage.tagged(trainer.train, train, found)
        trainer.dev = stage.tagged(trainer.dev, dev, tagger.predict(dev))
        return tagger
