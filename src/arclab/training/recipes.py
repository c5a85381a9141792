"""Which components go together, and how the stages of each combination are trained."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from arclab.errors import ArclabError
from arclab.learners import Learner
from arclab.learners.base import AnyDecoder
from arclab.pipeline.parser import Parser
from arclab.scorers import Scorer
from arclab.stages.pruning import Pruning
from arclab.training.trainer import Trainer

_RECIPES: list[type["Recipe"]] = []


@dataclass(frozen=True)
class Recipe(ABC):
    """A subclass that sets `takes` is used for such components; the newest has the first say."""

    decoder: Any
    scorer: Any
    learner: Any
    pruner: Pruning

    takes: ClassVar[tuple[Any, Any, Any]]  # the types of decoder, scorer and learner

    def __init_subclass__(cls) -> None:
        if "takes" in vars(cls):
            _RECIPES.insert(0, cls)

    @staticmethod
    def of(decoder: AnyDecoder, scorer: Scorer, learner: Learner, pruner: Pruning) -> "Recipe":
        able = [
            recipe
            for recipe in _RECIPES
            if isinstance(decoder, recipe.takes[0]) and isinstance(learner, recipe.takes[2])
        ]
        for recipe in able:
            if isinstance(scorer, recipe.takes[1]):
                return recipe(decoder, scorer, learner, pruner)
        given, others = (
            " or ".join(sorted({kind.__name__.lower() for kind in kinds}))
            for kinds in ([type(scorer)], [recipe.takes[1] for recipe in able])
        )
        raise ArclabError(
            f"the learner {type(learner).__name__} cannot train a {given} scorer for {decoder.name}"
            + (f"; choose scorer={others}" if others else "")
        )

    @abstractmethod
    def fit(self, trainer: Trainer) -> Parser: ...
