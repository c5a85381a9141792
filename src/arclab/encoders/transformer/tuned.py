"""Fine-tuning: the top layers as a trainable module, and minibatches for it."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from arclab._support.compilation import in_32_bits
from arclab.encoders.transformer import frozen
from arclab.encoders.transformer.checkpoint import Checkpoint
from arclab.encoders.transformer.config import Config
from arclab.encoders.transformer.frozen import Readout
from arclab.encoders.transformer.layers import Layer
from arclab.encoders.transformer.pieces import Sentences, pack, row_length
from arclab.encoders.transformer.products import Precision, floating, resolve

ROW = 256  # nearly every sentence fits, so minibatches come in few shapes


class PieceBatch(NamedTuple):
    """A minibatch as the frozen layers leave it."""

    states: Float[np.ndarray, "pieces width"]  # the input of the first tuned layer
    total: Float[np.ndarray, "pieces width"]  # the frozen layers' part of each piece's vector
    windows: Int[np.ndarray, "rows length"]
    words: Int[np.ndarray, " pieces"]  # the word whose mean a piece is in; past the last, if none
    counts: Int[np.ndarray, " words"]  # of each word's pieces, and 1 for padding


class TunedLayers(eqx.Module):
    """The top layers of those that are used, with float32 weights to be trained."""

    layers: list[Layer]
    readouts: list[Readout | None]  # None for a layer that only feeds the next

    @classmethod
    def pretrained(cls, checkpoint: Checkpoint, layers: tuple[int, ...], tuned_layers: int) -> Self:
        """With the checkpoint's weights, so that it gives the frozen encoder's vectors."""
        checkpoint.check_layers(layers, tuned_layers)
        whole = frozen.Frozen(checkpoint, max(layers), "float32")
        numbers = _numbers(layers, tuned_layers)
        return cls(
            [whole.layers[number - 1] for number in numbers],
            [whole.readout(number, layers) if number in layers else None for number in numbers],
        )

    @classmethod
    def blank(cls, config: Config, layers: tuple[int, ...], tuned_layers: int) -> Self:
        """With zeros of the right shapes, for stored weights to replace."""
        shapes, numbers = config.shapes(max(layers)), _numbers(layers, tuned_layers)
        readout = Readout(*jnp.zeros((2, config.hidden_size), jnp.float32))
        return cls(
            [Layer.read(config, lambda name: np.zeros(shapes[name], "f4"), n) for n in numbers],
            [readout if number in layers else None for number in numbers],
        )

    def __call__(
        self, batch: PieceBatch, key: PRNGKeyArray | None = None, precision: Precision = "auto"
    ) -> Float[Array, "words width"]:
        """The vectors of the minibatch's words in order, and then zeros.

        Args:
            key: For dropout, in training.
            precision: Of the matrix products, forward and backward.
        """
        states, total, windows = map(jnp.asarray, (batch.states, batch.total, batch.windows))
        dtype = floating(precision)
        for number, (layer, readout) in enumerate(zip(self.layers, self.readouts, strict=True)):
            own_key = None if key is None else jax.random.fold_in(key, number)
            states = layer(states, windows, dtype, own_key)
            if readout is not None:
                total += readout(states)
        return jax.ops.segment_sum(total, batch.words, len(batch.counts)) / batch.counts[:, None]


@in_32_bits
def piece_batch(
    checkpoint: Checkpoint,
    layers: tuple[int, ...],
    tuned_layers: int,
    sentences: Sentences,
    words: int,
    precision: Precision = "auto",
) -> PieceBatch:
    """The input of `TunedLayers` for a minibatch: it is tokenised, packed and run up to them.

    Args:
        words: How many vectors are wanted, padding included.
        precision: Of the frozen layers' products.
    """
    checkpoint.check_layers(layers, tuned_layers)
    depth, positions = max(layers) - tuned_layers, checkpoint.config.positions
    lower = frozen.load(checkpoint, depth, resolve(precision))
    lengths = (row_length(lower.tokenizer, sentence, ROW, positions) for sentence in sentences)
    length = max(lengths, default=min(ROW, positions))
    rows = pack(lower.tokenizer, sentences, length, positions)
    used, padded = len(rows.pieces), _padded(len(rows.pieces))

    states, total = np.zeros((2, padded, length, checkpoint.width), np.float32)
    embeddings = checkpoint.embeddings(rows.pieces)
    readouts = [lower.readout(number, layers) for number in range(depth + 1)]
    for row in range(used):
        one = slice(row, row + 1)
        states[row], total[row] = lower(
            embeddings[one], rows.positions[one], jnp.asarray(rows.windows[one]), readouts
        )
    owners = np.full(padded * length, words, np.int32)
    owners[rows.places] = np.repeat(np.arange(len(rows.counts)), rows.counts)
    return PieceBatch(
        states.reshape(-1, checkpoint.width),
        total.reshape(-1, checkpoint.width),
        np.pad(rows.windows, [(0, padded - used), (0, 0)], constant_values=-1),
        owners,
        np.pad(rows.counts, (0, words - len(rows.counts)), constant_values=1),
    )


def _numbers(layers: tuple[int, ...], tuned_layers: int) -> range:
    return range(max(layers) - tuned_layers + 1, max(layers) + 1)


def _padded(rows: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16, 24..."""
    step = 1 << max(rows.bit_length() - 2, 0)
    return max(-(-rows // step) * step, 1)
