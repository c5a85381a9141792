"""One vector for each word of any number of sentences."""

from collections.abc import Iterator

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Float16
from tqdm import tqdm

from arclab._support.compilation import in_32_bits
from arclab.encoders.transformer import cache as disk
from arclab.encoders.transformer import frozen
from arclab.encoders.transformer.checkpoint import Checkpoint
from arclab.encoders.transformer.pieces import Rows, Sentences, pack, row_length
from arclab.encoders.transformer.products import Precision, resolve
from arclab.encoders.transformer.tuned import TunedLayers

ROW = 128  # pieces; attention costs more in longer rows, so only longer sentences get them
GROUP = 4  # short rows in one call
CHUNK = 8192  # words that are packed together, and written to the cache together
VERSION = 1  # of the cached vectors: raise it whenever they would come out differently


@in_32_bits
def word_vectors(
    checkpoint: Checkpoint,
    layers: tuple[int, ...],
    sentences: Sentences,
    cache: bool = False,
    precision: Precision = "auto",
    tuned: TunedLayers | None = None,
) -> Float16[np.ndarray, "words width"]:
    """Contextual word vectors: the mean over a word's pieces and over standardised layers.

    Args:
        layers: The hidden states to average. No layer above the highest is run.
        sentences: Each is a list of word forms. Their vectors are returned end to end.
        cache: Whether to keep each sentence's vectors on disk, and look for them there.
        precision: The number type of the matrix products.
        tuned: Layers that replace the checkpoint's top ones. Their vectors are never cached.
    """
    checkpoint.check_layers(layers)
    resolve(precision)
    cache = cache and tuned is None
    encoder = (
        [VERSION, checkpoint.checksum(layers), sorted(layers), resolve(precision)] if cache else []
    )
    vectors = np.empty((sum(map(len, sentences)), checkpoint.width), np.float16)
    done = 0
    bar = tqdm(
        desc="encoding", total=len(vectors), unit=" words", delay=2, leave=False, disable=None
    )
    with bar:
        for chunk in _chunks(sentences):
            keys = [disk.key_of(encoder, list(sentence)) for sentence in chunk]
            known = disk.read(keys) if cache else {}
            missing = {
                key: words for key, words in zip(keys, chunk, strict=True) if key not in known
            }
            if missing:
                encoded = _encode(checkpoint, layers, list(missing.values()), precision, tuned)
                new = {key: array.tobytes() for key, array in zip(missing, encoded, strict=True)}
                known |= new
                if cache:
                    disk.write(new)
            block = np.frombuffer(b"".join(known[key] for key in keys), np.float16)
            words = len(block) // checkpoint.width
            vectors[done : done + words] = block.reshape(words, checkpoint.width)
            done += words
            bar.update(words)
    return vectors


def _chunks(sentences: Sentences) -> Iterator[Sentences]:
    chunk, words = [], 0
    for sentence in filter(len, sentences):
        chunk.append(sentence)
        words += len(sentence)
        if words >= CHUNK:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk


def _encode(
    checkpoint: Checkpoint,
    layers: tuple[int, ...],
    sentences: Sentences,
    precision: Precision,
    tuned: TunedLayers | None,
) -> list[Float16[np.ndarray, "words width"]]:
    """A row's length depends only on the sentence, so its vectors do not depend on the others."""
    top = tuned or TunedLayers([], [])
    lower = frozen.load(checkpoint, max(layers) - len(top.layers), resolve(precision))
    positions = checkpoint.config.positions
    lengths = [row_length(lower.tokenizer, sentence, ROW, positions) for sentence in sentences]
    encoded: dict[int, np.ndarray] = {}
    for length in set(lengths):
        chosen = [number for number, own in enumerate(lengths) if own == length]
        rows = pack(lower.tokenizer, [sentences[number] for number in chosen], length, positions)
        pieces = _piece_vectors(lower, top, layers, rows, resolve(precision, for_gradients=True))
        means = _means(pieces, rows).astype(np.float16)
        ends = np.cumsum([len(sentences[number]) for number in chosen])
        encoded |= zip(chosen, np.split(means, ends[:-1]), strict=True)
    return [encoded[number] for number in range(len(sentences))]


def _piece_vectors(
    lower: frozen.Frozen, top: TunedLayers, layers: tuple[int, ...], rows: Rows, dtype: str
) -> Float[np.ndarray, "pieces width"]:
    readouts = [lower.readout(number, layers) for number in range(len(lower.layers) + 1)]
    unused = lower.readout(0, (-1,))
    vectors = lower.checkpoint.embeddings(rows.pieces)  # overwritten as the rows are done
    (count, length), start = rows.pieces.shape, 0
    while start < count:
        group = slice(start, start + (GROUP if length <= ROW and start + GROUP <= count else 1))
        windows = jnp.asarray(rows.windows[group])
        states, total = lower(vectors[group], rows.positions[group], windows, readouts)
        for layer, readout in zip(top.layers, top.readouts, strict=True):
            states, total = frozen.step(layer, readout or unused, states, total, windows, dtype)
        vectors[group] = np.asarray(total).reshape(vectors[group].shape)
        start = group.stop
    return vectors.reshape(count * length, -1)


def _means(pieces: Float[np.ndarray, "pieces width"], rows: Rows) -> Float[np.ndarray, "n width"]:
    """Adds every word's first piece, then the second of those that have one, and so on."""
    starts = np.cumsum(rows.counts) - rows.counts
    sums = pieces[rows.places[starts]]
    for offset in range(1, rows.counts.max()):
        longer = rows.counts > offset
        sums[longer] += pieces[rows.places[starts[longer] + offset]]
    return sums / rows.counts[:, None].astype(np.float32)
