"""The stage that turns words into vectors, from which later stages score parts and labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from arclab._support.compilation import in_32_bits
from arclab._support.programs import stored
from arclab.data.batches import Corpus, Example
from arclab.data.rows import Rows, packed
from arclab.scorers.biaffine import Biaffine, Network
from arclab.scorers.products import Layout, Vectors
from arclab.stages.base import EmbeddingStage, Lesson, Trained
from arclab.stages.labels import Labels
from arclab.stages.tree_losses import TreeLoss

ROOM = 1008  # positions that are encoded at a time
FEW_WORDS = 200  # these are sooner done a row at a time


@dataclass(frozen=True, kw_only=True)
class BiaffineStage(EmbeddingStage):
    """Each word learns to select its head (Zhang et al. 2017), and the label of that arc."""

    settings: Biaffine
    layout: Layout
    labels: Labels

    name = "biaffine"

    def initial(self, seed: int) -> Network:
        count = len(self.labels.names)
        return Network(self.settings, self.lexicon, self.layout, count, jax.random.key(seed))

    def epochs(self, words: int) -> int:
        return min(60, max(40, round(45 * (50_000 / words) ** (1 / 3))))

    def predict(self, network: Network, example: Example) -> Vectors:
        """For one sentence. `as_vectors` gives the same for many, with less padding."""
        position = jnp.arange(len(example.words))
        position *= position <= example.length
        return network(example.words[None], position[None], self.frozen)[0]

    def lessons(self, corpus: Corpus, words: int) -> Callable[..., list[Rows]]:
        return lambda rng: [rows for rows, _ in packed(corpus, words, rng)]

    def loss(self, network: Network, lesson: Lesson, key: Array) -> Float[Array, ""]:
        keys = jax.random.split(key)
        words = self.lexicon.hide_words(lesson.words, self.settings.word_dropout, keys[0])
        vectors = network(words, lesson.position, self.frozen, keys[1])
        heads = _roots(lesson) + lesson.heads
        scores = jax.vmap(lambda *row: network.labels(self.layout, *row))(vectors, heads)
        loss = _cross_entropy(scores, lesson.labels, lesson.cost) + self.head_loss(vectors, lesson)
        return loss / (lesson.position > 0).sum()

    def head_loss(self, vectors: Vectors, rows: Rows) -> Float[Array, ""]:
        """A softmax over the other positions of the word's sentence."""
        roots = _roots(rows)
        is_possible = (roots[..., None] == roots[:, None]) & ~np.eye(roots.shape[1], dtype=bool)
        scores = jax.vmap(self.layout.arc_table)(vectors, rows.position == 0)
        return _cross_entropy(jnp.where(is_possible, scores, -1e9), roots + rows.heads, rows.cost)


@dataclass(frozen=True, kw_only=True)
class StructuredBiaffineStage(BiaffineStage):
    """The same network, while it learns from whole trees. A model keeps only the plain stage."""

    tree_loss: TreeLoss

    def head_loss(self, vectors: Vectors, rows: Rows) -> Float[Array, ""]:
        loss = self.tree_loss(vectors, rows)
        if self.tree_loss.is_crf and not self.tree_loss.pruner:
            return loss
        # Pruning goes by the arcs' scores, so those must also be good by themselves.
        return loss + super().head_loss(vectors, rows)


def as_vectors(encoder: Trained[BiaffineStage], corpus: Corpus) -> Corpus:
    """The corpus, with the network's vectors in place of its words."""
    batches = packed(encoder.stage.encode(corpus), ROOM if len(corpus.words) > FEW_WORDS else 1)
    # JAX works on one batch while the next is made.
    results = [(_vectors(encoder, rows.words, rows.position), n) for rows, n in batches]
    words = np.empty((len(corpus.words), encoder.stage.layout.width), np.float32)
    while results:
        vectors, numbers = results.pop()
        words[numbers[numbers >= 0]] = np.asarray(vectors)[numbers >= 0]
    return replace(corpus, attributes=(), words=words)


@in_32_bits
@jax.jit
@stored
def _vectors(encoder: Trained[BiaffineStage], words: Array, position: Array) -> Vectors:
    return encoder.weights(words, position, encoder.stage.frozen)


def _roots(rows: Rows) -> Array:
    """Where in its row each position's sentence starts."""
    return jnp.arange(rows.position.shape[1]) - rows.position


def _cross_entropy(scores: Array, right: Array | np.ndarray, cost: np.ndarray) -> Float[Array, ""]:
    log_p = jnp.take_along_axis(jax.nn.log_softmax(scores), right[..., None], axis=-1)
    return -(cost * log_p[..., 0]).sum()
