"""The stage that finds heads: a linear scorer under a graph decoder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.data.batches import Batch, Corpus, Example
from arclab.decoders.base import LEFT, RIGHT, Decoder, Scores
from arclab.loops import Index, at, one_kernel, put
from arclab.scorers.features import TreeFeatures
from arclab.scorers.parts import tree_parts
from arclab.scorers.sparse import Aligned, Differences
from arclab.stages.base import Stage


@dataclass(frozen=True)
class GraphStage(Stage):
    decoder: Decoder

    def predict(self, weights: Float[Array, " table"], example: Example) -> Int[Array, " n"]:
        features = TreeFeatures(self.features, example)
        return self.decoder.best(self._scores(weights, example, features, bonus=0))

    def rivals(
        self, weights: Float[Array, " table"], example: Example, bonus: float
    ) -> tuple[Differences, Float[Array, " k"]]:
        features = TreeFeatures(self.features, example)
        heads = self.decoder.best(self._scores(weights, example, features, bonus))
        target, rival = (tree_parts(tree, example.length) for tree in (example.heads, heads))
        aligned = [
            Aligned(
                target[part],
                rival[part][None],
                (example.length + 1) * (len(target[part]) // len(heads)),
                partial(features.indices, part),
            )
            for part in self.features.parts
        ]
        return Differences.of(aligned), jnp.sum(example.cost * (heads != example.heads))[None]

    def _scores(
        self, weights: Array, example: Example, features: TreeFeatures, bonus: float
    ) -> Scores:
        score = {part: partial(features.score, weights, part) for part in self.features.parts}
        size, length = len(example.words), example.length

        def arc(h: Index, m: Index) -> Array:
            loss = at(example.cost, m) * (h != at(example.heads, m))
            return score["arc"](h, m) + bonus * loss

        higher = {part: score[part] for part in score if part != "arc"}
        if "stop" in score:  # asked for O(n³) times, though there are only O(n²)
            stops = _table(
                lambda h, c: score["stop"](h, jnp.where(c > h, c - 1, c), jnp.int32(c > h)),
                length + 1,
                length + 2,
                size,
            )
            higher["stop"] = lambda h, s, side: at(stops, h, s + side)
        return Scores(length, _table(arc, length + 1, length + 1, size), higher)


def _table(entry: Callable[[Array, Array], Array], rows: Index, columns: Index, size: int) -> Array:
    def row(a: Array, table: Array) -> Array:
        return lax.fori_loop(0, columns, lambda b, t: put(t, a, b, value=entry(a, b)), table)

    return lax.fori_loop(0, rows, row, jnp.zeros((size, size)))


def reachable_heads(decoder: Decoder, corpus: Corpus) -> Int[np.ndarray, " words"]:
    """For each sentence, the tree with the most gold arcs among those the decoder can build."""
    return corpus.select(()).map(partial(_reachable_heads, decoder))


@partial(jax.jit, static_argnums=0)
def _reachable_heads(decoder: Decoder, batch: Batch) -> Int[Array, "batch n"]:
    @one_kernel
    def nearest(example: Example) -> Array:
        h, gold = jnp.arange(len(example.heads))[:, None], example.heads
        # Among equals, a word that loses its head should move up to its grandparent.
        arc = (h == gold) + (h == gold[gold]) / (2 * len(gold))
        return decoder.best(Scores(example.length, arc))

    return batch.map(nearest)
