"""The network that scores a tree's parts (Dozat and Manning 2017)."""

from collections.abc import Collection
from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int, UInt32

from arclab.errors import require
from arclab.scorers.base import Scorer
from arclab.scorers.embeddings import SPELLING as SHORT_SPELLING
from arclab.scorers.embeddings import Embeddings, Lexicon, dropout
from arclab.scorers.lstm import BiLstm, Dense
from arclab.scorers.products import BINS, BLOCK, ROLES, Layout, Vectors

# A word's characters count through the embeddings of its first and last few.
SPELLING = (*SHORT_SPELLING, "prefix2", "prefix3", "suffix1", "suffix4")


@dataclass(frozen=True, kw_only=True)
class Biaffine(Scorer):
    word_width: int = 128
    tag_width: int = 64
    layers: int = 2
    units: int = 160  # of a layer, in each direction
    arc_rank: int = 128
    label_rank: int = 64
    part_rank: int = 32  # of each kind of higher-order part
    dropout: float = 0.3
    input_dropout: float = 0.25
    word_dropout: float = 0.2
    vectors: str | None = None  # a text file of word2vec or GloVe

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_range(1, 1024, "word_width", "tag_width", "units")
        self._require_range(1, 8, "layers")
        self._require_range(0, 0.9, "dropout", "input_dropout", "word_dropout")
        for name in ("arc_rank", "label_rank", "part_rank"):
            rank, valid = getattr(self, name), f"it should be a multiple of {BLOCK}, up to 1024"
            require(rank in range(BLOCK, 1025, BLOCK), f"scorer.{name}", rank, valid)

    def layout(self, parts: Collection[str]) -> Layout:
        """For a decoder that asks for these kinds of part."""
        higher = [kind for kind in ROLES if kind in parts and kind != "arc"]
        ranks = (self.arc_rank, self.label_rank, BINS, *[self.part_rank] * len(higher))
        return Layout(("arc", "label", "distance", *higher), ranks)


class LabelScorer(eqx.Module):
    """Biaffine, with a diagonal matrix for each label: h · (d ⊙ m) + u · h + v · m + b."""

    layer: eqx.nn.Linear

    def __init__(self, rank: int, labels: int, key: Array) -> None:
        self.layer = eqx.nn.Linear(3 * rank, labels, key=key)

    def __call__(
        self, layout: Layout, vectors: Vectors, heads: Int[Array, " n"]
    ) -> Float[Array, "n labels"]:
        as_head, m = layout.views(vectors, "label")
        h = as_head[heads]
        return jax.vmap(self.layer)(jnp.concatenate([h * m, h, m], axis=-1))


class Network(eqx.Module):
    embeddings: Embeddings
    encoder: list[BiLstm]
    roles: Dense  # a word as head and as modifier, of an arc and of a label
    bilinear: Dense  # an arc scores head · (U modifier + u)
    distances: list[Dense]  # from the head, and from the modifier
    higher: Dense
    labels: LabelScorer
    settings: Biaffine = eqx.field(static=True)

    def __init__(
        self, settings: Biaffine, lexicon: Lexicon, layout: Layout, labels: int, key: Array
    ) -> None:
        keys, hidden = iter(jax.random.split(key, 7 + settings.layers)), 2 * settings.units
        self.embeddings = Embeddings(lexicon, settings.word_width, settings.tag_width, next(keys))
        inputs = [self.embeddings.width, *[hidden] * (settings.layers - 1)]
        self.encoder = [BiLstm(width, settings.units, next(keys)) for width in inputs]
        first_order = 2 * (settings.arc_rank + settings.label_rank)
        self.roles = Dense(hidden, first_order, next(keys))
        self.bilinear = Dense(settings.arc_rank, settings.arc_rank, next(keys), scale=0)
        self.distances = [Dense(settings.arc_rank, BINS, next(keys), scale=0) for _ in "hm"]
        self.labels = LabelScorer(settings.label_rank, labels, next(keys))
        self.higher = Dense(hidden, layout.width - first_order - 2 * BINS, next(keys))
        self.settings = settings

    def __call__(
        self,
        words: UInt32[Array, "rows n attributes"],
        position: Int[Array, "rows n"],
        pretrained: Float[Array, "rows width"] | None,
        key: Array | None = None,
    ) -> Vectors:
        """Each word's vectors, in the order of the `Layout`. With a key, dropout is on."""
        settings, is_word = self.settings, position.T[..., None] > 0
        count = 3 + settings.layers
        keys = iter([None] * count if key is None else jax.random.split(key, count))

        x = self.embeddings(words.swapaxes(0, 1), pretrained)
        if self.embeddings.tags.size:  # a word must sometimes do with its spelling or tags alone
            kept = dropout(jnp.ones((*x.shape[:2], 2)), settings.input_dropout, next(keys))
            is_tag = jnp.arange(x.shape[-1]) >= settings.word_width
            x *= jnp.where(is_tag, kept[..., 1:], kept[..., :1])
        for layer in self.encoder:
            x = layer(dropout(x, settings.dropout, next(keys)), is_word)
        x = dropout(x, settings.dropout, next(keys)).swapaxes(0, 1)

        roles = dropout(jax.nn.leaky_relu(self.roles(x), 0.1), settings.dropout, next(keys))
        h, m, for_labels = jnp.split(roles, [settings.arc_rank, 2 * settings.arc_rank], axis=-1)
        distances = self.distances[0](h), self.distances[1](m)
        vectors = jnp.concatenate([h, self.bilinear(m), for_labels, *distances, self.higher(x)], -1)
        return jnp.where(position[..., None] > 0, vectors, 1)
