"""A vector for each word, from which the networks start."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, UInt32

from arclab.data import Sentence
from arclab.data.attributes import common_features, encode, usable_attributes
from arclab.data.batches import ROOT, Corpus
from arclab.data.vectors import read_vectors
from arclab.errors import require
from arclab.scorers.vocabulary import Vocabulary

SPELLING = ("form", "lemma", "prefix", "suffix", "suffix2", "shape")
TAGS = ("upos", "xpos", "feats")
WHOLE_WORDS = ("form", "lemma")  # those that word dropout hides
Vectors = Float[Array, "rows width"] | None


@dataclass(frozen=True)
class Lexicon:
    """The vocabularies of a network. An example's words are their rows, side by side."""

    words: Vocabulary
    tags: Vocabulary
    pretrained: Vocabulary  # with no attribute, where there are no vectors
    pretrained_width: int

    @classmethod
    def of(
        cls,
        train: Sequence[Sentence],
        columns: Collection[str],
        vectors: str | None,
        spelling: Sequence[str] = SPELLING,
    ) -> tuple["Lexicon", Vectors]:
        """The lexicon, and the table of pretrained vectors from the file `vectors`."""
        tags = [*TAGS, *common_features(train)]
        usable = usable_attributes(train, [*spelling, *tags], columns)
        require(bool(usable), "scorer.columns", list(columns), "the treebank has none of them")
        corpus = Corpus.of(train, usable)
        own = [Vocabulary.of(corpus, [a for a in some if a in usable]) for some in (spelling, tags)]
        if vectors is None:
            return cls(own[0], own[1], Vocabulary((), ()), 0), None
        pretrained, table = _pretrained(vectors, train)
        return cls(own[0], own[1], pretrained, table.shape[1]), jnp.asarray(table)

    @property
    def vocabularies(self) -> tuple[Vocabulary, ...]:
        return self.words, self.tags, self.pretrained

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(a for vocabulary in self.vocabularies for a in vocabulary.attributes)

    def encode(self, corpus: Corpus) -> Corpus:
        rows = np.hstack([vocabulary.rows(corpus) for vocabulary in self.vocabularies])
        return replace(corpus, attributes=self.attributes, words=rows)

    def hide_words(
        self, rows: UInt32[Array, "*n attributes"], rate: float, key: Array
    ) -> UInt32[Array, "*n attributes"]:
        """Make some words unknown, so that a network learns to do without them."""
        unknown = np.concatenate([vocabulary.unknown for vocabulary in self.vocabularies])
        can_hide = [
            a in WHOLE_WORDS and i < len(self.words.attributes)
            for i, a in enumerate(self.attributes)
        ]
        is_hidden = jax.random.bernoulli(key, rate, (*rows.shape[:-1], 1))
        return jnp.where(is_hidden & np.array(can_hide) & (rows > ROOT), unknown, rows)


class Embeddings(eqx.Module):
    """A word's embedding beside that of its tags. Each is a sum over attributes."""

    words: Float[Array, "rows width"]
    tags: Float[Array, "rows width"]
    from_pretrained: Float[Array, "pretrained width"]
    counts: tuple[int, int] = eqx.field(static=True)

    def __init__(self, lexicon: Lexicon, word_width: int, tag_width: int, key: Array) -> None:
        words, tags, pretrained = jax.random.split(key, 3)
        self.counts = len(lexicon.words.attributes), len(lexicon.tags.attributes)
        self.words = 0.05 * jax.random.normal(words, (lexicon.words.size, word_width))
        self.tags = 0.1 * jax.random.normal(
            tags, (lexicon.tags.size, tag_width * any(self.counts[1:]))
        )
        shape = (lexicon.pretrained_width, word_width)
        self.from_pretrained = 0.2 * jax.random.normal(pretrained, shape) / max(shape[0], 1) ** 0.5

    @property
    def width(self) -> int:
        return self.words.shape[1] + self.tags.shape[1]

    def __call__(
        self, rows: UInt32[Array, "*n attributes"], vectors: Vectors
    ) -> Float[Array, "*n width"]:
        word_rows, tag_rows, pretrained_rows = jnp.split(rows, np.cumsum(self.counts), axis=-1)
        words = row_sum(self.words, word_rows)
        if vectors is not None:
            words += row_sum(vectors, pretrained_rows) @ self.from_pretrained
        return jnp.concatenate([words, row_sum(self.tags, tag_rows)], axis=-1)


def row_sum(table: Float[Array, "rows width"], rows: Array) -> Float[Array, "*n width"]:
    """`table[rows].sum(-2)`, but several times faster: the rows are never stacked."""
    picked = (table.at[rows[..., i]].get(mode="promise_in_bounds") for i in range(rows.shape[-1]))
    return sum(picked, jnp.zeros((*rows.shape[:-1], table.shape[1])))


def dropout(x: Array, rate: float, key: Array | None, shape: Sequence[int] | None = None) -> Array:
    """Only in training, which has a key. A random byte for each choice is enough, and cheap."""
    if key is None or rate == 0:
        return x
    dropped = round(256 * rate)
    is_kept = jax.random.bits(key, shape or x.shape, jnp.uint8) >= dropped
    return jnp.where(is_kept, x * (256 / (256 - dropped)), 0)


def _pretrained(path: str, train: Sequence[Sentence]) -> tuple[Vocabulary, np.ndarray]:
    """Forms ignore case and digits, so the first of those that look alike stands for them all."""
    words, vectors = read_vectors(path, {word.form for s in train for word in s.words})
    codes, first = np.unique(encode([words], ["form"]), return_index=True)
    vocabulary = Vocabulary.with_codes(["form"], [codes])
    table = np.zeros((vocabulary.size, vectors.shape[1]), np.float32)
    table[vocabulary.unknown[0] + 1 :][: len(first)] = vectors[first] / (vectors.std() or 1)
    return vocabulary, table
