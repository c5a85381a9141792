"""What a recipe is given to learn from."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import jax

from arclab._support.compilation import in_32_bits
from arclab.data import Sentence
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.evaluation import Gold
from arclab.pipeline.parser import Parser
from arclab.pipeline.stage import Stage, misfit, predict
from arclab.scorers import Linear
from arclab.scorers.linear.features import Features

S = TypeVar("S", bound=Stage)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """The data as the next stage will see it. A stage that changes that gives a new task.

    Args:
        train: The training sentences, with the `cost` of a mistake on each word.
        dev: The dev sentences. No stage reads their trees.
        gold: The trees against which dev is scored.
        columns: The CoNLL-U columns that the model may use.
        seed: Decides the first weights.
        earlier: The model that training goes on from.
    """

    train: Corpus
    dev: Corpus
    gold: Gold
    columns: tuple[str, ...]
    seed: int = 1
    earlier: Parser | None = None

    def evaluate(self, stages: Iterable[Stage]) -> dict[str, float]:
        """UAS on dev after these stages and, if they label the trees, LAS."""
        found = predict(stages, self.dev)
        return self.gold.attachment(found.heads, found.deprels)

    def after(self, *stages: Stage) -> "Task":
        """The task for the next stage, which sees dev as these leave it."""
        return replace(self, dev=predict(stages, self.dev))

    def with_train(self, sentences: Sequence[Sentence]) -> "Task":
        """The task with the same training words, annotated otherwise."""
        return replace(self, train=self.train.with_sentences(sentences))

    @cached_property
    def labels(self) -> Labels:
        """The labels to predict: those of any earlier model, and those of the training data."""
        seen = Labels.seen_in(self.train.sentences)
        if self.earlier is None:
            return seen
        old = self.earlier.labels
        labels = old.extended(seen)
        if new := [name for name in labels.names[len(old.names) :] if "\t" not in name]:
            logger.info("The model gets %d new label(s): %s.", len(new), ", ".join(new))
        return labels

    @property
    def has_tags(self) -> bool:
        """Whether the parser may rely on each word's UPOS."""
        return "upos" in self.columns

    def attributes(self, scorer: Linear) -> set[str]:
        """The attributes that templates may use: an earlier model's, or those in the data."""
        stages = self.earlier.stages if self.earlier else ()
        earlier = {name for s in stages if "upos" not in s.writes for name in s.attributes}
        return earlier or scorer.present(self.train.sentences)

    def features(self, scorer: Linear, new: Features, earlier: Any) -> Features:
        """New features or, unless the scorer asks for others, an earlier stage's own templates."""
        old = getattr(earlier and earlier.scorer, "features", None)
        is_plain = type(scorer) is Linear and not (scorer.without or scorer.extra)
        return replace(new, templates=old.templates) if old and is_plain else new

    def earlier_stage(self, kind: type[S]) -> S | None:
        """The earlier model's stage of this class, if training goes on from one."""
        if self.earlier and not self.earlier.find(kind):
            raise misfit(f"it has no {kind.name} stage; check learner, scorer and pruner")
        return self.earlier.find(kind) if self.earlier else None

    @in_32_bits
    def started(self, stage: S, earlier: S | None, number: int = 0) -> S:
        """The stage with its first weights: an earlier stage's, or else new ones.

        Stages that start together take different numbers, and so different random weights.
        """
        if earlier is not None:
            if type(earlier) is not type(stage):
                raise misfit(f"it has a {earlier.name} stage, and no {stage.name} stage")
            return stage.having(stage.inherited(jax.device_get(earlier)))
        return stage.having(stage.initial(jax.random.fold_in(jax.random.key(self.seed), number)))
