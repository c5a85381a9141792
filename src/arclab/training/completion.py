"""Completing partly annotated sentences, so that any parser can learn from them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from arclab.data import Sentence
from arclab.data.batches import ABSENT, Example
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.data.sentence import FREE
from arclab.decoders import Eisner1, Scores
from arclab.decoders.counts import PartCounts
from arclab.decoders.parts import Parts
from arclab.errors import ArclabError
from arclab.learners import Crf, Mira
from arclab.learners.online import Outcome
from arclab.learners.sparse import Differences
from arclab.learners.trainer import Trainer
from arclab.models.graph.linear import TemplateParts
from arclab.models.graph.parser import GraphParser
from arclab.models.labeller import LABEL_PARTS, Labeller, TemplateLabels
from arclab.models.labeller.templates import best_labels
from arclab.models.task import Task
from arclab.pipeline import keeping
from arclab.pipeline.parser import Parser
from arclab.scorers import Linear

EPOCHS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LatentCrf(Crf):
    """A first-order CRF that raises the probability of all the trees that have the given arcs."""

    def search(self, stage: Any, example: Example) -> Outcome:
        """Δf = E[f | the given arcs] - E[f]. The loss is minus their log-probability."""

        def visit(counts: PartCounts, parts: Parts, p: Array) -> PartCounts:
            return counts.minus(parts["arc"], p) if "arc" in parts else counts

        def minus_expected(scores: Scores) -> tuple[Array, PartCounts]:
            empty = PartCounts.of_target(jnp.zeros((scores.size, 2), int), jnp.int32(0))
            return stage.exact_for(example).expect(scores, visit, empty)

        features = stage.scorer.sentence(example)
        scores = stage.scores(example._replace(given=ABSENT), 0, features)
        log_all, every = minus_expected(scores)
        log_given, given = minus_expected(replace(scores, arc=example.masked(scores.arc)))
        counts = {"every": every, "given": given._replace(weights=-given.weights)}
        differences = Differences.of(
            lambda _: counts, lambda _, h, m: features.indices("arc", h, m), 1
        )
        return differences, (log_all - log_given)[None]


@dataclass(frozen=True, kw_only=True)
class LatentMira(Mira):
    """MIRA for a labeller, where whichever label it predicts is right if the target is -1."""

    def search(self, stage: Any, example: Example) -> Outcome:
        is_known, found = example.labels >= 0, best_labels(stage.scores(example), example.length)
        labels = jnp.where(is_known, example.labels, found)
        return super().search(stage, example._replace(labels=labels, cost=example.cost * is_known))


def completed(
    trainer: Trainer, task: Task, sentences: Sequence[Sentence], scorer: Linear, single_root: bool
) -> Task:
    """The task with whole trees, in which a mistake on a guessed head costs nothing.

    The guesses are those of the earlier model, or of a first-order one that learns from the
    sentences as they are.

    Args:
        trainer: Trains that model, and records the counts.
        task: The data.
        sentences: The task's training sentences, with all their own columns.
        scorer: The features for that model.
        single_root: Whether a tree has only one root.
    """
    if not any("_" in (word.head, word.deprel) for s in sentences for word in s.words):
        return task
    labels = _given_labels(sentences, task.earlier.labels if task.earlier else Labels((), ()))
    is_partial = [FREE in s.given_heads or not _is_labelled(s, labels) for s in sentences]
    if not any(is_partial):
        return task
    is_used = np.array([max(s.given_heads) != FREE for s in sentences])
    if not is_used.any():
        raise ArclabError(f"{sentences[0].source}: no word has a HEAD, so it can teach nothing")
    chosen = np.flatnonzero(is_used & is_partial).tolist()
    partial, train = [sentences[i] for i in chosen], list(task.train.sentences)
    is_given = np.array([head != FREE for s in sentences for head in s.given_heads])
    trainer.facts |= {
        "partial_sentences": len(partial),
        "completed_heads": int((np.repeat(is_used, task.train.lengths) & ~is_given).sum()),
        "unannotated_sentences": int((~is_used).sum()),
    }
    logger.info(
        "%(partial_sentences)d training sentence(s) are partly annotated; a model guesses their"
        " %(completed_heads)d missing heads, and their missing labels."
        " %(unannotated_sentences)d with no head at all are left out.",
        trainer.facts,
    )
    if partial:
        used = list(compress(sentences, is_used))
        model = task.earlier or _latent_model(trainer, task, used, labels, scorer, single_root)
        for i, tree in zip(chosen, model.parse(partial, keep_heads=True), strict=True):
            given = _fitting(sentences[i], tree.heads, labels)
            names = (guess if x == "_" else x for x, guess in zip(given, tree.labels, strict=True))
            train[i] = train[i].with_tree(tree.heads, names)
    whole = replace(task.train.with_sentences(train), cost=task.train.cost * is_given)
    return replace(task, train=whole.only(is_used))


def _latent_model(
    trainer: Trainer,
    task: Task,
    sentences: Sequence[Sentence],
    labels: Labels,
    scorer: Linear,
    single_root: bool,
) -> Parser:
    present, corpus = scorer.present(sentences), Corpus.of(sentences)
    arcs = TemplateParts(scorer.features(scorer.templates(["arc"]), present, "arc"))
    parser = task.started(GraphParser(arcs, Eisner1(single_root)), None)
    partial = keeping.with_given(corpus, [parser])
    parser = trainer.fit("completion", LatentCrf(epochs=EPOCHS).optimisation(parser, partial))

    for_labels = TemplateLabels(scorer.features(scorer.templates(LABEL_PARTS), present, "label"))
    labeller = task.started(Labeller(for_labels, labels=labels), None)
    heads = corpus.split(keeping.before_labelling(parser(partial), [labeller]).heads)
    trees = [s.with_tree(h, _fitting(s, h, labels)) for s, h in zip(sentences, heads, strict=True)]
    gold = replace(corpus, sentences=trees, cost=np.ones(corpus.lengths.sum(), np.float32))
    work = LatentMira(epochs=EPOCHS).optimisation(labeller, gold.with_targets(labels.names))
    return Parser((parser, trainer.fit("completion_labels", work)))


def _given_labels(sentences: Sequence[Sentence], known: Labels) -> Labels:
    """`_` is a label like any other where no arc of its kind has another."""
    arcs = {arc for s in sentences for arc in zip(s.given_heads, s.labels, strict=True)}
    of_root = {label for head, label in arcs if head == 0}.union(known.of_root) or {"root"}
    of_words = {label for head, label in arcs if head > 0 or (head and label not in of_root)}
    of_words = of_words.union(known.of_words) or {"dep"}
    first, second = (tuple(sorted(some - {"_"} or some)) for some in (of_root, of_words))
    return Labels(first, second)


def _is_labelled(sentence: Sentence, labels: Labels) -> bool:
    arcs = zip(sentence.heads, sentence.labels, strict=True)
    return all(label in labels.under(head) for head, label in arcs)


def _fitting(sentence: Sentence, heads: Sequence[int], labels: Labels) -> list[str]:
    """Its own labels, but `_` for one that does not go with a guessed head."""
    return [
        label if label in labels.under(head) else "_"
        for head, label in zip(heads, sentence.labels, strict=True)
    ]
