"""What every graph decoder takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from arclab._support.loops import T, add, at
from arclab._support.registry import Named
from arclab._support.settings import Configurable
from arclab.decoders.parts import LEFT as LEFT
from arclab.decoders.parts import RIGHT as RIGHT
from arclab.decoders.parts import Parts
from arclab.errors import ArclabError

NO_HEAD = -1
MAX_K = 100  # the longest k-best list that a parser gives


@dataclass(frozen=True)
class Scores:
    """The scores of one sentence's parts.

    Higher-order scores are functions, so that only the parts a search touches are ever scored.
    A kind of part that has no function scores 0.
    """

    length: Int[Array, ""]  # words, without the root
    arc: Float[Array, "n n"]  # [head, modifier]; minus infinity masks an arc
    higher: Mapping[str, Callable[..., Array]] = field(default_factory=dict)
    max_heads: int | None = None  # a promise: the mask leaves no word more heads than this

    @property
    def size(self) -> int:
        return len(self.arc)

    def of(self, parts: Parts) -> Array | float:
        score: dict[str, Callable[..., Array]] = {"arc": partial(at, self.arc), **self.higher}
        return sum((score[name](*parts[name]) for name in parts if name in score), 0.0)

    def over(self, divisor: Array) -> "Scores":
        def divided(score: Callable[..., Array]) -> Callable[..., Array]:
            return lambda *positions: score(*positions) / divisor

        higher = {name: divided(score) for name, score in self.higher.items()}
        return replace(self, arc=self.arc / divisor, higher=higher)


@dataclass(frozen=True)
class Decoder(Named, Configurable, ABC):
    """Turns scores into trees. It knows nothing of words, weights or files."""

    single_root: bool = True

    section = "decoder"
    parts: ClassVar[tuple[str, ...]] = ("arc",)  # the kinds that it scores, from `PARTS`
    projective: ClassVar[bool] = True  # it builds only the trees with no crossing arcs
    obeys_any_mask: ClassVar[bool] = False  # it finds a tree under any mask that leaves one

    @property
    def builds_every_tree(self) -> bool:
        """If not, it learns the nearest tree that it can build."""
        return not self.projective

    @abstractmethod
    def best(self, scores: Scores) -> Int[Array, " n"]:
        """The heads of the best tree.

        The root and the padding get `NO_HEAD`, and so does every word if the mask leaves no tree.
        """

    def for_size(self, size: int, pruned: bool) -> "Decoder":
        """The decoder to use on sentences padded to this size: a costly one names a cheaper."""
        return self


@dataclass(frozen=True)
class ExactDecoder(Decoder):
    """A decoder that counts each tree once, and so can also rank trees and sum over them."""

    @abstractmethod
    def k_best(self, scores: Scores, k: int) -> tuple[Int[Array, "k n"], Float[Array, " k"]]:
        """The k best trees and their scores, which are minus infinity once trees run out."""

    @abstractmethod
    def expect(
        self, scores: Scores, visit: Callable[[T, Parts, Array], T], state: T
    ) -> tuple[Float[Array, ""], T]:
        """The log-partition function, and `state` after `visit(state, parts, probability)` calls.

        The probabilities of the visits that hold a part add up to its marginal.
        """

    def marginals(self, scores: Scores) -> tuple[Float[Array, "n n"], Float[Array, ""]]:
        """The probability of each arc, and the log-partition function."""

        def visit(table: Array, parts: Parts, probability: Array) -> Array:
            return add(table, *parts["arc"], value=probability) if "arc" in parts else table

        log_partition, table = self.expect(scores, visit, jnp.zeros_like(scores.arc))
        return table, log_partition


def exact(decoder: Named, need: str) -> ExactDecoder:
    """The decoder, if it can meet a need for ranking or summing."""
    if not isinstance(decoder, ExactDecoder):
        raise ArclabError(
            f"{decoder.name} does not count each tree exactly once, so it gives no {need};"
            f" choose from {', '.join(sorted(ExactDecoder.known()))}"
        )
    return decoder
