"""A pretrained transformer beside the embeddings and under the BiLSTM, as in UDPipe 2."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Int, PyTree

from arclab._support.settings import Range
from arclab.data import Sentence
from arclab.data.batches import Layout
from arclab.data.corpus import Corpus
from arclab.encoders.base import Inputs, Vectors
from arclab.encoders.bilstm import BiLstm
from arclab.encoders.embeddings import Dropout, Width
from arclab.encoders.layers import dropout, split, triangle
from arclab.encoders.transformer import (
    Checkpoint,
    Precision,
    TunedLayers,
    piece_batch,
    word_vectors,
)
from arclab.encoders.transformer.products import floating, product
from arclab.errors import ArclabError

SCALE = 0.35  # of the standardised vectors, which learn best at about the size of the embeddings
BUNDLED = "encoder"  # the subfolder in which a self-contained model has its checkpoint
_is_caching = False


@contextmanager
def caching() -> Iterator[None]:
    """Keep a frozen transformer's vectors on disk, as suits sentences that are seen many times."""
    global _is_caching
    before, _is_caching = _is_caching, True
    try:
        yield
    finally:
        _is_caching = before


class Weights(NamedTuple):
    """The weights of `Pretrained`."""

    tables: Any  # the embeddings
    lstm: Any
    weight: Any  # from the transformer's vectors to the gates of the first LSTM layer
    tuned: Any  # the transformer's top layers, or None if it is frozen


@dataclass(frozen=True, kw_only=True)
class Pretrained(BiLstm, saved_as="pretrained"):
    """A word's input also has the mean of its pieces' vectors in some layers of a transformer.

    The word's own embeddings stay, since a transformer has not seen every language.

    Args:
        name: A BERT, RoBERTa or XLM-R checkpoint, by its name on Hugging Face or its folder.
        revision: A branch or a commit there. A model remembers the commit.
        mix: The transformer's layers to average, by default three from its middle. Those above
            them are never run.
        tune: Whether to train the transformer too, or leave it frozen.
        tuned_layers: How many of the top layers in use are then trained.
        rate: Their learning rate at its peak.
        warm_up: The share of training over which that rate rises.
        precision: The number type of the transformer's products; `auto` takes the fastest.
        checksum: Of the checkpoint, and set by `fitted`.
        folder: Where a self-contained model has the checkpoint.
    """

    units: Width = 200
    input_dropout: Dropout = 0.3
    name: str = "FacebookAI/xlm-roberta-base"  # type: ignore[misc]
    revision: str | None = None
    mix: tuple[Annotated[int, Range(0, 96)], ...] | None = None
    tune: bool = False
    tuned_layers: Annotated[int, Range(1, 96)] = 4
    rate: Annotated[float, Range(0, 1, excluding=0)] = 1e-4
    warm_up: Annotated[float, Range(0.01, 0.9)] = 0.1
    precision: Precision = "auto"
    checksum: str = field(default="", repr=False)
    folder: str | None = field(default=None, repr=False, compare=False, metadata={"saved": False})

    serves_tagger = True
    usual_rate = 0.003
    free_settings = ("name", "revision", "mix", "rate", "warm_up", "precision", "tuned_layers")

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """The transformer's files, which must be those that the model was trained with."""
        found = Checkpoint.find(self.folder or self.name, None if self.folder else self.revision)
        if self.checksum and found.checksum(self.mix or ()) != self.checksum:
            raise ArclabError(
                f"{self.folder or self.name} is not the encoder that the model was trained with:"
                " its checksum differs"
            )
        return found

    @property
    def mixed(self) -> tuple[int, ...]:
        """The numbers of the layers that are averaged."""
        return self.mix or self.checkpoint.default_layers

    @property
    def tuned(self) -> int:
        """The number of the transformer's layers that are trained."""
        return min(self.tuned_layers, max(self.mixed)) if self.tune else 0

    @property
    def columns(self) -> set[str]:
        return super().columns | {"form"}

    def content_hash(self) -> str:
        self.checkpoint.check_memory(self.mixed, self.tuned)
        return self.checkpoint.checksum(self.mixed)

    def fitted(
        self, train: Sequence[Sentence], columns: Collection[str], earlier: Self | None
    ) -> Self:
        if earlier and self.name == earlier.name:
            self = replace(self, revision=earlier.revision, folder=earlier.folder)
        own = replace(self, mix=self.mix or (earlier.mix if earlier else self.mixed))
        checksum = own.content_hash()
        if earlier and (checksum, own.mix, own.tuned) != (
            earlier.checksum,
            earlier.mix,
            earlier.tuned,
        ):
            raise ArclabError(
                f"the model in start_from has another encoder: encoder.name={earlier.name}"
                f" encoder.mix={list(earlier.mixed)} encoder.tuned_layers={earlier.tuned_layers}"
            )
        own = BiLstm.fitted(own, train, columns, earlier)
        found = own.checkpoint
        named: dict[str, Any] = (
            {} if own.folder else {"name": found.name, "revision": found.revision}
        )
        return replace(own, checksum=checksum, **named)

    def opened(self, model: Path) -> Self:
        own = replace(self, folder=str(model.resolve() / BUNDLED))
        own = own if (model / BUNDLED).is_dir() else self
        own.content_hash()  # so that a wrong or missing checkpoint is found now
        return own

    def bundle(self, model: Path) -> None:
        self.checkpoint.export(model / BUNDLED, self.mixed)

    def epochs(self, words: int) -> int:
        if self.tune:
            return min(30, max(6, round(12 * (50_000 / words) ** 0.5)))
        return min(60, max(15, round(35 * (50_000 / words) ** 0.4)))

    def initial(self, key: Array) -> Weights:
        keys, top = jax.random.split(key), None
        if self.tune and isinstance(key, jax.core.Tracer):  # only the shapes are wanted
            top = TunedLayers.blank(self.checkpoint.config, self.mixed, self.tuned)
        elif self.tune:
            top = TunedLayers.pretrained(self.checkpoint, self.mixed, self.tuned)
        width = self.checkpoint.width
        weight = jax.random.normal(keys[1], (8 * self.units, width)) / width**0.5
        return Weights._make([*super().initial(keys[0]), weight, top])

    def rates(self, rate: Array, progress: Array) -> PyTree[Array]:
        return Weights(rate, rate, rate, self.rate * triangle(self.warm_up, progress))

    def inputs(self, corpus: Corpus) -> Inputs:
        if not self.tune:
            return self._with_vectors(corpus, None)
        embeddings, forms = super().inputs(corpus), [s.forms for s in corpus.sentences]
        sentence_of = np.repeat(np.arange(len(forms)), corpus.lengths)

        def of_batch(layout: Layout) -> tuple:
            sentences = [forms[i] for i in sentence_of[layout.word[layout.position == 1]]]
            given = self.checkpoint, self.mixed, self.tuned, sentences, layout.word.size
            return embeddings(layout), piece_batch(*given, self.precision)

        return of_batch

    def parsing_inputs(self, corpus: Corpus, weights: Weights) -> Inputs:
        """Outside training, tuned layers run on the same fast path as frozen ones."""
        return self._with_vectors(corpus, weights.tuned)

    def _with_vectors(self, corpus: Corpus, tuned: TunedLayers | None) -> Inputs:
        embeddings, forms = super().inputs(corpus), [s.forms for s in corpus.sentences]
        vectors = word_vectors(
            self.checkpoint, self.mixed, forms, _is_caching, self.precision, tuned
        )
        return lambda layout: (embeddings(layout), layout.gather(vectors))

    def __call__(  # type: ignore[override]
        self, weights: Any, inputs: Any, position: Int[Array, "rows n"], key: Array | None
    ) -> Vectors:
        keys, (rows, given) = split(key, 3), inputs
        if isinstance(given, tuple):  # pieces, for which the tuned layers give the words in order
            number = jnp.cumsum(position > 0).reshape(position.shape) - 1
            vectors = weights.tuned(given, next(keys), self.precision)[jnp.maximum(number, 0)]
            given = vectors * (position[..., None] > 0)
        x = dropout(SCALE * jnp.float32(given).swapaxes(0, 1), self.dropout, next(keys))
        # This is most of the LSTM's work, and so it gets the transformer's narrow number type.
        gates = product(x.reshape(position.size, -1), weights.weight, floating(self.precision))
        return super().__call__(
            weights, rows, position, next(keys), gates.reshape(*x.shape[:2], -1)
        )
