"""The stages that follow a biaffine network. In their examples, the words are its vectors."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Int

from arclab._support.compilation import on_cpu
from arclab.data.batches import SHAPES, Corpus, Example
from arclab.scorers.biaffine import LabelScorer
from arclab.scorers.products import Layout, ProductFeatures
from arclab.stages.base import Stage, Weights
from arclab.stages.graph import TreeStage
from arclab.stages.labels import Labels
from arclab.stages.pruning import Pruner


@dataclass(frozen=True)
class _AfterNetwork(Stage):
    layout: Layout

    @property
    def attributes(self) -> tuple[str, ...]:
        return ()

    @property
    def shapes(self) -> Mapping[int, int]:
        """Vectors are large, so a batch that is mostly padding is costly."""
        return {size: min(count, 4) for size, count in SHAPES.items()}

    def encode(self, corpus: Corpus) -> Corpus:
        return corpus


@dataclass(frozen=True)
class ProductStage(_AfterNetwork, TreeStage):
    """With its first weights, a part has the network's score. A perceptron may go on from there."""

    name = "products"

    @property
    def kinds(self) -> Collection[str]:
        return self.layout.kinds

    @property
    def size(self) -> int:
        return self.layout.weights(self.layout.kinds[-1]).stop

    @property
    def plain(self) -> np.ndarray:
        weights = np.zeros(self.size, np.float32)
        weights[[self.layout.weights(kind).stop - 1 for kind in self.kinds]] = 1
        return weights

    def initial(self, seed: int) -> Weights:
        return on_cpu(self.plain)

    def sentence(self, example: Example) -> ProductFeatures:
        return ProductFeatures(self.layout, example)


@dataclass(frozen=True)
class ProductPruningStage(Pruner, ProductStage):
    """The network's arc scores prune for its higher-order ones."""

    name = "product_pruning"


@dataclass(frozen=True)
class BiaffineLabelStage(_AfterNetwork):
    """Its weights are a piece of the network, and have learnt with it."""

    labels: Labels

    name = "biaffine_labels"
    vectorised = True

    def initial(self, seed: int) -> LabelScorer:
        return LabelScorer(self.layout.rank("label"), len(self.labels.names), jax.random.key(seed))

    def predict(self, scorer: LabelScorer, example: Example) -> Int[Array, " n"]:
        heads, words = example.heads, jnp.arange(len(example.heads))
        allowed = jax.vmap(lambda h, m: self.labels.bias(example, h, m, 0))(heads, words)
        return (scorer(self.layout, example.words, heads) + allowed).argmax(-1)
