"""Embeddings: a vector for each word by itself, from its spelling and its tags."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, UInt32

from arclab._support.settings import Range
from arclab.data import Sentence
from arclab.data.attributes import column_of, common_features, encode, usable_attributes
from arclab.data.batches import ROOT, Layout
from arclab.data.corpus import Corpus
from arclab.data.vectors import read_vectors
from arclab.encoders.base import Encoder, Inputs, Vectors
from arclab.encoders.layers import dropout, row_sum, split
from arclab.encoders.vocabulary import Vocabulary
from arclab.errors import require

TAGS = ("upos", "xpos", "feats")
WHOLE_WORDS = ("form", "lemma")  # the attributes that word dropout hides
Width = Annotated[int, Range(1, 1024)]
Dropout = Annotated[float, Range(0, 0.9)]


@dataclass(frozen=True)
class Lexicon:
    """The vocabularies of an encoder, and any vectors from word2vec or the like."""

    words: Vocabulary
    tags: Vocabulary
    pretrained: Vocabulary = field(default=Vocabulary((), ()))
    pretrained_width: int = 0
    vectors: Float[np.ndarray, "rows width"] | None = field(default=None, compare=False, repr=False)

    keys = ("words", "tags", "pretrained", "pretrained_width", "vectors")

    def with_vectors(self, path: str, train: Sequence[Sentence]) -> "Lexicon":
        """A copy with the vectors in a file. Of words that look alike, the first stands for all."""
        words, vectors = read_vectors(path, {word.form for s in train for word in s.words})
        codes, first = np.unique(encode([words], ["form"]), return_index=True)
        vocabulary = Vocabulary.with_codes(["form"], [codes])
        table = np.zeros((vocabulary.size, vectors.shape[1]), np.float32)
        table[vocabulary.unknown[0] + 1 :][: len(first)] = vectors[first] / (vectors.std() or 1)
        return replace(self, pretrained=vocabulary, pretrained_width=table.shape[1], vectors=table)


class Rows(NamedTuple):
    """For each word, its row in an embedding table for each attribute, and its fixed vector."""

    words: UInt32[Array, "rows n attributes"]
    tags: UInt32[Array, "rows n attributes"]
    pretrained: Float[Array, "rows n width"] | None


class Tables(NamedTuple):
    """The weights of `Embeddings`."""

    words: Float[Array, "rows width"]
    tags: Float[Array, "rows width"]
    from_pretrained: Float[Array, "pretrained width"]


@dataclass(frozen=True, kw_only=True)
class Embeddings(Encoder):
    """A word's embedding beside that of its tags. Each is a sum over attributes.

    Args:
        word_width: Of the embedding of the form, the lemma and the `spelling`.
        tag_width: Of the embedding of UPOS, XPOS, FEATS and the commonest features.
        input_dropout: The rate of dropout on the embeddings.
        word_dropout: How often a word's form and lemma are made unknown.
        vectors: A file of word2vec, GloVe or fastText vectors, which are not changed.
        lexicon: Set by `fitted`.
    """

    word_width: Width = 32
    tag_width: Width = 32
    input_dropout: Dropout = 0.3
    word_dropout: Dropout = 0.4
    vectors: str | None = None
    lexicon: Lexicon = field(default=None, repr=False)  # type: ignore[assignment]

    name = "embeddings"
    spelling: ClassVar[tuple[str, ...]] = ("prefix", "suffix", "suffix2", "shape")

    @classmethod
    def sized_like(cls, scorer: Any) -> Self:
        """The encoder with those of a scorer's settings that have the names of its own."""
        return cls(**{f.name: vars(scorer)[f.name] for f in fields(cls) if f.name in vars(scorer)})

    @property
    def width(self) -> int:
        return self.word_width + self._tag_width

    @property
    def columns(self) -> set[str]:
        vocabularies = self.lexicon.words, self.lexicon.tags, self.lexicon.pretrained
        return {column_of(name) for each in vocabularies for name in each.attributes}

    def fitted(
        self, train: Sequence[Sentence], columns: Collection[str], earlier: Self | None
    ) -> Self:
        corpus = Corpus.of(train)
        if earlier:  # its pretrained vectors stay as they are
            old, advice = earlier.lexicon, "the model in start_from has no pretrained vectors"
            require(not self.vectors or old.pretrained_width > 0, "vectors", self.vectors, advice)
            words, tags = old.words.extended(corpus), old.tags.extended(corpus)
            return replace(self, vectors=None, lexicon=replace(old, words=words, tags=tags))
        wanted = [*WHOLE_WORDS, *self.spelling], [*TAGS, *common_features(train)]
        usable = usable_attributes(train, [*wanted[0], *wanted[1]], columns)
        require(bool(usable), "scorer.columns", list(columns), "the treebank has none of them")
        words, tags = (Vocabulary.of(corpus, [a for a in some if a in usable]) for some in wanted)
        lexicon = Lexicon(words, tags)
        lexicon = lexicon.with_vectors(self.vectors, train) if self.vectors else lexicon
        return replace(self, vectors=None, lexicon=lexicon)  # a model names no file of the user's

    def initial(self, key: Array) -> Any:
        lexicon, keys = self.lexicon, jax.random.split(key, 3)
        given = lexicon.pretrained_width
        return Tables(
            0.05 * jax.random.normal(keys[0], (lexicon.words.size, self.word_width)),
            0.1 * jax.random.normal(keys[1], (lexicon.tags.size, self._tag_width)),
            0.2 * jax.random.normal(keys[2], (given, self.word_width)) / max(given, 1) ** 0.5,
        )

    def inherited(self, earlier: Self, weights: Any) -> Any:
        """A new word starts as a copy of the unknown word, which it has been so far."""
        return weights._replace(
            words=weights.words[self.lexicon.words.rows_in(earlier.lexicon.words)],
            tags=weights.tags[self.lexicon.tags.rows_in(earlier.lexicon.tags)],
        )

    def inputs(self, corpus: Corpus) -> Inputs:
        lexicon = self.lexicon
        rows = [each.rows(corpus) for each in (lexicon.words, lexicon.tags, lexicon.pretrained)]

        def of_batch(layout: Layout) -> Rows:
            words, tags, pretrained = layout.gather(rows, root=ROOT)
            fixed: Any = None if lexicon.vectors is None else lexicon.vectors[pretrained[..., 0]]
            return Rows(words, tags, fixed)

        return of_batch

    def __call__(
        self, weights: Any, inputs: Any, position: Int[Array, "rows n"], key: Array | None
    ) -> Vectors:
        keys = split(key, 2)
        embedded = jnp.concatenate(self.embedded(weights, inputs, next(keys)), axis=-1)
        return dropout(embedded, self.input_dropout, next(keys))

    def embedded(self, tables: Tables, rows: Rows, key: Array | None) -> list[Vectors]:
        """The words' embeddings and, if there are tags, the tags'. In training some words hide."""
        vocabulary, word_rows = self.lexicon.words, rows.words
        if key is not None:  # so that the network learns to do without a word
            is_hidden = jax.random.bernoulli(key, self.word_dropout, (*word_rows.shape[:-1], 1))
            is_hidden &= np.isin(vocabulary.attributes, WHOLE_WORDS) & (word_rows > ROOT)
            word_rows = jnp.where(is_hidden, vocabulary.unknown, word_rows)
        words = row_sum(tables.words, word_rows)
        if rows.pretrained is not None:
            words += rows.pretrained @ tables.from_pretrained
        return [words, row_sum(tables.tags, rows.tags)] if self._tag_width else [words]

    @property
    def _tag_width(self) -> int:
        return self.tag_width if self.lexicon.tags.attributes else 0
