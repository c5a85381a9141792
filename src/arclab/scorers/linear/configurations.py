"""The hashed features of a transition parser's configuration (Zhang and Nivre 2011)."""

from zlib import crc32

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import UInt32

from arclab.data.batches import Example
from arclab.scorers.linear.features import Features, distance_bin
from arclab.scorers.linear.hashing import look_up, scramble
from arclab.scorers.linear.templates import Atom
from arclab.transitions.configuration import FOCUS, Configuration


class ConfigurationFeatures:
    """The indices of a configuration's features: hashes of templates and their atoms' values."""

    def __init__(self, features: Features, example: Example) -> None:
        self.features, self.example, templates = features, example, features.templates
        self.of_words = sorted({a for t in templates for a in t.atoms if not a.is_of_tree})
        self.of_tree = sorted({a for t in templates for a in t.atoms if a.is_of_tree})
        atoms = [*map(str, self.of_words + self.of_tree), "dist"]
        most = max(len(str(template).split()) for template in templates)
        self.cells, self.factors = np.zeros((2, most, len(templates)), np.uint32)
        for t, template in enumerate(templates):
            for a, atom in enumerate(str(template).split()):
                self.cells[a, t], self.factors[a, t] = atoms.index(atom), crc32(atom.encode()) | 1
        self.seeds = np.array([crc32(str(template).encode()) for template in templates], np.uint32)

    def __call__(self, c: Configuration) -> UInt32[Array, " templates"]:
        focus, words = c.focus(), self.example.attributes
        roles, offsets, columns = np.array(
            [
                (FOCUS.index(a.role), a.offset, self.features.attributes.index(a.attribute))
                for a in self.of_words
            ]
        ).T
        nobody = len(words) - 1
        places = focus[roles] + offsets
        places = jnp.where((focus[roles] == nobody) | (places < 0), nobody, places)
        of_tree = [_of_tree(c, atom, focus[FOCUS.index(atom.role)]) for atom in self.of_tree]
        distance = 2 * distance_bin(focus[0] - focus[1]) + (focus[0] < focus[1])
        rest = jnp.stack([*of_tree, distance]).astype(jnp.uint32)
        values = jnp.concatenate([words.at[places, columns].get(mode="clip"), rest])
        terms = (look_up(values, c) * f for c, f in zip(self.cells, self.factors, strict=True))
        return scramble(sum(terms, jnp.asarray(self.seeds))) >> (32 - self.features.bits)


def _of_tree(c: Configuration, atom: Atom, word: Array) -> Array:
    if atom.attribute == "label":
        return look_up(c.labels, word)
    i = jnp.arange(len(c.heads))
    is_child = (c.heads == word) & ((i < word) if atom.attribute.startswith("left") else (i > word))
    if atom.attribute.endswith("labels"):  # a hash of their set
        return jnp.bitwise_or.reduce(jnp.where(is_child, 1 << (c.labels % 31), 0))
    return is_child.sum()
