"""Sentences, and what the stages of a parser have found out about them so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt32

from arclab.data.attributes import encode
from arclab.data.batches import ABSENT, Example
from arclab.data.sentence import Sentence


@dataclass(frozen=True)
class Corpus:
    """Sentences, and arrays with a row for each of their words. A stage returns a copy with more.

    The arrays up to `given` are those of `Example`.
    """

    sentences: Sequence[Sentence]
    lengths: Int[np.ndarray, " sentences"]
    vectors: Float[np.ndarray, "words width"] = ABSENT
    roles: dict[str, np.ndarray] = ABSENT
    tag_features: UInt32[np.ndarray, "words features"] = ABSENT
    tags: Int[np.ndarray, " words"] = ABSENT
    heads: Int[np.ndarray, " words"] = ABSENT
    labels: Int[np.ndarray, " words"] = ABSENT
    cost: Float[np.ndarray, " words"] = ABSENT
    candidates: Int[np.ndarray, "words kept"] = ABSENT
    derivation: Int[np.ndarray, "words steps"] = ABSENT
    given: Int[np.ndarray, " words"] = ABSENT
    deprels: Shaped[np.ndarray, " words"] = ABSENT  # the predicted labels, as text
    _hashes: dict[str, UInt32[np.ndarray, " words"]] = field(default_factory=dict)  # by attribute

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Corpus":
        """The sentences, with no array yet."""
        return cls(sentences, np.array([len(sentence) for sentence in sentences], np.int32))

    def with_targets(self, labels: Sequence[str]) -> "Corpus":
        """A copy with the sentences' own trees as arrays. A label not among `labels` gets -1."""
        number, sentences = {label: i for i, label in enumerate(labels)}, self.sentences
        return replace(
            self,
            heads=np.array([head for s in sentences for head in s.heads], np.int32),
            labels=np.array([number.get(x, -1) for s in sentences for x in s.labels], np.int32),
        )

    def with_sentences(self, sentences: Iterable[Sentence]) -> "Corpus":
        """A copy for the same words, whose columns may differ."""
        return replace(self, sentences=list(sentences), _hashes={})

    def filled(self, **columns: Shaped[np.ndarray, " words"]) -> "Corpus":
        """A copy with these values in some CoNLL-U columns, wherever those had `_`."""
        own = {name: self.column(name) for name in columns}
        new = [self.split(np.where(old == "_", columns[name], old)) for name, old in own.items()]
        return self.with_sentences(
            sentence.with_columns(**dict(zip(columns, values, strict=True)))
            for sentence, *values in zip(self.sentences, *new, strict=True)
        )

    def column(self, column: str) -> Shaped[np.ndarray, " words"]:
        """The words' values in a CoNLL-U column."""
        return np.array([value for s in self.sentences for value in s.column(column)], object)

    def trees(self) -> list[Sentence]:
        """The sentences, with the predicted heads and labels."""
        heads, labels = self.split(self.heads), self.split(self.deprels)
        return list(map(Sentence.with_tree, self.sentences, heads, labels))

    def hashes(self, attributes: Sequence[str]) -> UInt32[np.ndarray, "words attributes"]:
        """The words' attributes, each of which is hashed only once."""
        if missing := [name for name in attributes if name not in self._hashes]:
            self._hashes.update(zip(missing, encode(self.sentences, missing).T, strict=True))
        none = np.zeros((self.lengths.sum(), 0), np.uint32)
        return np.column_stack([none, *(self._hashes[name] for name in attributes)])

    def words(self, fields: Iterable[str], attributes: Sequence[str] = ()) -> Example:
        """Those of these fields that `Example` has, for all words, ready to be cut into batches."""
        arrays = {name: getattr(self, name) for name in fields if name in Example._fields}
        hashes: Any = self.hashes(attributes) if attributes else ABSENT
        return Example(ABSENT, hashes, **arrays)

    def only(self, sentences: Bool[np.ndarray, " sentences"]) -> "Corpus":
        """The corpus of some of the sentences."""
        words, (_, _, *arrays) = np.repeat(sentences, self.lengths), vars(self).values()
        kept = list(compress(self.sentences, sentences))
        return Corpus(kept, self.lengths[sentences], *jax.tree.map(lambda a: a[words], arrays))

    def split(self, values: Shaped[np.ndarray, "words ..."]) -> list[Any]:
        """One list of values for each sentence."""
        flat = values.tolist()
        return [flat[start:end] for start, end in pairwise([0, *np.cumsum(self.lengths).tolist()])]

    @property
    def starts(self) -> Int[np.ndarray, " sentences"]:
        """The number in the corpus of each sentence's first word."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def parents(self) -> Int[np.ndarray, " words"]:
        """The number in the corpus of each word's head, or -1 for the root."""
        return np.where(self.heads > 0, np.repeat(self.starts, self.lengths) + self.heads - 1, -1)
