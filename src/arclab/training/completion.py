"""Completing partly annotated sentences, so that any parser can learn from them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from arclab.data import Sentence
from arclab.data.batches import Corpus
from arclab.data.sentence import FREE
from arclab.decoders import Eisner1
from arclab.errors import ArclabError
from arclab.learners import Crf, Mira
from arclab.pipeline import keeping
from arclab.pipeline.parser import Parser
from arclab.scorers import Linear
from arclab.stages.labels import PARTS, Labels
from arclab.stages.latent import LatentHeads, LatentLabels
from arclab.training.trainer import Trainer

EPOCHS = 5

logger = logging.getLogger(__name__)


def complete(
    trainer: Trainer,
    sentences: Sequence[Sentence],
    columns: tuple[str, ...],
    single_root: bool,
    model: Parser | None,
) -> None:
    """Give the trainer whole trees, in which a mistake on a guessed head costs nothing.

    `sentences` are the trainer's, with all their columns. The guesses are those of `model`, or of
    a first-order one that learns from the sentences as they are.
    """
    if not any("_" in (w.head.strip(), w.deprel.strip()) for s in sentences for w in s.words):
        return
    labels = _given_labels(sentences, model.labels if model else Labels((), ()))
    is_partial = [FREE in s.given_heads or not _is_labelled(s, labels) for s in sentences]
    if not any(is_partial):
        return
    is_used = np.array([max(s.given_heads) != FREE for s in sentences])
    if not is_used.any():
        raise ArclabError(f"{sentences[0].source}: no word has a HEAD, so it can teach nothing")
    chosen = np.flatnonzero(is_used & is_partial).tolist()
    partial, train = [sentences[i] for i in chosen], list(trainer.train)
    is_given = np.array([head != FREE for s in sentences for head in s.given_heads])
    words = np.repeat(is_used, list(map(len, sentences)))
    trainer.facts |= {
        "partial_sentences": len(partial),
        "completed_heads": int((words & ~is_given).sum()),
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
        model = model or _latent_model(trainer, used, labels, Linear(columns=columns), single_root)
        for i, tree in zip(chosen, model.parse(partial, keep_heads=True), strict=True):
            given = _fitting(sentences[i], tree.heads, labels)
            names = (guess if x == "_" else x for x, guess in zip(given, tree.labels, strict=True))
            train[i] = train[i].with_tree(tree.heads, names)
    trainer.train, trainer.cost = list(compress(train, is_used)), (trainer.cost * is_given)[words]


def _latent_model(
    trainer: Trainer,
    sentences: Sequence[Sentence],
    labels: Labels,
    scorer: Linear,
    single_root: bool,
) -> Parser:
    present = scorer.present(sentences)
    arcs = scorer.features(scorer.templates(["arc"]), present, "arc")
    for_labels = scorer.features(scorer.templates(PARTS), present, "label")
    corpus = Corpus.of(sentences, {*arcs.attributes, *for_labels.attributes})

    partial = replace(corpus, given=keeping.for_search(sentences, single_root, may_cross=False))
    stage = LatentHeads(arcs, Eisner1(single_root))
    parser = trainer.fit("completion", stage, Crf(epochs=EPOCHS), partial)

    heads = keeping.with_given_arcs(sentences, corpus.split(parser.predict(partial)))
    trees = [
        s.with_tree(tree, _fitting(s, tree, labels))
        for s, tree in zip(sentences, corpus.split(heads), strict=True)
    ]
    labelled = Corpus.with_trees(trees, corpus.attributes, labels.names)
    labeller: Any = trainer.fit(
        "completion_labels", LatentLabels(for_labels, labels), Mira(epochs=EPOCHS), labelled
    )
    return Parser(parser, labeller=labeller)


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
