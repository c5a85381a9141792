"""Biaffine scores for arcs (Dozat and Manning 2017), and low-rank ones for larger parts.

A word has a vector for each role in each kind of part, and a part multiplies those of its words:

    score(h, s, m) = Σ_r head[h, r] · sibling[s, r] · modifier[m, r]

The root's vectors are all ones, which leave a product as it is. So it also stands for a sibling
that is absent.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float

from arclab._support.loops import Index, at
from arclab._support.settings import Range
from arclab.decoders.parts import PARTS
from arclab.encoders import BiLstm
from arclab.encoders.embeddings import Dropout, Width
from arclab.encoders.layers import Dense, dropout
from arclab.errors import require
from arclab.scorers.base import NeuralScorer, Roles

# Each distance from which a new bin starts. Bin 0 is for the root's arcs.
DISTANCES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 16, 21, 27, 36, 48)
BINS = 1 + 2 * len(DISTANCES)
BLOCK = 16  # ranks are multiples; XLA sums this many numbers without leaving a scalar loop


class Weights(NamedTuple):
    """The weights of `Biaffine`."""

    arc: Dense  # a word as head h and as modifier m
    bilinear: Dense  # an arc scores h · (U m + u)
    head_distance: Dense  # and each of its two words has a score for its direction and length
    modifier_distance: Dense
    higher: dict[str, Dense]  # for each larger kind of part, a word in each role


@dataclass(frozen=True, kw_only=True)
class Biaffine(NeuralScorer):
    """The scorer of the neural graph parsers.

    Args:
        arc_rank: The length of a word's vectors as a head and as a modifier.
        part_rank: The same, in each kind of higher-order part.
        word_width: This and the later settings are those of its default encoder, `BiLstm`.
    """

    arc_rank: int = 128
    part_rank: int = 32
    word_width: Width = 128
    tag_width: Width = 64
    layers: Annotated[int, Range(1, 8)] = 2
    units: Width = 160
    input_dropout: Dropout = 0.25
    word_dropout: Dropout = 0.2
    vectors: str | None = None

    name = "biaffine"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("arc_rank", "part_rank"):
            rank, valid = getattr(self, name), f"it should be a multiple of {BLOCK}, up to 1024"
            require(rank in range(BLOCK, 1025, BLOCK), f"scorer.{name}", rank, valid)

    @property
    def encoder(self) -> BiLstm:
        return BiLstm.sized_like(self)

    def initial(self, width: int, parts: Sequence[str], key: Array) -> Weights:
        keys, rank = iter(jax.random.split(key, 4 + len(parts))), self.arc_rank
        return Weights(
            Dense(width, 2 * rank, next(keys)),
            Dense(rank, rank, next(keys), scale=0),
            Dense(rank, BINS, next(keys), scale=0),
            Dense(rank, BINS, next(keys), scale=0),
            {
                part: Dense(width, len(PARTS[part].roles) * self.part_rank, next(keys))
                for part in parts
                if part != "arc"
            },
        )

    def roles(
        self, weights: Weights, vectors: Float[Array, "rows n width"], key: Array | None
    ) -> Roles:
        arc = dropout(jax.nn.leaky_relu(weights.arc(vectors), 0.1), self.dropout, key)
        h, m = jnp.split(arc, 2, axis=-1)
        return {
            "arc": jnp.stack([h, weights.bilinear(m)], axis=-2),
            "distance": jnp.stack(
                [weights.head_distance(h), weights.modifier_distance(m)], axis=-2
            ),
        } | {
            part: layer(vectors).reshape(*vectors.shape[:-1], -1, self.part_rank)
            for part, layer in weights.higher.items()
        }

    def score(self, roles: Roles, part: str, *positions: Index) -> Float[Array, ""]:
        score = blocked_sum(self.features(roles, part, *positions))
        if part != "arc":
            return score
        h, m = positions
        distance = _bin(m - h, h == 0)
        return score + at(roles["distance"], h, 0, distance) + at(roles["distance"], m, 1, distance)

    def features(self, roles: Roles, part: str, *positions: Index) -> Float[Array, " rank"]:
        """The elementwise product of the vectors of the part's words."""
        words = enumerate(_words(part, positions))
        return reduce(jnp.multiply, (at(roles[part], word, role) for role, word in words))

    def feature_count(self, part: str) -> int:
        return self.arc_rank if part == "arc" else self.part_rank

    def arc_table(self, roles: Roles, is_root: Bool[Array, " n"]) -> Float[Array, "m h"]:
        arc, distance = roles["arc"], roles["distance"]
        m, h = jnp.indices((len(arc), len(arc)))
        bins = _bin(m - h, is_root)
        return arc[:, 1] @ arc[:, 0].T + distance[:, 0][h, bins] + distance[:, 1][m, bins]


def blocked_sum(x: Float[Array, " rank"]) -> Float[Array, ""]:
    """`x.sum()`, in the form that XLA makes fastest inside a scalar loop."""
    return reduce(jnp.add, jnp.split(x, len(x) // BLOCK)).sum() if len(x) >= BLOCK else x.sum()


def _words(part: str, positions: Sequence[Index]) -> list[Index]:
    """The word whose vector fills each role, where 0 leaves the role out of the product."""
    named = dict(zip(PARTS[part].roles, positions, strict=True))
    h = named["h"]
    for sibling in named.keys() & {"s", "t"}:  # in a part, the head marks an absent sibling
        named[sibling] = named[sibling] * (named[sibling] != h)
    if "side" in named:  # the right side has one more vector of the head's
        named["side"] = h * named["side"]
    return list(named.values())


def _bin(offset: Index, from_root: Array | bool) -> Array:
    steps = reduce(jnp.add, (jnp.int32(jnp.abs(offset) >= start) for start in DISTANCES))
    return jnp.where(from_root, 0, 2 * steps - (offset > 0))
