"""The network that scores transitions (Chen and Manning 2014; Weiss et al. 2015)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from arclab._support.settings import Range
from arclab.encoders.embeddings import Dropout, Embeddings, Width
from arclab.encoders.layers import dropout, row_sum
from arclab.errors import require
from arclab.scorers.base import Scorer
from arclab.transitions.configuration import CHILDREN, FOCUS, Configuration

Activation = Literal["relu", "cube"]
# The first hidden layer, the last, the softmax, and the log-probability of the step taken.
Layer = Literal["h1", "h2", "p", "log_p"]
ACTIVATIONS = {"relu": jax.nn.relu, "cube": lambda x: x**3}


@dataclass(frozen=True, kw_only=True)
class FeedForward(Scorer):
    """The scorer of the neural transition parsers: a few dense layers over 20 words and 12 labels.

    Args:
        label_width: Of the labels' embeddings.
        hidden: The units of each layer.
        activation: Of those layers.
        dropout: The rate of dropout on them.
        phi: The layers that feed a structured perceptron.
        word_width: This and the later settings are those of its default encoder, `Embeddings`.
    """

    label_width: Width = 16
    hidden: tuple[Annotated[int, Range(1, 8192)], ...] = (128, 128)
    activation: Activation = "relu"
    dropout: Dropout = 0.1
    phi: tuple[Layer, ...] = ("h1", "h2", "p", "log_p")
    word_width: Width = 32
    tag_width: Width = 32
    input_dropout: Dropout = 0.3
    word_dropout: Dropout = 0.4
    vectors: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            1 <= len(self.hidden) <= 8, "scorer.hidden", list(self.hidden), "give 1 to 8 layers"
        )
        require(bool(self.phi), "scorer.phi", [], "list some of h1, h2, p and log_p")

    @property
    def encoder(self) -> Embeddings:
        return Embeddings.sized_like(self)

    def epochs(self, words: int) -> int:
        """The epochs that suit a training set of this size."""
        return min(150, round(20 * (50_000 / words) ** (1 / 3)))


def view(c: Configuration) -> Int[Array, " 32"]:
    """The words in focus, and then the labels of the children among them, 0 being none."""
    words = c.focus()
    return jnp.concatenate([words, c.labels.at[words[-len(CHILDREN) :]].get(mode="clip") + 1])


class Network(eqx.Module):
    """The weights of `FeedForward`, and the layers that use them."""

    special: Float[Array, "2 width"]  # the vectors of an absent word and of the root
    labels: Float[Array, "labels width"]
    # The first layer, with a block for each word and each label in a view.
    word_weight: Float[Array, "width 20 hidden"]
    label_weight: Float[Array, "width 12 hidden"]
    bias: Float[Array, " hidden"]
    layers: list[eqx.nn.Linear]  # the last gives a score for each transition
    activation: Activation = eqx.field(static=True)

    def __init__(
        self, scorer: FeedForward, width: int, labels: int, transitions: int, key: Array
    ) -> None:
        keys = iter(jax.random.split(key, 4 + len(scorer.hidden)))
        self.special = 0.5 * jax.random.normal(next(keys), (2, width))
        self.labels = 0.2 * jax.random.normal(next(keys), (labels + 1, scorer.label_width))
        blocks = (width, len(FOCUS)), (scorer.label_width, len(CHILDREN))
        scale = sum(count * width for width, count in blocks) ** -0.5
        self.word_weight, self.label_weight = (
            scale * jax.random.normal(next(keys), (*block, scorer.hidden[0])) for block in blocks
        )
        self.bias = jnp.full(scorer.hidden[0], 0.1, jnp.float32)
        sizes = pairwise([*scorer.hidden, transitions])
        self.layers = [eqx.nn.Linear(*size, key=next(keys)) for size in sizes]
        self.activation = scorer.activation

    def with_special(
        self, vectors: Float[Array, "n width"], is_word: Bool[Array, " n"]
    ) -> Float[Array, "n width"]:
        """The words' vectors, with the root's at position 0 and the absent word's elsewhere."""
        return jnp.where(is_word[:, None], vectors, self.special[0]).at[0].set(self.special[1])

    def first_layer(
        self, words: Float[Array, "20 width"], labels: Int[Array, " 12"]
    ) -> Float[Array, " hidden"]:
        """The first layer's product with the vectors and the labels of a view."""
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
    """Precomputed products, which make the first layer a sum of 32 rows (Devlin et al. 2014)."""

    words: Float[Array, "n 20 hidden"]
    labels: Float[Array, "labels 12 hidden"]

    def first_layer(self, view: Int[Array, " 32"]) -> Float[Array, " hidden"]:
        """The same as `Network.first_layer`."""

        def picked(table: Array, index: Array) -> Array:
            rows = index * len(index) + jnp.arange(len(index))
            return row_sum(table.reshape(-1, table.shape[-1]), rows)

        return picked(self.words, view[: len(FOCUS)]) + picked(self.labels, view[len(FOCUS) :])
