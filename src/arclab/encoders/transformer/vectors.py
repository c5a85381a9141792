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
CHUNK = 50_000  # characters that are packed together, and written to the cache together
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
    precision = resolve(precision)
    cache = cache and tuned is None
    encoder = [VERSION, checkpoint.checksum(layers), sorted(layers), precision] if cache else []
    vectors = np.empty((sum(map(len, sentences)), checkpoint.width), np.float16)
    done = 0
    with tqdm(
        None, "encoding", len(vectors), leave=False, disable=None, unit=" words", delay=2
    ) as bar:
        for chunk in _chunks(sentences):
            keys = [disk.key_of(encoder, list(sentence)) for sentence in chunk]
            known = disk.read(keys) if cache else {}
            if new := {k: s for k, s in zip(keys, chunk, strict=True) if k not in known}:
                encoded = _encode(checkpoint, layers, list(new.values()), precision, tuned)
                known |= zip(new, map(np.ndarray.tobytes, encoded), strict=True)
                if cache:
                    disk.write({key: known[key] for key in new})
            block = np.frombuffer(b"".join(known[key] for key in keys), np.float16)
            words = len(block) // checkpoint.width
            vectors[done : done + words] = block.reshape(words, checkpoint.width)
            done += words
            bar.update(words)
    return vectors


def _chunks(sentences: Sentences) -> Iterator[Sentences]:
    chunk, size = [], 0
    for sentence in filter(len, sentences):
        chunk.append(sentence)
        size += len(" ".join(sentence)) + 1
        if size >= CHUNK:
            yield chunk
            chunk, size = [], 0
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
    lower = frozen.load(checkpoint, max(layers) - len(top.layers), precision)
    positions = checkpoint.config.positions
    lengths = [row_length(lower.tokenizer, sentence, ROW, positions) for sentence in sentences]
    encoded: dict[int, np.ndarray] = {}
    for length in set(lengths):
        chosen = [number for number, own in enumerate(lengths) if own == length]
        rows = pack(lower.tokenizer, [sentences[number] for number in chosen], length, positions)
        pieces = _piece_vectors(lower, top, layers, rows)
        means = _means(pieces, rows).astype(np.float16)
        ends = np.cumsum([len(sentences[number]) for number in chosen])
        encoded |= zip(chosen, np.split(means, ends[:-1]), strict=True)
    return [encoded[number] for number in range(len(sentences))]


def _piece_vectors(
    lower: frozen.Frozen, top: TunedLayers, layers: tuple[int, ...], rows: Rows
) -> Float[np.ndarray, "pieces width"]:
    readouts = [lower.readout(number, layers) for number in range(len(lower.layers) + 1)]
    unused = lower.readout(0, (-1,))
    vectors = lower.checkpoint.embeddings(rows.pieces)  # overwritten as the rows are done
    for block in _blocks(rows):
        windows = jnp.asarray(rows.windows[block])
        states, total = lower(vectors[block], rows.positions[block], windows, readouts)
        for layer, readout in zip(top.layers, top.readouts, strict=True):
            states, total = frozen.step(
                layer, readout or unused, states, total, windows, lower.dtype
            )
        vectors[block] = np.asarray(total).reshape(vectors[block].shape)
    return vectors.reshape(rows.pieces.size, -1)


def _blocks(rows: Rows) -> Iterator[tuple[slice, slice]]:
    """Short rows in groups, and the rest one by one, without their second half if it is empty."""
    count, length = rows.pieces.shape
    grouped = count - count % GROUP if length <= ROW else 0
    for start in range(0, grouped, GROUP):
        yield slice(start, start + GROUP), slice(length)
    for row in range(grouped, count):
        is_half_empty = rows.windows[row, length // 2] < 0
        yield slice(row, row + 1), slice(length // 2 if is_half_empty else length)


def _means(pieces: Float[np.ndarray, "pieces width"], rows: Rows) -> Float[np.ndarray, "n width"]:
    """Adds every word's first piece, then the second of those that have one, and so on."""
    starts = np.cumsum(rows.counts) - rows.counts
    sums = pieces[rows.places[starts]]
    for offset in range(1, rows.counts.max()):
        longer = rows.counts > offset
        sums[longer] += pieces[rows.places[starts[longer] + offset]]
    return sums / rows.counts[:, None].astype(np.float32)
