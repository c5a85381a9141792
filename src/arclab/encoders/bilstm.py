"""Embeddings under a bidirectional LSTM (Kiperwasser and Goldberg 2016)."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from arclab._support.settings import Range
from arclab.encoders.base import Vectors
from arclab.encoders.embeddings import Dropout, Embeddings, Tables, Width
from arclab.encoders.layers import dropout, split
from arclab.encoders.lstm import Bidirectional


class Weights(NamedTuple):
    """The weights of `BiLstm`."""

    tables: Tables
    lstm: list[Bidirectional]


@dataclass(frozen=True, kw_only=True)
class BiLstm(Embeddings):
    """Vectors that know each word's context. Characters count through affix embeddings.

    Args:
        layers: Of bidirectional LSTM.
        units: Of a layer, in each direction.
        dropout: The rate of dropout on each layer's input, and on the output.
        input_dropout: How often a word's whole embedding, or that of its tags, is dropped.
    """

    word_width: Width = 128
    tag_width: Width = 64
    layers: Annotated[int, Range(1, 8)] = 2
    units: Width = 160
    dropout: Dropout = 0.3
    input_dropout: Dropout = 0.25
    word_dropout: Dropout = 0.2

    name = "bilstm"
    spelling = (*Embeddings.spelling, "prefix2", "prefix3", "suffix1", "suffix4")

    @property
    def width(self) -> int:
        return 2 * self.units

    def initial(self, key: Array) -> Any:
        first, *keys = jax.random.split(key, 1 + self.layers)
        widths = [super().width, *[self.width] * (self.layers - 1)]
        lstm = [Bidirectional(width, self.units, k) for width, k in zip(widths, keys, strict=True)]
        return Weights(super().initial(first), lstm)

    def inherited(self, earlier: Self, weights: Any) -> Any:
        return weights._replace(tables=super().inherited(earlier, weights.tables))

    def __call__(
        self,
        weights: Any,
        inputs: Any,
        position: Int[Array, "rows n"],
        key: Array | None,
        gates: Float[Array, "n rows 8*units"] | None = None,
    ) -> Vectors:
        """`gates` is what any other input adds to those of the first layer."""
        keys = split(key, 3 + self.layers)
        sources = self.embedded(weights.tables, inputs, next(keys))
        if len(sources) > 1 or gates is not None:  # a word must sometimes do without each of them
            kept = dropout(
                jnp.ones((*position.shape, len(sources))), self.input_dropout, next(keys)
            )
            sources = [x * kept[..., i, None] for i, x in enumerate(sources)]
        x, continues = jnp.concatenate(sources, axis=-1).swapaxes(0, 1), position.T[..., None] > 0
        for layer in weights.lstm:
            x, gates = layer(dropout(x, self.dropout, next(keys)), continues, gates), None
        return dropout(x, self.dropout, next(keys)).swapaxes(0, 1)
