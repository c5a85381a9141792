"""Training a parser: its stages one after another, each kept at its best epoch on dev."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arclab._support.compilation import cache_compilations
from arclab.data import Sentence, lifting
from arclab.data.trees import check_tree
from arclab.errors import ArclabError, require
from arclab.learners import Learner
from arclab.learners.base import AnyDecoder
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.scorers import Scorer
from arclab.stages.pruning import Pruning
from arclab.training import biaffine, graph, notes, transition  # noqa: F401 (some add recipes)
from arclab.training.completion import complete
from arclab.training.origins import EarlierModel
from arclab.training.recipes import Recipe
from arclab.training.tagging import PredictedTags, Tags
from arclab.training.trainer import Log, Trainer

__all__ = ["PredictedTags", "Recipe", "Tags", "check_components", "check_trees", "train"]


def train(
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    *,
    decoder: AnyDecoder,
    scorer: Scorer,
    learner: Learner,
    pruner: Pruning = Pruning(),  # noqa: B008 (it is frozen)
    tags: Tags = Tags(),  # noqa: B008
    pseudo_projective: bool = False,
    model_labelled: Sequence[Sentence] = (),
    start_from: Parser | None = None,
    seed: int = 1,
    punctuation: bool = True,
    checkpoints: str | Path | None = None,
    log: Log = lambda metrics, epoch: None,
) -> tuple[Parser, dict[str, float]]:
    """A trained parser, and some facts about its training.

    `model_labelled` sentences teach the parser, but not the tagger. `log` receives each epoch's
    scores. What the folder `checkpoints` holds of the same work is not done again. `start_from`
    is a model with the same components, whose weights are the first ones.
    """
    start = time.perf_counter()
    cache_compilations()
    recipe = check_components(decoder, scorer, learner, pruner, pseudo_projective)
    if not (train and dev):
        raise ArclabError("training needs at least one training sentence and one dev sentence")
    sentences = [*train, *model_labelled]
    check_trees(sentences, dev, decoder)
    notes.on_data(train, dev, scorer.columns, start_from)

    trainer = Trainer.of(sentences, dev, learner.loss, punctuation, seed, log, checkpoints)
    if start_from:
        trainer.origin = EarlierModel(start_from)
        trainer.origin.check(train, decoder, scorer, tags != Tags(), pseudo_projective)
    tagger = tags.fit(trainer, len(train))
    complete(trainer, sentences, scorer.columns, decoder.single_root, start_from)
    if pseudo_projective:
        trainer.train, trainer.dev = (
            list(map(lifting.lift, split)) for split in (trainer.train, trainer.dev)
        )
    parser = replace(recipe.fit(trainer), tagger=tagger, pseudo_projective=pseudo_projective)
    needed = () if tagger else columns.relied_on(trainer.train, parser.attributes)
    needed = tuple(dict.fromkeys([*needed, *(start_from.columns if start_from else ())]))
    facts = {
        "train_sentences": len(trainer.train),
        "train_words": len(trainer.cost),
        "train_seconds": time.perf_counter() - start + trainer.seconds_saved,
    }
    return replace(parser, columns=needed), facts | trainer.facts


def check_trees(
    train: Sequence[Sentence], held_out: Sequence[Sentence], decoder: AnyDecoder
) -> None:
    """Only training sentences may be partly annotated."""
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
) -> Recipe:
    """Refuse a combination that cannot work."""
    if type(decoder).known().get(decoder.name) is not type(decoder):
        raise ArclabError(f"{type(decoder).__name__} needs a `name` of its own, to be saved by")
    learner.check(decoder)
    reason = f"{decoder.name} builds crossing arcs by itself"
    require(decoder.projective or not pseudo_projective, "pseudo_projective", True, reason)
    return Recipe.of(decoder, scorer, learner, pruner)
