"""Sentences as arrays, in the few fixed shapes that are ever compiled."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from jax import Array
from jaxtyping import Float, Int, Shaped, UInt32

from arclab.data.attributes import encode
from arclab.data.files import MAX_WORDS
from arclab.data.sentence import Sentence
from arclab.loops import Index, at, tabulate

# Padded size -> sentences in a batch. Padding costs memory but no search time, so sizes are few.
SHAPES = {56: 64, 168: 4, 504: 1, MAX_WORDS + 2: 1}
ROOT = 1  # every attribute of the root; those of the padding are 0


class Example(NamedTuple):
    """One sentence, with the root at position 0. In a batch, each field has one more axis."""

    length: Int[Array, ""]
    words: UInt32[Array, "n attributes"]
    heads: Int[Array, " n"]
    labels: Int[Array, " n"]
    cost: Float[Array, " n"]  # the loss for getting each word wrong


class Batch(NamedTuple):
    examples: Example
    count: int  # the examples after these are padding

    def example(self, i: Index) -> Example:
        return Example(*(at(field, i) for field in self.examples))

    def map(self, function: Callable[[Example], Array]) -> Shaped[Array, "batch ..."]:
        return tabulate(lambda i: function(self.example(i)), self.count, len(self.examples.length))


@dataclass(frozen=True)
class Corpus:
    """The words of many sentences, end to end."""

    attributes: tuple[str, ...]
    lengths: Int[np.ndarray, " sentences"]
    words: UInt32[np.ndarray, "words attributes"]
    heads: Int[np.ndarray, " words"]
    labels: Int[np.ndarray, " words"]
    cost: Float[np.ndarray, " words"]

    @classmethod
    def of(cls, sentences: Sequence[Sentence], attributes: Collection[str]) -> "Corpus":
        attributes = tuple(sorted(attributes))
        words = encode(sentences, attributes)
        zeros = np.zeros(len(words), np.int32)
        lengths = np.array([len(sentence) for sentence in sentences], np.int32)
        return cls(attributes, lengths, words, zeros, zeros, np.ones(len(words), np.float32))

    def select(self, attributes: tuple[str, ...]) -> "Corpus":
        columns = [self.attributes.index(attribute) for attribute in attributes]
        return replace(self, attributes=attributes, words=self.words.take(columns, axis=1))

    def split(self, values: Shaped[np.ndarray, "words ..."]) -> list[np.ndarray]:
        return np.split(values, np.cumsum(self.lengths)[:-1])

    def map(self, function: Callable[[Batch], Array]) -> Shaped[np.ndarray, "words ..."]:
        """Each word's value, from a function that gives one for each position of a batch."""
        # JAX works on one batch while the next is made.
        results = [(function(batch), index) for batch, index in self.batches()]
        values = np.concatenate([np.asarray(result)[index >= 0] for result, index in results])
        return values[np.argsort(np.concatenate([index[index >= 0] for _, index in results]))]

    def batches(
        self, shuffle: np.random.Generator | None = None
    ) -> Iterator[tuple[Batch, Int[np.ndarray, "batch n"]]]:
        """Each batch, with the number in the corpus of each of its words (-1 where none is)."""
        order = np.arange(len(self.lengths))
        order = shuffle.permutation(order) if shuffle else order
        bucket = np.searchsorted(list(SHAPES), self.lengths[order] + 2)  # the root, and an end
        groups = []
        for number, (size, capacity) in enumerate(SHAPES.items()):
            members = order[bucket == number]
            groups += [(size, members[i : i + capacity]) for i in range(0, len(members), capacity)]
        starts = np.cumsum(self.lengths) - self.lengths
        for group in shuffle.permutation(len(groups)) if shuffle else range(len(groups)):
            size, members = groups[group]
            yield self._batch(size, starts[members], self.lengths[members])

    def _batch(
        self, size: int, starts: np.ndarray, lengths: np.ndarray
    ) -> tuple[Batch, np.ndarray]:
        count, position = len(lengths), np.arange(size)
        starts, lengths = (np.pad(a, (0, SHAPES[size] - count)) for a in (starts, lengths))
        is_word = (position > 0) & (position <= lengths[:, None])
        index = np.where(is_word, starts[:, None] + position - 1, -1)
        fields = []
        for values in (self.words, self.heads, self.labels, self.cost):
            fields.append(np.zeros(index.shape + values.shape[1:], values.dtype))
            fields[-1][is_word] = values[index[is_word]]
        fields[0][:, 0] = ROOT
        return Batch(Example(lengths, *fields), count), index
