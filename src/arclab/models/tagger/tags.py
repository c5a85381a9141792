"""Where a parser's tags come from: the input, or a tagger of its own."""

import logging
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

import numpy as np

from arclab._support.settings import Configurable, Range
from arclab.data import overlap
from arclab.data.corpus import Corpus
from arclab.errors import require
from arclab.learners import Crf, Mira, OnlineLearner
from arclab.learners.trainer import Trainer
from arclab.models.network import HeadFactory
from arclab.models.tagger.neural import tag_head
from arclab.models.tagger.viterbi import Tagger
from arclab.models.task import Task
from arclab.pipeline.stage import Stage
from arclab.scorers.linear import templates
from arclab.scorers.linear.features import Features

BITS = 22
BLOCKS = 10  # of sentences in a fold: a document should mostly stay together, and a genre not

logger = logging.getLogger(__name__)


class Tagging(NamedTuple):
    """How a parser gets its tags."""

    task: Task  # as the parser is to see it
    stages: tuple[Stage, ...] = ()  # trained taggers, which run before it
    heads: tuple[HeadFactory, ...] = ()  # taggers that are to share its encoder
    after: tuple[Stage, ...] = ()  # trained stages that run after it


@dataclass(frozen=True)
class Tags(Configurable):
    """The parser reads the input's own tags."""

    section = "tags"
    name = "gold"

    def fit(self, trainer: Trainer, task: Task, shares_encoder: bool) -> Tagging:
        """Train any taggers.

        Args:
            trainer: Runs their epochs.
            task: The data. A sentence teaches them only the tags that it has.
            shares_encoder: The parser has an encoder that is also to serve the taggers.
        """
        return Tagging(task)


@dataclass(frozen=True)
class PredictedTags(Tags):
    """The model predicts UPOS, and needs only words.

    In training, each sentence is tagged by a tagger that has not seen it (jackknifing), so that
    the parser learns how far to trust a tag. A pretrained encoder serves the tagger instead.

    Args:
        folds: For jackknifing.
        learner: The linear tagger's.
    """

    folds: Annotated[int, Range(2, 100)] = 5
    learner: OnlineLearner = field(default=Mira(epochs=8, average=False))

    name = "predicted"

    def __post_init__(self) -> None:
        super().__post_init__()
        advice = "the tagger needs Perceptron or Mira"
        require(not isinstance(self.learner, Crf), "tags.learner", "Crf", advice)

    def fit(self, trainer: Trainer, task: Task, shares_encoder: bool) -> Tagging:
        given = task.train.column("upos")
        is_gold = np.logical_and.reduceat(given != "_", task.train.starts)
        require(
            any(is_gold), "tags", "predicted", "no training sentence has UPOS for all its words"
        )
        if shares_encoder:
            return Tagging(replace(task, dev=_bare(task.dev), columns=("form",)), (), (tag_head,))
        if lacking := int((~is_gold).sum()):
            logger.info("%d training sentence(s) lack UPOS, and do not teach the tagger.", lacking)

        earlier, seen = task.earlier_stage(Tagger), given[np.repeat(is_gold, task.train.lengths)]
        old = earlier.tags if earlier else ()
        names = np.array([*old, *sorted(set(seen) - set(old))], object)
        features = Features(tuple(sorted(templates.tagger())), BITS)
        first = task.started(Tagger(earlier.features if earlier else features, (*names,)), earlier)
        numbers = (given[:, None] == names).argmax(1).astype(np.int32)
        train = replace(_bare(task.train), tags=numbers, cost=np.ones(len(given), np.float32))
        dev, dev_tags = _bare(task.dev), task.dev.column("upos")

        def found(tagger: Tagger, corpus: Corpus) -> np.ndarray:
            return names[tagger.each(tagger.best, tagger.words(corpus), corpus)]

        def evaluate(tagger: Tagger) -> dict[str, float]:
            return {"upos": 100 * float((found(tagger, dev) == dev_tags).mean())}

        tagger = trainer.fit(
            "tagger", self.learner.optimisation(first, train.only(is_gold)), evaluate
        )
        tags, fold = found(tagger, train), self._folds(train, is_gold)
        for held_out in (is_gold & (fold == f) for f in range(self.folds)):
            if held_out.any() and (rest := is_gold & ~held_out).any():
                other = trainer.fit("jackknife", self.learner.optimisation(first, train.only(rest)))
                tags[np.repeat(held_out, train.lengths)] = found(other, train.only(held_out))

        right = (tags == given)[np.repeat(is_gold, train.lengths)]
        trainer.facts["jackknife_upos"] = 100 * float(right.mean())
        message = "The tagger is right for %.2f%% of dev's words, and jackknifed %.2f%% of train's."
        logger.info(message, evaluate(tagger)["upos"], trainer.facts["jackknife_upos"])
        task = task.with_train(train.filled("upos", tags).sentences)
        return Tagging(replace(task, dev=tagger(dev)), (tagger,))

    def _folds(self, train: Corpus, is_gold: np.ndarray) -> np.ndarray:
        """Each sentence's fold. Copies of a sentence share one, or they would tag each other."""
        number, count = np.cumsum(is_gold) - 1, is_gold.sum()
        blocks = self.folds * BLOCKS
        fold = (number * blocks // count if count >= blocks else number) % self.folds
        keys = overlap.keys(train.sentences)
        _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
        return fold[first[copy_of]]


def _bare(corpus: Corpus) -> Corpus:
    """The corpus with no lemmas or tags."""
    hidden = ("lemma", "upos", "xpos", "feats")
    return corpus.with_sentences(s.without_columns(*hidden) for s in corpus.sentences)
