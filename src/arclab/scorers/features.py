"""The features of each kind of part in a sentence."""

from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, UInt32

from arclab.data.attributes import TAG_CLASSES
from arclab.data.batches import Example
from arclab.loops import Index, at, put
from arclab.scorers.hashing import Keys, look_up
from arclab.scorers.templates import Template


@dataclass(frozen=True)
class Features:
    """The templates of one stage, in order, and the size of its table."""

    templates: tuple[Template, ...]
    bits: int

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        return tuple(sorted({atom.attribute for t in self.templates for atom in t.atoms}))

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(template.part for template in self.templates))

    def keys(self, part: str, example: Example) -> Keys:
        templates = [template for template in self.templates if template.part == part]
        return Keys(templates, self.attributes, self.bits, example)


def direction(side: Index, distance: Index) -> dict[str, Array]:
    """Contexts 0 and 1 are the side; 2 to 15 are the side with a bin of distance."""
    bin = sum(jnp.int32(abs(distance) > limit) for limit in (1, 2, 3, 4, 6, 10))
    return {"": jnp.int32(side), "dist": 2 + 2 * bin + side}


class TreeFeatures:
    """The features of one sentence's arcs, siblings and stops."""

    def __init__(self, features: Features, example: Example) -> None:
        self.keys = {part: features.keys(part, example) for part in features.parts}
        self.no_word = example.length + 1
        tag = next(
            (features.attributes.index(a) for a in ("upos", "xpos") if a in features.attributes), 0
        )
        classes = example.words[:, tag, None] % len(TAG_CLASSES) == jnp.arange(len(TAG_CLASSES))
        self.tags_before = lax.fori_loop(
            1,
            example.length + 1,
            lambda i, before: put(before, i + 1, value=at(before, i) + at(classes, i)),
            jnp.zeros(classes.shape, int),
        )

    def score(self, weights: Float[Array, " table"], part: str, *positions: Index) -> Array:
        return sum(look_up(weights, block).sum() for block in getattr(self, part)(*positions))

    def indices(self, part: str, *positions: Index) -> UInt32[Array, " features"]:
        return jnp.concatenate(getattr(self, part)(*positions))

    def arc(self, h: Index, m: Index) -> list[Array]:
        side = jnp.int32(m > h)
        inside = at(self.tags_before, jnp.maximum(h, m)) - at(
            self.tags_before, jnp.minimum(h, m) + 1
        )
        between = 128 + 64 * side + 4 * np.arange(len(TAG_CLASSES)) + jnp.clip(inside, 0, 2)
        return self.keys["arc"].indices((h, m), direction(side, m - h) | {"between": between})

    def sibling(self, h: Index, s: Index, m: Index) -> list[Array]:
        words = (h, jnp.where(s == h, self.no_word, s), m)
        return self.keys["sibling"].indices(words, direction(jnp.int32(m > h), m - s))

    def stop(self, h: Index, s: Index, side: Index) -> list[Array]:
        words = (h, jnp.where(s == h, self.no_word, s))
        return self.keys["stop"].indices(words, direction(side, s - h))
