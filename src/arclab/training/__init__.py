"""Training a parser: its stages one after another, each kept at its best epoch on dev."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arclab._support.compilation import cache_compilations
from arclab._support.registry import Named
from arclab.data import Sentence, lifting, overlap
from arclab.data.corpus import Corpus
from arclab.data.trees import check_tree
from arclab.encoders import Encoder
from arclab.encoders.pretrained import caching
from arclab.errors import ArclabError, require
from arclab.evaluation import Gold
from arclab.learners import Learner
from arclab.learners.base import AnyDecoder
from arclab.learners.checkpoints import Checkpoints
from arclab.learners.trainer import Log, Trainer
from arclab.models.lowering import Lowering
from arclab.models.recipe import Pruning, Recipe
from arclab.models.segmenter import PredictedTokens, Tokens
from arclab.models.tagger import AllTags, PredictedTags, Tags
from arclab.models.task import Task
from arclab.models.treebank import AddTreebank, RemoveTreebank
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.scorers import Linear, Scorer
from arclab.training import notes, warm_start
from arclab.training.completion import completed

__all__ = [
    "AllTags",
    "PredictedTags",
    "PredictedTokens",
    "Pruning",
    "Recipe",
    "Tags",
    "Tokens",
    "check_components",
    "check_trees",
    "train",
]


@caching()
def train(
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    *,
    decoder: AnyDecoder,
    scorer: Scorer,
    learner: Learner,
    encoder: Encoder | None = None,
    pruner: Pruning = Pruning(),  # noqa: B008 (it is frozen)
    tags: Tags = Tags(),  # noqa: B008
    tokens: Tokens = Tokens(),  # noqa: B008
    pseudo_projective: bool = False,
    treebank: str | None = None,
    model_labelled: Sequence[Sentence] = (),
    start_from: Parser | None = None,
    seed: int = 1,
    punctuation: bool = True,
    checkpoints: str | Path | None = None,
    identity: str = "",
    log: Log = lambda metrics, epoch: None,
) -> tuple[Parser, dict[str, float]]:
    """A trained parser, and some facts about its training.

    Args:
        train: Sentences with trees, which may be partial.
        dev: Sentences with whole trees, by which each stage's epoch is chosen.
        decoder: A graph decoder or a transition system.
        scorer: What scores its parts or its transitions.
        learner: What changes the weights.
        encoder: For a neural scorer, in place of its own.
        pruner: Which heads a graph decoder considers.
        tags: Whether the model predicts its tags.
        tokens: Whether it also divides raw text into sentences and words.
        pseudo_projective: Learn crossing arcs through the labels of lifted ones.
        treebank: The parser sees each sentence's `# treebank`, or else this name, as a feature.
        model_labelled: More sentences, which teach the parser but not the tagger.
        start_from: A model with the same components, whose weights are the first ones.
        seed: Decides the first weights and the order of the sentences.
        punctuation: Whether punctuation counts on dev.
        checkpoints: A folder. What it holds of the same work is not done again.
        identity: Anything else that should tell checkpoints apart, such as a plug-in's code.
        log: Gets each epoch's metrics, and the epoch.

    >>> from arclab.data.treebanks import Sample
    >>> from arclab.decoders import Eisner1
    >>> from arclab.learners import Mira
    >>> data, parts = Sample().load(), dict(decoder=Eisner1(), scorer=Linear(), learner=Mira())
    >>> [stage.name for stage in train(data.train, data.dev, **parts)[0].stages]
    ['graph_parser', 'labeller']
    """
    start = time.perf_counter()
    cache_compilations()
    recipe = check_components(decoder, scorer, learner, pruner, pseudo_projective, encoder)
    sentences = [*train, *model_labelled]
    _check_data(train, sentences, dev, decoder, scorer, tags)
    notes.on_data(train, dev, scorer.columns, start_from)
    if start_from:
        fixed = {"decoder": decoder.name, "decoder.single_root": decoder.single_root}
        fixed |= {"tags": tags.name, "pseudo_projective": pseudo_projective}
        warm_start.check(start_from, fixed, scorer.columns, train)

    inputs = identity, seed, punctuation, "".join(map(str, dev))
    trainer = Trainer(seed, log, Checkpoints(checkpoints, inputs), start_from is not None)
    hidden = () if tags == Tags() else ("lemma", "upos", "xpos", "feats")
    seen = [*train, *(sentence.without_columns(*hidden) for sentence in model_labelled)]
    corpus, gold = replace(Corpus.of(seen), cost=learner.costs(sentences)), Gold(dev, punctuation)
    task = Task(corpus, Corpus.of(dev), gold, scorer.columns, seed, start_from)

    task, before, heads, after = tags.fit(trainer, task, bool(encoder and encoder.serves_tagger))
    task = completed(trainer, task, sentences, Linear(columns=scorer.columns), decoder.single_root)
    if treebank:
        before, after = (*before, feature := AddTreebank(treebank)), (RemoveTreebank(), *after)
        task = replace(task.after(feature), train=feature(task.train))
    if pseudo_projective:
        task, after = _lifted(task, punctuation), (*after, Lowering())
    stages = (*before, *recipe.fit(trainer, task, heads), *after)

    read = () if hidden else {column for stage in stages for column in stage.reads}
    needed = (*columns.relied_on(sentences, read), *(start_from.columns if start_from else ()))
    parser = Parser(stages, tuple(dict.fromkeys(needed)), _seen(sentences, start_from))
    if start_from and warm_start.is_worse(parser, start_from, dev, gold):
        parser = replace(start_from, seen=parser.seen)
    earlier: Any = start_from and start_from.segmenter
    segmenter = tokens.fit(train, dev, seed, earlier)
    facts = {
        "train_sentences": len(task.train.lengths),
        "train_words": int(task.train.lengths.sum()),
        "train_seconds": time.perf_counter() - start + trainer.seconds_saved,
    }
    return replace(parser, segmenter=segmenter), facts | trainer.facts


def check_trees(
    train: Sequence[Sentence], held_out: Sequence[Sentence], decoder: AnyDecoder
) -> None:
    """Refuse heads that form no tree. Only training sentences may be partly annotated."""
    options: dict = {"single_root": decoder.single_root, "remedy": "decoder.single_root=false"}
    for sentences, partial in ((train, True), (held_out, False)):
        for sentence in sentences:
            check_tree(sentence, partial=partial, **options)


def check_components(
    decoder: AnyDecoder,
    scorer: Scorer,
    learner: Learner,
    pruner: Pruning = Pruning(),  # noqa: B008
    pseudo_projective: bool = False,
    encoder: Encoder | None = None,
) -> Recipe:
    """The recipe that trains these components, or an error if they cannot work together."""
    for component in (decoder, scorer, encoder):
        if isinstance(component, Named):
            component.saved_name()  # now, and not after training
    learner.check(decoder)
    reason = f"{decoder.name} builds crossing arcs by itself"
    require(decoder.projective or not pseudo_projective, "pseudo_projective", True, reason)
    return Recipe.of(decoder, scorer, learner, pruner, encoder)


def _check_data(
    train: Sequence[Sentence],
    sentences: Sequence[Sentence],
    dev: Sequence[Sentence],
    decoder: AnyDecoder,
    scorer: Scorer,
    tags: Tags,
) -> None:
    if not (train and dev):
        raise ArclabError("training needs at least one training sentence and one dev sentence")
    check_trees(sentences, dev, decoder)
    if "form" in scorer.columns or tags != Tags():
        columns.check_forms(train)
    if tags == Tags():
        list(columns.checked(dev, columns.relied_on(sentences, scorer.columns)))


def _lifted(task: Task, punctuation: bool) -> Task:
    """The task on projective trees, whose labels say which arcs were lifted."""
    gold = Gold(list(map(lifting.lift, task.gold.sentences)), punctuation)
    dev = replace(task.dev, sentences=list(map(lifting.lift, task.dev.sentences)))
    return replace(task, dev=dev, gold=gold).with_train(
        list(map(lifting.lift, task.train.sentences))
    )


def _seen(sentences: Sequence[Sentence], earlier: Parser | None) -> np.ndarray | None:
    """The keys of all that a model has learnt, unless an earlier one does not remember."""
    if earlier and earlier.seen is None:
        return None
    keys = np.unique(overlap.keys(sentences))
    return np.union1d(keys, earlier.seen) if earlier and earlier.seen is not None else keys
