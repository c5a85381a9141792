"""Low-rank scores: a word has a vector for each role in each kind of part, and a part multiplies
those of its words. So score(h, s, m) = Σ_r head[h, r] · sibling[s, r] · modifier[m, r].
"""

from dataclasses import dataclass
from functools import reduce
from itertools import accumulate

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, UInt32

from arclab._support.loops import Index, at
from arclab.data.batches import Example

ROLES = {
    "arc": "hm",
    "label": "hm",
    "distance": "hm",  # not multiplied: each of the two words has a score for each bin
    "sibling": "hsm",
    "stop": "hsr",  # r is the head again, if the side is the right
    "grandparent": "ghm",
    "grandsibling": "ghsm",
    "trisibling": "htsm",
}
# The root's vectors are all ones, which leave a product as it is. So it also stands for nobody.
Vectors = Float[Array, "*rows n width"]
# Each distance from which a new bin starts. Bin 0 is for the root's arcs.
DISTANCES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 16, 21, 27, 36, 48)
BINS = 1 + 2 * len(DISTANCES)
BLOCK = 16  # ranks are multiples; XLA sums this many numbers without leaving a scalar loop


@dataclass(frozen=True)
class Layout:
    """Where each of a word's vectors lies in its row of numbers."""

    kinds: tuple[str, ...]
    ranks: tuple[int, ...]

    @property
    def width(self) -> int:
        return sum(len(ROLES[kind]) * self.rank(kind) for kind in self.kinds)

    def rank(self, kind: str) -> int:
        return self.ranks[self.kinds.index(kind)]

    def starts(self, kind: str) -> range:
        """Of the vector for each role."""
        widths = (len(ROLES[other]) * self.rank(other) for other in self.kinds)
        ends = [0, *accumulate(widths)][self.kinds.index(kind) :]
        return range(ends[0], ends[1], self.rank(kind))

    def views(self, vectors: Vectors, kind: str) -> list[Float[Array, "*rows n rank"]]:
        return [vectors[..., start : start + self.rank(kind)] for start in self.starts(kind)]

    def score(self, vectors: Vectors, kind: str, *positions: Index) -> Float[Array, ""]:
        """The network's score for a part."""
        return _sum(self.product(vectors, kind, *positions)) + self.bias(vectors, kind, *positions)

    def arc_table(self, vectors: Vectors, is_root: Bool[Array, " n"]) -> Float[Array, "m h"]:
        """The scores of all the arcs at once."""
        heads, modifiers = self.views(vectors, "arc")
        m, h = jnp.indices((len(vectors),) * 2)
        bins, (of_head, of_modifier) = _bin(m - h, is_root), self.views(vectors, "distance")
        return modifiers @ heads.T + of_head[h, bins] + of_modifier[m, bins]

    def bias(self, vectors: Vectors, kind: str, *positions: Index) -> Array | float:
        """How well an arc's direction and length suit its two words."""
        if kind != "arc":
            return 0.0
        (h, m), (of_head, of_modifier) = positions, self.starts("distance")
        number = _bin(m - h, h == 0)
        return at(vectors, h, of_head + number) + at(vectors, m, of_modifier + number)

    def product(self, vectors: Vectors, kind: str, *positions: Index) -> Float[Array, " rank"]:
        factors = [
            lax.dynamic_slice(vectors, (jnp.uint32(word), np.uint32(start)), (1, self.rank(kind)))
            for word, start in zip(_words(kind, *positions), self.starts(kind), strict=True)
        ]
        return reduce(jnp.multiply, factors)[0]

    def weights(self, kind: str) -> slice:
        """A linear model has a weight for each element of a product, and then one for the score."""
        start = sum(rank + 1 for rank in self.ranks[: self.kinds.index(kind)])
        return slice(start, start + self.rank(kind) + 1)


@dataclass
class ProductFeatures:
    """A part's features are the product of its words' vectors, and the network's score."""

    layout: Layout
    example: Example  # its words are vectors

    def score(self, weights: Float[Array, " table"], part: str, *positions: Index) -> Array:
        own = weights[self.layout.weights(part)]
        product = self.layout.product(self.example.words, part, *positions)
        bias = self.layout.bias(self.example.words, part, *positions)
        return _sum(product * (own[:-1] + own[-1])) + bias * own[-1]

    def indices(self, part: str, *positions: Index) -> tuple[UInt32[Array, " f"], Array]:
        place = self.layout.weights(part)
        product = self.layout.product(self.example.words, part, *positions)
        values = jnp.append(product, self.layout.score(self.example.words, part, *positions))
        return jnp.arange(place.start, place.stop, dtype=jnp.uint32), values


def _words(kind: str, *positions: Index) -> list[Index]:
    """Who fills each role. In a part, the head marks an absent sibling."""
    named = dict(zip(ROLES[kind], positions, strict=True))
    h = named["h"]
    absent = {role: named[role] * (named[role] != h) for role in "st" if role in named}
    side = {"r": h * named["r"]} if "r" in named else {}
    return list((named | absent | side).values())


def _bin(offset: Index, from_root: Array | bool) -> Array:
    steps = reduce(jnp.add, (jnp.int32(jnp.abs(offset) >= start) for start in DISTANCES))
    return jnp.where(from_root, 0, 2 * steps - (offset > 0))


def _sum(x: Float[Array, " rank"]) -> Float[Array, ""]:
    return reduce(jnp.add, jnp.split(x, len(x) // BLOCK)).sum()
