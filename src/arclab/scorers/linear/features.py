"""The features of each kind of part in a sentence."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int, UInt32

from arclab._support.loops import Index, at, put
from arclab.data.attributes import TAG_CLASSES
from arclab.data.batches import Example
from arclab.scorers.linear.hashing import Keys, look_up
from arclab.scorers.linear.templates import STAND_INS, Template, parse

DISTANCES = (1, 2, 3, 4, 6, 10)  # the top of each bin but the last
Contexts = dict[str, Array]
Placed = tuple[tuple[Index, ...], Contexts]  # the words that fill a part's roles, and its contexts


@dataclass(frozen=True)
class Features:
    """The templates of one stage, sorted, and the size of its table."""

    templates: tuple[Template, ...]
    bits: int

    @classmethod
    def of_lines(cls, lines: dict[str, list[str]], bits: int) -> "Features":
        """The features whose `lines` these are."""
        each = ((part, line) for part, some in lines.items() for line in some)
        return cls(tuple(template for line in each for template in parse(*line)), bits)

    @property
    def lines(self) -> dict[str, list[str]]:
        """The templates as they are written, by kind of part."""
        return {part: list(map(str, some)) for part, some in self.by_part.items()}

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """The attributes that the templates read, sorted."""
        return tuple(
            sorted(
                {atom.attribute for t in self.templates for atom in t.atoms if not atom.is_of_tree}
            )
        )

    @cached_property
    def by_part(self) -> dict[str, list[Template]]:
        """The templates for each kind of part."""
        return {part: list(run) for part, run in groupby(self.templates, lambda t: t.part)}


class SentenceFeatures:
    """The features of one sentence's parts.

    `score(weights, part, *positions)` is the sum of a part's weights, and
    `indices(part, *positions)` says where in the table they are.
    """

    def __init__(self, features: Features, example: Example) -> None:
        self.example = example
        self.keys = {
            part: Keys(templates, features.attributes, features.bits, example)
            for part, templates in features.by_part.items()
        }
        self.nobody = example.length + 1  # the padding stands in for a word that is absent
        self.tags_before = _tag_counts(features.attributes, example)
        self.score = jax.jit(self._score, static_argnums=1)  # so that each is traced only once
        self.indices = jax.jit(self._indices, static_argnums=0)

    def _score(self, weights: Float[Array, " table"], part: str, *positions: Index) -> Array:
        blocks = self._blocks(part, *positions)
        return reduce(jnp.add, (look_up(weights, block).sum() for block in blocks))

    def _indices(self, part: str, *positions: Index) -> UInt32[Array, " features"]:
        return jnp.concatenate(self._blocks(part, *positions))

    def _blocks(self, part: str, *positions: Index) -> list[Array]:
        return self.keys[part].indices(*self._placed(part, positions))

    def _placed(self, part: str, positions: tuple[Index, ...]) -> Placed:
        """In a part, the head marks an absent sibling or grandparent. Here the padding does."""
        unless = self._unless
        match part, positions:
            case "arc", (h, m):
                side, tags = jnp.int32(m > h), self.tags_before
                inside = at(tags, jnp.maximum(h, m)) - at(tags, jnp.minimum(h, m) + 1)
                between = 128 + 64 * side + 4 * np.arange(len(TAG_CLASSES)) + jnp.clip(inside, 0, 2)
                return (h, m), _direction(side, m - h) | {"between": between}
            case "sibling", (h, s, m):
                return (h, unless(s, h), m), _direction(m > h, m - s)
            case "stop", (h, s, side_of_head):
                return (h, unless(s, h)), _direction(side_of_head, s - h)
            case "grandparent", (g, h, m):
                return (unless(g, h), h, m), _order(g, h, m)
            case "grandsibling", (g, h, s, m):
                return (unless(g, h), h, unless(s, h), m), _order(g, h, m)
            case "trisibling", (h, t, s, m):
                return (h, unless(t, h), unless(s, h), m), _direction(m > h, m - s)
            case "label", (g, h, s, m, t):
                words = unless(g, h), h, unless(s, h), m, unless(t, h)
                return words, _spread(_direction(m > h, m - h))
            case "child", (h, m, c):
                return (h, m, c), _spread(_order(h, m, c))
        return positions, {"": jnp.int32(0)}

    def _unless(self, word: Index, head: Index) -> Array:
        return jnp.where(word == head, self.nobody, word)


def row_scores(
    weights: Float[Array, " table"], indices: UInt32[Array, " features"], count: int
) -> Float[Array, " count"]:
    """The scores of some choices, where a feature's weights for them lie side by side."""

    def add_feature(f: Array, scores: Array) -> Array:
        return scores + lax.dynamic_slice(weights, (at(indices, f),), (count,))

    return lax.fori_loop(0, len(indices), add_feature, jnp.zeros(count))


def distance_bin(distance: Index) -> Array:
    """The number of the bin into which a distance falls."""
    return reduce(jnp.add, (jnp.int32(jnp.abs(distance) > limit) for limit in DISTANCES))


def _direction(side: Index, distance: Index) -> Contexts:
    """Contexts 0 and 1 are the side; 2 to 15 are the side with a bin of distance."""
    return {"": jnp.int32(side), "dist": 2 + 2 * distance_bin(distance) + side}


def _order(g: Index, h: Index, m: Index) -> Contexts:
    return {"": 4 * jnp.int32(m > g) + 2 * (h > g) + (m > h)}


def _spread(contexts: Contexts) -> Contexts:
    """Leave room after each feature for the weights of its labels."""
    return {name: context << 8 for name, context in contexts.items()}


def _tag_counts(attributes: tuple[str, ...], example: Example) -> Int[Array, "n classes"]:
    """How many words of each class of tag come before each position."""
    tag = next((attributes.index(a) for a in ("upos", *STAND_INS["upos"]) if a in attributes), 0)
    classes = jnp.arange(len(TAG_CLASSES), dtype=jnp.uint32)

    def count(i: Array, before: Array) -> Array:
        is_class = at(example.attributes, i, tag) % len(classes) == classes
        return put(before, i + 1, value=at(before, i) + is_class)

    return lax.fori_loop(
        1, example.length + 1, count, jnp.zeros((len(example.attributes), len(classes)), int)
    )
