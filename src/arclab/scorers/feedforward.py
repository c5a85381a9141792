"""The network that scores transitions (Chen and Manning 2014; Weiss et al. 2015)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from arclab.errors import require
from arclab.scorers.base import Scorer
from arclab.scorers.embeddings import Embeddings, Lexicon, dropout, row_sum
from arclab.transitions.configuration import CHILDREN, FOCUS, Configuration

Activation = Literal["relu", "cube"]
# The first hidden layer, the last, the softmax, and the log-probability of the step taken.
Layer = Literal["h1", "h2", "p", "log_p"]
ACTIVATIONS = {"relu": jax.nn.relu, "cube": lambda x: x**3}


@dataclass(frozen=True, kw_only=True)
class FeedForward(Scorer):
    word_width: int = 32
    tag_width: int = 32
    label_width: int = 16
    hidden: tuple[int, ...] = (128, 128)
    activation: Activation = "relu"
    dropout: float = 0.1
    input_dropout: float = 0.3
    word_dropout: float = 0.4
    vectors: str | None = None  # a text file of word2vec or GloVe
    phi: tuple[Layer, ...] = ("h1", "h2", "p", "log_p")  # what feeds a structured perceptron

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_range(1, 1024, "word_width", "tag_width", "label_width")
        fits = 1 <= len(self.hidden) <= 8 and all(1 <= units <= 8192 for units in self.hidden)
        require(fits, "scorer.hidden", list(self.hidden), "give 1 to 8 layers of 1 to 8192 units")
        self._require_range(0, 0.9, "dropout", "input_dropout", "word_dropout")
        valid = f"choose from {', '.join(ACTIVATIONS)}"
        require(self.activation in ACTIVATIONS, "scorer.activation", self.activation, valid)
        fits = bool(self.phi) and set(self.phi) <= set(get_args(Layer))
        require(fits, "scorer.phi", list(self.phi), "list some of h1, h2, p and log_p")


def view(c: Configuration) -> Int[Array, " 32"]:
    """The words in focus, and then the labels of the children among them, 0 being none."""
    words = c.focus()
    return jnp.concatenate([words, c.labels.at[words[-len(CHILDREN) :]].get(mode="clip") + 1])


class Network(eqx.Module):
    embeddings: Embeddings
    labels: Float[Array, "labels width"]
    # The first layer, with a block for each word and each label in a view.
    word_weight: Float[Array, "width 20 hidden"]
    label_weight: Float[Array, "width 12 hidden"]
    bias: Float[Array, " hidden"]
    layers: list[eqx.nn.Linear]  # the last gives a score for each transition
    activation: Activation = eqx.field(static=True)

    def __init__(
        self, scorer: FeedForward, lexicon: Lexicon, labels: int, transitions: int, key: Array
    ) -> None:
        keys = iter(jax.random.split(key, 4 + len(scorer.hidden)))
        self.embeddings = Embeddings(lexicon, scorer.word_width, scorer.tag_width, next(keys))
        self.labels = 0.2 * jax.random.normal(next(keys), (labels + 1, scorer.label_width))
        blocks = (self.embeddings.width, len(FOCUS)), (scorer.label_width, len(CHILDREN))
        scale = sum(count * width for width, count in blocks) ** -0.5
        self.word_weight, self.label_weight = (
            scale * jax.random.normal(next(keys), (*block, scorer.hidden[0])) for block in blocks
        )
        self.bias = jnp.full(scorer.hidden[0], 0.1, jnp.float32)
        sizes = pairwise([*scorer.hidden, transitions])
        self.layers = [eqx.nn.Linear(*size, key=next(keys)) for size in sizes]
        self.activation = scorer.activation

    def first_layer(
        self, words: Float[Array, "20 width"], labels: Int[Array, " 12"]
    ) -> Float[Array, " hidden"]:
        from_labels = jnp.einsum("pw,wph->h", self.labels[labels], self.label_weight)
        return jnp.einsum("pw,wph->h", words, self.word_weight) + from_labels

    def products(self, words: Float[Array, "n width"]) -> "Products":
        """The first layer's product with each word and label, in each place that it may take."""
        return Products(
            jnp.einsum("nw,wph->nph", words, self.word_weight),
            jnp.einsum("lw,wph->lph", self.labels, self.label_weight),
        )

    def __call__(
        self,
        first_layer: Float[Array, " hidden"],
        legal: Bool[Array, " transitions"],
        rate: float = 0,
        key: Array | None = None,
    ) -> tuple[list[Array], Float[Array, " transitions"]]:
        """The hidden layers, and the log-probability of each transition."""
        x, hidden = first_layer + self.bias, []
        for i, layer in enumerate(self.layers):
            hidden.append(ACTIVATIONS[self.activation](x))
            x = dropout(hidden[-1], rate, None if key is None else jax.random.fold_in(key, i))
            assert layer.bias is not None
            x = x @ layer.weight.T + layer.bias  # under vmap, layer(x) would transpose the batch
        return hidden, jax.nn.log_softmax(jnp.where(legal, x, -jnp.inf))


class Products(eqx.Module):
    """With these, the first layer is a sum of 32 rows, however wide the beam."""

    words: Float[Array, "n 20 hidden"]
    labels: Float[Array, "labels 12 hidden"]

    def first_layer(self, view: Int[Array, " 32"]) -> Float[Array, " hidden"]:
        def picked(table: Array, index: Array) -> Array:
            rows = index * len(index) + jnp.arange(len(index))
            return row_sum(table.reshape(-1, table.shape[-1]), rows)

        return picked(self.words, view[: len(FOCUS)]) + picked(self.labels, view[len(FOCUS) :])
