"""What every graph decoder takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from jax import Array
from jaxtyping import Float, Int

from arclab.errors import require
from arclab.loops import Index, at

LEFT, RIGHT = 0, 1
NO_HEAD = -1


# The parts of a tree, by name, each with its positions:
#   arc      (h, m)        h is the head of m
#   sibling  (h, s, m)     m follows its inner sibling s; s == h marks a first child
#   stop     (h, s, side)  s is the last child of h on that side; s == h marks none
Parts = Mapping[str, tuple[Index, ...]]


@dataclass(frozen=True)
class Scores:
    """The scores of one sentence's parts. Position 0 is the root.

    Higher-order scores are functions, so that only the parts a search touches are ever scored.
    A kind of part that has no function scores 0.
    """

    length: Int[Array, ""]  # words, without the root
    arc: Float[Array, "n n"]  # [head, modifier]; minus infinity masks an arc
    higher: Mapping[str, Callable[..., Array]] = field(default_factory=dict)

    def of(self, parts: Parts) -> Array | float:
        score = {"arc": partial(at, self.arc), **self.higher}
        return sum((score[name](*parts[name]) for name in parts if name in score), 0.0)


@dataclass(frozen=True)
class Decoder(ABC):
    """Turns scores into trees. It knows nothing of words, weights or files."""

    single_root: bool = True

    name: ClassVar[str]
    parts: ClassVar[tuple[str, ...]] = ("arc",)
    projective: ClassVar[bool] = True

    _by_name: ClassVar[dict[str, type["Decoder"]]] = {}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            Decoder._by_name[cls.name] = cls

    @staticmethod
    def named(name: str) -> type["Decoder"]:
        """The decoder that a saved model names, among those that have been imported."""
        require(name in Decoder._by_name, "its decoder", name, "import the package that defines it")
        return Decoder._by_name[name]

    @abstractmethod
    def best(self, scores: Scores) -> Int[Array, " n"]:
        """The heads of the best tree.

        The root and the padding get `NO_HEAD`, and so does every word if the mask leaves no tree.
        """
