"""What every graph decoder takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import Partial
from jaxtyping import Bool, Float, Int

from arclab._support.loops import T, add, at
from arclab._support.registry import Named
from arclab._support.settings import Configurable
from arclab.decoders.parts import LEFT as LEFT
from arclab.decoders.parts import PARTS, Parts, tree_parts
from arclab.decoders.parts import RIGHT as RIGHT
from arclab.errors import ArclabError

NO_HEAD = -1
MAX_K = 100  # the longest k-best list that a parser gives

PartScore = Callable[..., Array]  # from a part's indices to its score
Marginals = dict[str, Array]  # for each kind of part, a table of probabilities


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Scores:
    """The scores of one sentence's parts.

    Args:
        length: The number of words, without the root.
        arc: The score of each [head, modifier]. Minus infinity masks an arc.
        higher: For each higher-order kind of part, a function of its indices, so that only the
            parts that a search touches are ever scored. A kind with no function scores 0. If
            each is a `jax.tree_util.Partial` over its arrays, the scores are a pytree.
        max_heads: A promise that the mask leaves no word more heads than this.
        vectorised: Whether to search with operations on whole arrays, which suit an accelerator,
            and not with loops over single numbers, which suit a CPU.
    """

    length: Int[Array, ""]
    arc: Float[Array, "n n"]
    higher: Mapping[str, PartScore] = field(default_factory=dict)
    max_heads: int | None = field(default=None, metadata={"static": True})
    vectorised: bool = field(default=False, metadata={"static": True})

    @property
    def size(self) -> int:
        """The number of positions, with the root and the padding."""
        return len(self.arc)

    @property
    def by_kind(self) -> dict[str, PartScore]:
        """The function that scores each kind of part, arcs included."""
        return {"arc": partial(at, self.arc), **self.higher}

    @property
    def is_arc(self) -> Bool[Array, "n n"]:
        """Which entries of `arc` join two positions of the sentence, and end in a word."""
        h, m = jnp.indices(self.arc.shape, sparse=True)
        return (h <= self.length) & (m <= self.length) & (m > 0) & (h != m)

    @property
    def has_nan_arc(self) -> Bool[Array, ""]:
        """Whether an arc scores NaN or plus infinity."""
        return jnp.any(self.is_arc & ~(self.arc < jnp.inf))

    def of(self, parts: Parts) -> Array | float:
        """The sum of some parts' scores. NaN counts as infinity, so no search can pass it by."""
        score = self.by_kind
        terms = [nan_as_infinity(score[kind](*parts[kind])) for kind in parts if kind in score]
        return sum(terms[1:], terms[0]) if terms else 0.0

    def of_tree(self, heads: Int[Array, " n"]) -> Float[Array, ""]:
        """The score of a tree: the sum over its parts. It is differentiable."""
        parts, total = tree_parts(heads, self.length), jnp.float32(0)
        for kind, score in self.by_kind.items():
            rows, count = parts[kind]
            is_real = jnp.arange(len(rows)) < count
            total += jnp.where(is_real, jax.vmap(score)(*(rows.T * is_real)), 0).sum()
        return total

    def over(self, divisor: Array) -> "Scores":
        """The scores at a temperature."""

        def divided(score: PartScore, divisor: Array, *indices: Array) -> Array:
            return score(*indices) / divisor

        higher = {kind: Partial(divided, score, divisor) for kind, score in self.higher.items()}
        return replace(self, arc=self.arc / divisor, higher=higher)


@dataclass(frozen=True)
class Decoder(Named, Configurable, ABC):
    """A search for the best tree under some scores. It knows nothing of words, weights or files.

    Args:
        single_root: Whether the root takes exactly one child.
    """

    single_root: bool = True

    section = "decoder"
    parts: ClassVar[tuple[str, ...]] = ("arc",)  # the kinds that it scores, from `PARTS`
    projective: ClassVar[bool] = True  # it builds only the trees with no crossing arcs
    obeys_any_mask: ClassVar[bool] = False  # it finds a tree under any mask that leaves one
    vectorises: ClassVar[bool] = False  # it heeds `Scores.vectorised`

    @property
    def builds_every_tree(self) -> bool:
        """Whether any tree can come out. If not, a model learns the nearest one that can."""
        return not self.projective

    @abstractmethod
    def best(self, scores: Scores) -> Int[Array, " n"]:
        """The heads of the best tree.

        The root and the padding get `NO_HEAD`. So does every word if the mask leaves no tree, or
        if the search meets a score of NaN.
        """

    def for_size(self, size: int, pruned: bool) -> "Decoder":
        """The decoder to use on sentences padded to this size: a costly one names a cheaper."""
        return self


@dataclass(frozen=True)
class ExactDecoder(Decoder):
    """A decoder that counts each tree once, and so can also rank, sum and sample trees.

    A tree's probability is in proportion to the exponential of its score. If a score is NaN, so
    are the k-best scores, the log-partition function and the marginals.
    """

    @abstractmethod
    def k_best(self, scores: Scores, k: int) -> tuple[Int[Array, "k n"], Float[Array, " k"]]:
        """The k best trees and their scores, which are minus infinity once trees run out."""

    @abstractmethod
    def sample(self, scores: Scores, key: Array, count: int) -> Int[Array, "count n"]:
        """Independent draws from the distribution over trees."""

    @abstractmethod
    def expect(
        self, scores: Scores, visit: Callable[[T, Parts, Array], T], state: T
    ) -> tuple[Float[Array, ""], T]:
        """The log-partition function, and `state` after `visit(state, parts, probability)` calls.

        The probabilities of the visits that hold a part add up to its marginal. Under vectorised
        scores a visit gets many parts at once: each index and the probability are vectors.
        """

    def marginals(self, scores: Scores) -> tuple[Float[Array, "n n"], Float[Array, ""]]:
        """The probability of each arc, and the log-partition function."""
        tables, log_partition = self.part_marginals(scores, ["arc"])
        return tables["arc"], log_partition

    def part_marginals(
        self, scores: Scores, kinds: Collection[str]
    ) -> tuple[Marginals, Float[Array, ""]]:
        """The probability of each part of these kinds, and the log-partition function."""

        def visit(tables: Marginals, parts: Parts, p: Array) -> Marginals:
            return tables | {k: add_to(tables[k], parts[k], p) for k in tables if k in parts}

        empty = {kind: jnp.zeros(PARTS[kind].shape(scores.size)) for kind in kinds}
        log_partition, tables = self.expect(scores, visit, empty)
        spoil = partial(jnp.where, jnp.isnan(log_partition), jnp.nan)
        return jax.tree.map(spoil, tables), log_partition

    def shortcut(self, batch: Scores) -> tuple[Marginals, Array, Bool[Array, " batch"]] | None:
        """A quicker way, if any, to a batch's marginals and log Z, and where it is accurate."""
        return None

    def minimum_risk(self, scores: Scores) -> Int[Array, " n"]:
        """The possible tree with the most right heads, in expectation (Smith and Smith 2007)."""

        def only_mask(score: PartScore, *indices: Array) -> Array:
            return jnp.where(score(*indices) == -jnp.inf, -jnp.inf, 0.0)

        arc = jnp.where(scores.arc == -jnp.inf, -jnp.inf, self.marginals(scores)[0])
        higher = {kind: partial(only_mask, score) for kind, score in scores.higher.items()}
        return self.best(replace(scores, arc=arc, higher=higher))


def exact(decoder: Named, need: str) -> ExactDecoder:
    """The decoder itself if it is an `ExactDecoder`, or else an error that names the `need`."""
    if not isinstance(decoder, ExactDecoder):
        raise ArclabError(
            f"{decoder.name} does not count each tree exactly once, so it gives no {need};"
            f" choose from {', '.join(sorted(ExactDecoder.known()))}"
        )
    return decoder


def add_to(table: Array, part: tuple[Array | int, ...], probability: Array) -> Array:
    """A table of marginals after one visit of `ExactDecoder.expect`."""
    if not jnp.ndim(probability):
        return add(table, *part, value=probability)
    first = jnp.where(probability > 0, part[0], len(table))  # most add nothing, so drop them
    return table.at[first, *part[1:]].add(probability, mode="drop")


def nan_as_infinity(score: Array) -> Array:
    """The score as a search reads it. A maximum would skip NaN, as if the part were masked."""
    score = jnp.asarray(score, jnp.float32)
    return lax.select(score < jnp.inf, score, lax.full_like(score, jnp.inf))


def infinity_as_nan(total: Array) -> Array:
    """The result of a search as it is reported."""
    return jnp.where(total == jnp.inf, jnp.nan, total)
