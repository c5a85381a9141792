"""A checkpoint's lower layers, loaded for inference."""

import threading
from functools import lru_cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from arclab._support.compilation import in_32_bits
from arclab.encoders.transformer.checkpoint import Checkpoint
from arclab.encoders.transformer.layers import Layer, LayerNorm, States, Windows, roles_of
from arclab.encoders.transformer.pieces import Tokenizer, pack
from arclab.encoders.transformer.products import WORD, Moments, Precision, floating

# Each dimension of each layer is standardised by its moments on this text, so in the same way for
# every treebank and batch. Saved models depend on the text: it must never change.
CALIBRATION = (
    "The committee , which had met twice in March , did n't say why it rejected our plan .",
    "I think you should call them before 10:30 if the train is late again !",
    "Les enfants qui habitent près du fleuve ne vont pas à l' école en hiver .",
    "Warum hat Anna das alte Haus ihrer Eltern nicht früher verkauft ?",
    "Los precios subieron un 4 % durante el último año , según el gobierno .",
    "Вчера мы долго говорили о новой книге , но ничего не решили .",
    "Kaupungin uusi kirjasto avataan ensi viikolla .",
    "Öğrenciler sınavdan sonra eve döndüler .",
    "وصل الوزير إلى المدينة صباح اليوم .",
    "他们 明天 要 去 北京 开会 。",
    "किसान ने बाज़ार में सब्ज़ियाँ बेचीं ।",
)


class Readout(NamedTuple):
    """What a layer adds to a piece's vector: `scale * state + bias`."""

    scale: Float[Array, " width"]
    bias: Float[Array, " width"]

    def __call__(self, states: States) -> States:
        return states * self.scale + self.bias


class Frozen:
    """The embeddings and the first `depth` layers, with their matrices in one number type."""

    def __init__(self, checkpoint: Checkpoint, depth: int, precision: Precision) -> None:
        config, tensor = checkpoint.config, checkpoint.tensor
        self.checkpoint, self.dtype = checkpoint, floating(precision)
        self.tokenizer = _tokenizer(checkpoint)
        positions = tensor("embeddings.position_embeddings.weight")[config.first_position :]
        self.positions = jnp.asarray(
            positions + tensor("embeddings.token_type_embeddings.weight")[0]
        )
        self.norm = LayerNorm.read(config, tensor, "embeddings")

        sentences = [sentence.split() for sentence in CALIBRATION]
        size = min(128, config.positions)
        rows = pack(self.tokenizer, sentences, size, size)
        states = _embed(
            self.norm, self.positions, checkpoint.embeddings(rows.pieces), rows.positions
        )
        self.moments = [_moments(states, rows.windows)]  # of each hidden state
        self.layers: list[Layer] = []
        for number in range(1, depth + 1):  # one at a time, so that few are ever in float32
            layer = Layer.read(config, tensor, number)
            layer, states = _calibrate(layer, states, rows.windows, precision)
            self.layers.append(jax.block_until_ready(layer))
            self.moments.append(_moments(states, rows.windows))

    def readout(self, number: int, layers: tuple[int, ...]) -> Readout:
        """Hidden state `number`'s share in the mean of the standardised `layers`."""
        means, deviation = map(np.asarray, self.moments[number])
        scale = (number in layers) / (len(layers) * (deviation + 1e-6))
        return Readout(*jax.device_put((scale, -means[WORD] * scale)))

    def __call__(
        self, words: np.ndarray, positions: np.ndarray, windows: Windows, readouts: list[Readout]
    ) -> tuple[States, States]:
        """The top states, and the sum of the readouts, of rows of word embeddings."""
        states = _embed(self.norm, self.positions, words, positions)
        total = _read_out(readouts[0], states)
        for layer, readout in zip(self.layers, readouts[1:], strict=True):
            states, total = step(layer, readout, states, total, windows, self.dtype)
        return states, total


_loading = threading.RLock()


def load(checkpoint: Checkpoint, depth: int, precision: Precision) -> Frozen:
    """The frozen layers, which are kept between calls and shared between threads."""
    with _loading:
        return _loaded(checkpoint, depth, precision)


_loaded = lru_cache(3)(in_32_bits(Frozen))


@lru_cache(3)
def _tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    return Tokenizer(checkpoint.tokenizer_files, checkpoint.vocabulary_size)


@partial(jax.jit, static_argnames="dtype")
def step(
    layer: Layer, readout: Readout, states: States, total: States, windows: Windows, dtype: str
) -> tuple[States, States]:
    """One layer and its readout. Weights are arguments, so all layers share one compilation."""
    states = layer(states, windows, dtype)
    return states, total + readout(states)


_read_out = jax.jit(Readout.__call__)


@jax.jit
def _embed(norm: LayerNorm, table: Array, words: Array, positions: Array) -> States:
    return norm(words + table[positions]).reshape(positions.size, -1)


@jax.jit
def _moments(states: States, windows: Windows) -> Moments:
    return Moments.of(states, roles_of(windows))


@partial(jax.jit, static_argnames="precision")
def _calibrate(
    layer: Layer, states: States, windows: Windows, precision: Precision
) -> tuple[Layer, States]:
    with jax.default_matmul_precision("highest"):  # a GPU must find the same moments as a CPU
        *inputs, states = layer.activations(states, windows, "float32")
        return layer.narrowed(precision, [_moments(x, windows) for x in inputs]), states
