"""What all scorers have in common, and what a network under a graph decoder must give."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, PyTree

from arclab._support.loops import Index
from arclab._support.registry import Named
from arclab._support.settings import Configurable, Range
from arclab.data.attributes import COLUMNS
from arclab.encoders import BiLstm, Encoder
from arclab.encoders.embeddings import Dropout
from arclab.errors import require

Roles = dict[str, Array]  # by any names, arrays with a row for each word. The root's are all ones


@dataclass(frozen=True, kw_only=True)
class Scorer(Configurable):
    """The settings of a way to score. A `Recipe` says how to train it under a kind of decoder.

    Args:
        columns: The CoNLL-U columns that it, or its encoder, may use.
    """

    columns: tuple[str, ...] = COLUMNS

    section = "scorer"

    def __post_init__(self) -> None:
        super().__post_init__()
        columns: Sequence[object] = self.columns or [[]]  # an empty list is refused too
        for column in columns:
            require(
                column in COLUMNS, "scorer.columns", column, f"choose from {', '.join(COLUMNS)}"
            )

    @property
    def encoder(self) -> Encoder | None:
        """The encoder that it has unless another is given. A linear scorer has none."""
        return None


@dataclass(frozen=True, kw_only=True)
class NeuralScorer(Scorer, Named, ABC):
    """Scores a tree's parts from an encoder's vectors.

    `roles` does the work that each word needs once, and `score` the rest, for one part. A search
    calls that very often, in scalar loops.

    Args:
        label_rank: The length of a word's vectors for labelling.
        dropout: The rate of dropout on the words' vectors for each role.
    """

    label_rank: Annotated[int, Range(1, 1024)] = 64
    dropout: Dropout = 0.3

    @abstractmethod
    def initial(self, width: int, parts: Sequence[str], key: Array) -> PyTree[Array]:
        """The weights before training, for vectors of this width and these kinds of part."""

    @abstractmethod
    def roles(
        self, weights: Any, vectors: Float[Array, "rows n width"], key: Array | None
    ) -> Roles:
        """Each word's vectors as a head, a modifier and so on. Only training has a key."""

    @abstractmethod
    def score(self, roles: Roles, part: str, *positions: Index) -> Float[Array, ""]:
        """The score of one part of one sentence, such as `score(roles, "arc", h, m)`."""

    def features(self, roles: Roles, part: str, *positions: Index) -> Float[Array, " features"]:
        """What a perceptron over the frozen network sees of a part, beside its score."""
        return jnp.zeros(0)

    def feature_count(self, part: str) -> int:
        """The length of `features`."""
        return 0

    def arc_table(self, roles: Roles, is_root: Bool[Array, " n"]) -> Float[Array, "m h"]:
        """The scores of all the arcs in a row at once, which may hold several sentences."""
        words = jnp.arange(len(is_root))
        return jax.vmap(lambda m: jax.vmap(lambda h: self.score(roles, "arc", h, m))(words))(words)

    def epochs(self, words: int) -> int:
        """The epochs that suit a training set of this size."""
        return min(60, max(40, round(45 * (50_000 / words) ** (1 / 3))))

    @property
    def encoder(self) -> Encoder:
        return BiLstm()
