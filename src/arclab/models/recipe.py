"""Which components go together, and how the stages of each combination are trained."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from arclab._support.settings import Configurable, Range
from arclab.decoders import Decoder
from arclab.encoders import Encoder
from arclab.errors import ArclabError
from arclab.learners import Learner
from arclab.learners.base import AnyDecoder, Epochs
from arclab.learners.trainer import Trainer
from arclab.models.network import HeadFactory
from arclab.models.task import Task
from arclab.pipeline.stage import Stage
from arclab.scorers import Scorer

_RECIPES: list[type["Recipe"]] = []


@dataclass(frozen=True)
class Pruning(Configurable):
    """The settings of coarse-to-fine pruning.

    Args:
        enabled: By default, only the higher-order decoders are pruned.
        heads: The most heads that a word keeps.
        threshold: The lowest probability kept, as a share of that of the word's likeliest head.
        epochs: Of a linear pruner's training.
    """

    enabled: bool | None = None
    heads: Annotated[int, Range(1, 50)] = 10
    threshold: Annotated[float, Range(0, 1)] = 1e-4
    epochs: Epochs = 3

    section = "pruner"

    def applies_to(self, decoder: Decoder) -> bool:
        """Whether a model with this decoder gets a pruner."""
        return len(decoder.parts) > 1 if self.enabled is None else self.enabled


@dataclass(frozen=True)
class Recipe(ABC):
    """How to train one kind of parser.

    A subclass that sets `takes` is used for such components; the newest has the first say.
    """

    decoder: Any
    scorer: Any
    learner: Any
    pruner: Pruning
    encoder: Any  # None for a linear scorer

    takes: ClassVar[tuple[Any, Any, Any]]  # the types of decoder, scorer and learner

    def __init_subclass__(cls) -> None:
        if "takes" in vars(cls):
            _RECIPES.insert(0, cls)

    @staticmethod
    def of(
        decoder: AnyDecoder,
        scorer: Scorer,
        learner: Learner,
        pruner: Pruning,
        encoder: Encoder | None,
    ) -> "Recipe":
        """The recipe for these components, or an error that says what would go together."""
        if encoder and not scorer.encoder:
            raise ArclabError(
                "a linear scorer reads no encoder; choose learner=neural, or leave out encoder="
            )
        able = [
            recipe
            for recipe in _RECIPES
            if isinstance(decoder, recipe.takes[0]) and isinstance(learner, recipe.takes[2])
        ]
        for recipe in able:
            if isinstance(scorer, recipe.takes[1]):
                return recipe(decoder, scorer, learner, pruner, encoder or scorer.encoder)
        others = " or ".join(sorted({recipe.usual_scorer() for recipe in able}))
        raise ArclabError(
            f"the learner {type(learner).__name__} cannot train a {type(scorer).__name__.lower()}"
            f" scorer for {decoder.name}" + (f"; choose scorer={others}" if others else "")
        )

    @classmethod
    def usual_scorer(cls) -> str:
        """The name in the config of a scorer that it takes."""
        return cls.takes[1].__name__.lower()

    @abstractmethod
    def fit(self, trainer: Trainer, task: Task, taggers: Sequence[HeadFactory]) -> list[Stage]:
        """The trained stages.

        Args:
            trainer: Runs each stage's epochs.
            task: The data.
            taggers: More heads that are to share the parser's encoder, if it has one.
        """
