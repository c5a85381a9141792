"""Where a parser's tags come from: the input, or a tagger of its own."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Annotated, NamedTuple

import numpy as np
from jaxtyping import Int

from arclab._support.settings import Configurable, Range
from arclab.data import Sentence, Word, overlap
from arclab.data.batches import ABSENT
from arclab.data.corpus import Corpus
from arclab.errors import require
from arclab.learners import Crf, Mira, OnlineLearner
from arclab.learners.trainer import Trainer
from arclab.models.network import HeadFactory
from arclab.models.tagger.lemmatiser import LemmaModel, Lemmatiser
from arclab.models.tagger.lexicon import Lexicon, TagFeatures
from arclab.models.tagger.morphology import MorphologicalTagger
from arclab.models.tagger.neural import morphology_head, tag_head
from arclab.models.tagger.tagset import TagSet, tag_of
from arclab.models.tagger.viterbi import Tagger
from arclab.models.task import Task
from arclab.pipeline.stage import Stage, predict
from arclab.scorers.linear import templates
from arclab.scorers.linear.features import Features

BITS = 22
BLOCKS = 10  # of sentences in a fold: a document should mostly stay together, and a genre not
Folds = Int[np.ndarray, " sentences"]  # each sentence's fold, or -1 if it teaches no tags
Stages = tuple[Stage, ...]

logger = logging.getLogger(__name__)


class Tagging(NamedTuple):
    """How a parser gets its tags."""

    task: Task  # as the parser is to see it
    stages: tuple[Stage, ...] = ()  # trained taggers, which run before it
    heads: tuple[HeadFactory, ...] = ()  # taggers that are to share its encoder
    after: tuple[Stage, ...] = ()  # trained stages that need those heads' tags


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
        is_gold = np.logical_and.reduceat(task.train.column("upos") != "_", task.train.starts)
        require(any(is_gold), "tags", self.name, "no training sentence has UPOS for all its words")
        if shares_encoder:
            return self._over_encoder(replace(task, dev=_bare(task.dev), columns=("form",)))
        if lacking := int((~is_gold).sum()):
            logger.info("%d training sentence(s) lack UPOS, and do not teach the tagger.", lacking)
        stages, train = self._linear(trainer, task, self._folds(task.train, is_gold))

        is_right = train.column("upos") == task.train.column("upos")
        accuracy = 100 * float(is_right[np.repeat(is_gold, train.lengths)].mean())
        logger.info("Jackknifed, the tagger is right for %.2f%% of train's UPOS.", accuracy)
        trainer.facts["jackknife_upos"] = accuracy
        dev = Corpus.of(predict(stages, _bare(task.dev)).sentences)
        return Tagging(replace(task.with_train(train.sentences), dev=dev), stages)

    def _over_encoder(self, task: Task) -> Tagging:
        return Tagging(task, heads=(tag_head,))

    def _linear(self, trainer: Trainer, task: Task, fold: Folds) -> tuple[Stages, Corpus]:
        """The trained stages, and the training sentences with jackknifed tags."""
        given, earlier = task.train.column("upos"), task.earlier_stage(Tagger)
        old, seen = earlier.tags if earlier else (), given[np.repeat(fold >= 0, task.train.lengths)]
        names = (*old, *sorted(set(seen) - set(old)))
        features = Features(tuple(sorted(templates.tagger())), BITS)
        first = task.started(Tagger(earlier.features if earlier else features, names), earlier)
        numbers = (given[:, None] == np.array(names, object)).argmax(1).astype(np.int32)
        train = replace(_bare(task.train), tags=numbers, cost=np.ones(len(given), np.float32))
        train.hashes(first.attributes)  # once, for all folds
        return self._jackknife(trainer, first, train, fold, _bare(task.dev), task.dev)

    def _jackknife(
        self, trainer: Trainer, first: Stage, train: Corpus, fold: Folds, dev: Corpus, gold: Corpus
    ) -> tuple[Stages, Corpus]:
        """Train a tagger on all folds, and tag each fold with one that is trained on the others."""
        right = {column: gold.column(column) for column in first.writes[::-1]}

        def evaluate(tagger: Stage) -> dict[str, float]:
            found = tagger(dev)
            hits = {column: found.column(column) == values for column, values in right.items()}
            hits |= {"tags": np.all([*hits.values()], 0)} if len(hits) > 1 else {}
            return {name: 100 * float(each.mean()) for name, each in hits.items()}

        def tagged(number: int, part: Corpus) -> Corpus:
            if number < 0 or not (rest := (fold >= 0) & (fold != number)).any():
                return tagger(part)
            other = trainer.fit("jackknife", self.learner.optimisation(first, train.only(rest)))
            return other(part)

        work = self.learner.optimisation(first, train.only(fold >= 0))
        tagger = trainer.fit("tagger", work, evaluate)
        return (tagger,), _by_fold(train, fold, tagged)

    def _folds(self, train: Corpus, is_gold: np.ndarray) -> Folds:
        """Each sentence's fold. Copies of a sentence share one, or they would tag each other."""
        number, count = np.cumsum(is_gold) - 1, is_gold.sum()
        blocks = self.folds * BLOCKS
        fold = (number * blocks // count if count >= blocks else number) % self.folds
        keys = overlap.keys(train.sentences)
        _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
        return np.where(is_gold, fold[first[copy_of]], -1)


@dataclass(frozen=True)
class AllTags(PredictedTags):
    """The model predicts UPOS, XPOS, FEATS and lemmas, and its parser reads them all."""

    learner: OnlineLearner = field(default=Mira(epochs=6))

    name = "all"

    def _over_encoder(self, task: Task) -> Tagging:
        return Tagging(task, heads=(morphology_head,), after=_lemmatisers(task))

    def _linear(self, trainer: Trainer, task: Task, fold: Folds) -> tuple[Stages, Corpus]:
        earlier, looked_up = (
            task.earlier_stage(MorphologicalTagger),
            task.earlier_stage(TagFeatures),
        )

        def words_outside(number: int) -> Iterator[Word]:
            return _words(compress(task.train.sentences, (fold >= 0) & (fold != number)))

        def features(number: int) -> TagFeatures:
            known = looked_up.lexicon if looked_up else Lexicon()
            return TagFeatures(known.with_words(words_outside(number)))

        # The lexicon is jackknifed too, or the tagger would never meet an unknown word.
        tagset = (earlier.tagset if earlier else TagSet()).extended(map(tag_of, words_outside(-1)))
        train = replace(_bare(task.train), tags=tagset.numbers(task.train))
        train = _by_fold(train, fold, lambda number, part: features(number)(part))
        first, whole = task.started(MorphologicalTagger(tagset), earlier), features(-1)
        dev = whole(_bare(task.dev))
        taggers, train = self._jackknife(trainer, first, train, fold, dev, task.dev)

        def lemmatised(number: int, part: Corpus) -> Corpus:
            model = _earlier_lemmas(task).with_words(words_outside(number))
            return Lemmatiser(replace(model, ranker=lemmatisers[0].model.ranker))(part)

        lemmatisers = _lemmatisers(task)
        train = _by_fold(train, fold, lemmatised) if lemmatisers else train
        return (whole, *taggers, *lemmatisers), train


def _lemmatisers(task: Task) -> tuple[Lemmatiser, ...]:
    """One, or none for a treebank without lemmas."""
    model = _earlier_lemmas(task).with_words(_words(task.train.sentences))
    return (Lemmatiser(model.trained()),) if model.entries else ()


def _earlier_lemmas(task: Task) -> LemmaModel:
    earlier = task.earlier and task.earlier.find(Lemmatiser)
    return earlier.model if earlier else LemmaModel()


def _by_fold(corpus: Corpus, fold: Folds, annotated: Callable[[int, Corpus], Corpus]) -> Corpus:
    """The corpus with the columns and tag features that each fold gets, in the first order."""
    parts = [
        annotated(number, corpus.only(fold == number)) for number in sorted(set(fold.tolist()))
    ]
    sentences = [sentence for part in parts for sentence in part.sentences]
    corpus = corpus.with_sentences(sentences[i] for i in fold.argsort(stable=True).argsort())
    if parts[0].tag_features is ABSENT:
        return corpus
    order = np.repeat(fold, corpus.lengths).argsort(stable=True).argsort()
    return replace(corpus, tag_features=np.vstack([part.tag_features for part in parts])[order])


def _words(sentences: Iterable[Sentence]) -> Iterator[Word]:
    return (word for sentence in sentences for word in sentence.words)


def _bare(corpus: Corpus) -> Corpus:
    """The corpus with no lemmas or tags."""
    hidden = ("lemma", "upos", "xpos", "feats")
    return corpus.with_sentences(s.without_columns(*hidden) for s in corpus.sentences)
