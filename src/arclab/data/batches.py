"""Sentences as arrays, in the few fixed shapes that are ever compiled."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int, Shaped, UInt32

from arclab._support.loops import Index, T, at, tabulate, total
from arclab.data.attributes import encode
from arclab.data.sentence import FREE, MAX_WORDS, Sentence

# Padded size -> sentences in a batch. Loops stop at a sentence's end, so few sizes will do.
SHAPES = {56: 64, 168: 4, 504: 1, MAX_WORDS + 2: 1}
ROOT = 1  # every attribute of the root; those of the padding are 0


class Example(NamedTuple):
    """One sentence, with the root at position 0. In a batch, each field has one more axis."""

    length: Int[Array, ""]
    words: UInt32[Array, "n attributes"]
    heads: Int[Array, " n"]
    labels: Int[Array, " n"]
    cost: Float[Array, " n"]  # the loss for getting each word wrong
    # A word's possible heads, then -1. With none kept, all are possible.
    candidates: Int[Array, "n kept"]
    derivation: Int[Array, "n steps"]  # the oracle's transitions, a few to each word
    # The head that a word must get, or `FREE`. Where nothing is to be kept, it has no column.
    given: Int[Array, "n 1"]

    def masked(self, arc: Float[Array, "n n"]) -> Float[Array, "n n"]:
        """Scores by [head, modifier], with minus infinity for the rivals of the given arcs."""
        if not self.given.size:
            return arc
        given, h = self.given[:, 0], jnp.arange(len(arc))[:, None]
        return jnp.where((given == FREE) | (given == h), arc, -jnp.inf)

    def loss(self, right: Int[Array, " n"], found: Int[Array, " n"]) -> Float[Array, ""]:
        return total(
            lambda m: at(self.cost, m) * (at(right, m) != at(found, m)), 1, self.length + 1
        )


class Batch(NamedTuple):
    examples: Example
    used: int  # the examples after these are padding

    def example(self, i: Index) -> Example:
        return Example(*(at(field, i) for field in self.examples))

    def map(self, function: Callable[[Example], T]) -> T:
        return tabulate(lambda i: function(self.example(i)), self.used, len(self.examples.length))


@dataclass(frozen=True)
class Corpus:
    """The words of many sentences, end to end. The arrays are those of `Example`."""

    attributes: tuple[str, ...]
    lengths: Int[np.ndarray, " sentences"]
    words: UInt32[np.ndarray, "words attributes"]
    heads: Int[np.ndarray, " words"]
    labels: Int[np.ndarray, " words"]
    cost: Float[np.ndarray, " words"]
    candidates: Int[np.ndarray, "words kept"]
    derivation: Int[np.ndarray, "words steps"]
    given: Int[np.ndarray, "words 1"]

    @classmethod
    def of(cls, sentences: Sequence[Sentence], attributes: Collection[str]) -> "Corpus":
        attributes = tuple(sorted(attributes))
        lengths = np.array([len(sentence) for sentence in sentences], np.int32)
        words = encode(sentences, attributes)
        zeros, ones = np.zeros(len(words), np.int32), np.ones(len(words), np.float32)
        none = np.zeros((len(words), 0), np.int32)
        return cls(attributes, lengths, words, zeros, zeros, ones, none, none, none)

    @classmethod
    def with_trees(
        cls, sentences: Sequence[Sentence], attributes: Collection[str], labels: Sequence[str]
    ) -> "Corpus":
        """A label that is not among `labels` gets -1."""
        number = {label: i for i, label in enumerate(labels)}
        return replace(
            cls.of(sentences, attributes),
            heads=np.array([head for s in sentences for head in s.heads], np.int32),
            labels=np.array([number.get(x, -1) for s in sentences for x in s.labels], np.int32),
        )

    @property
    def sizes(self) -> Int[np.ndarray, " sentences"]:
        """What each sentence is padded to, with the root before it and a blank after it."""
        return self._sizes(SHAPES)

    def select(self, attributes: tuple[str, ...]) -> "Corpus":
        columns = [self.attributes.index(attribute) for attribute in attributes]
        return replace(self, attributes=attributes, words=self.words.take(columns, axis=1))

    def only(self, sentences: Bool[np.ndarray, " sentences"]) -> "Corpus":
        words = np.repeat(sentences, self.lengths)
        return Corpus(self.attributes, self.lengths[sentences], *(f[words] for f in self._by_word))

    def split(self, values: Shaped[np.ndarray, "words ..."]) -> list[Any]:
        """One list of values for each sentence."""
        flat = values.tolist()
        return [flat[start:end] for start, end in pairwise([0, *np.cumsum(self.lengths).tolist()])]

    def map(self, function: Callable[[Batch], Any], shapes: Mapping[int, int] = SHAPES) -> Any:
        """Arrays with a row for each word, from a function that gives one for each position."""
        # JAX works on one batch while the next is made.
        batches = self.batches(shapes=shapes)
        results, numbers = zip(*((function(batch), n) for batch, n in batches), strict=True)
        words: list[np.ndarray] = [n[n >= 0] for n in numbers]
        order = np.concatenate(words).argsort()

        def by_word(*arrays: Array) -> np.ndarray:
            rows = [np.asarray(array)[n >= 0] for array, n in zip(arrays, numbers, strict=True)]
            return np.concatenate(rows)[order]

        return jax.tree.map(by_word, *results)

    def batches(
        self, shuffle: np.random.Generator | None = None, shapes: Mapping[int, int] = SHAPES
    ) -> Iterator[tuple[Batch, Int[np.ndarray, "batch n"]]]:
        """Each batch, with the number in the corpus of each of its words (-1 where none is)."""
        ordered = shuffle.permutation if shuffle else np.arange
        order = ordered(len(self.lengths)) if shuffle else self.lengths.argsort()
        sizes, groups = self._sizes(shapes), []
        for size, capacity in shapes.items():
            members = order[sizes[order] == size]
            groups += [(size, members[i : i + capacity]) for i in range(0, len(members), capacity)]
        starts = np.cumsum(self.lengths) - self.lengths
        for group in ordered(len(groups)):
            size, members = groups[group]
            yield self._batch(size, shapes[size], starts[members], self.lengths[members])

    @property
    def _by_word(self) -> tuple[np.ndarray, ...]:
        return tuple(getattr(self, name) for name in Example._fields[1:])

    def _sizes(self, shapes: Mapping[int, int]) -> Int[np.ndarray, " sentences"]:
        sizes = np.array(list(shapes))
        return sizes[np.searchsorted(sizes, self.lengths + 2)]

    def _batch(
        self, size: int, capacity: int, starts: np.ndarray, lengths: np.ndarray
    ) -> tuple[Batch, np.ndarray]:
        count, position = len(lengths), np.arange(size)
        starts, lengths = (np.pad(a, (0, capacity - count)) for a in (starts, lengths))
        is_word = (position > 0) & (position <= lengths[:, None])
        numbers = np.where(is_word, starts[:, None] + position - 1, -1)
        fields = [np.zeros(numbers.shape + f.shape[1:], f.dtype) for f in self._by_word]
        for padded, values in zip(fields, self._by_word, strict=True):
            padded[is_word] = values[numbers[is_word]]
        fields[0][:, 0] = ROOT
        return Batch(Example._make([lengths, *fields]), count), numbers
