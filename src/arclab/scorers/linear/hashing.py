"""Where each feature's weight lives.

A feature's index is the xor of one key for each of its words and a small number for its context
(tabulation hashing). Keys are made once per word, so a part costs only xors and look-ups. Features
that differ only in context are neighbours in the table, and so share a cache line.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from zlib import crc32

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import ArrayLike, Float, UInt32

from arclab._support.loops import Index, at, tabulate
from arclab.data.batches import Example
from arclab.scorers.linear.templates import REACH, ROLES, Template


class Keys:
    """One sentence's keys for the templates of one kind of part."""

    def __init__(
        self, templates: Sequence[Template], attributes: Sequence[str], bits: int, example: Example
    ) -> None:
        self.contexts = [template.context for template in templates]
        padded = jnp.pad(example.attributes, ((REACH, REACH), (0, 0)))
        cells, factors, seeds = _coefficients(templates, attributes)

        def keys(position: Array) -> UInt32[Array, "roles templates"]:
            window = lax.dynamic_slice_in_dim(padded, position, 2 * REACH + 1).ravel()
            terms = (look_up(window, c) * f for c, f in zip(cells, factors, strict=True))
            return scramble(sum(terms, jnp.asarray(seeds))) >> (32 - bits)

        self.table = tabulate(keys, example.length + 2, len(example.attributes))

    def indices(
        self, words: Sequence[Index], contexts: Mapping[str, Array]
    ) -> list[UInt32[Array, " features"]]:
        """The features of the part whose roles these words fill, in a block for each context."""
        keys = jnp.uint32(0)
        for role, word in enumerate(words):
            keys ^= at(self.table, word, role)
        blocks, start = [], 0
        for name, run in groupby(self.contexts):
            stop = start + len(list(run))
            blocks.append((keys[start:stop, None] ^ jnp.uint32(contexts[name])).ravel())
            start = stop
        return blocks


def look_up(table: Array, index: UInt32[ArrayLike, "*shape"]) -> Float[Array, "*shape"]:
    """`table[index]`, without a check on the bounds."""
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds")


def _coefficients(
    templates: Sequence[Template], attributes: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A key is a seed plus multiples of some cells in the window of attributes around its word."""
    roles = ROLES[templates[0].part]
    most = max(sum(a.role == role for a in t.atoms) for t in templates for role in roles)
    cells, factors = np.zeros((2, most, len(roles), len(templates)), np.uint32)
    seeds = np.zeros((len(roles), len(templates)), np.uint32)
    for t, template in enumerate(templates):
        name = f"{template.part} {template._replace(context='')}"
        for r, role in enumerate(roles):
            seeds[r, t] = crc32(f"{role} {name}".encode())
            for a, atom in enumerate(atom for atom in template.atoms if atom.role == role):
                row = REACH + atom.offset
                cells[a, r, t] = row * len(attributes) + attributes.index(atom.attribute)
                factors[a, r, t] = crc32(str(atom).encode()) | 1
    return cells, factors, seeds


def scramble(x: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Make the high bits depend on all the bits."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    return (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
