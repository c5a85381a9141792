"""A part-of-speech tagger: a first-order sequence model, searched by Viterbi (Collins 2002)."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import arg_max, at, put
from arclab.data.batches import Example
from arclab.data.corpus import Corpus
from arclab.decoders.counts import PartCounts
from arclab.learners.online import Outcome, Weights
from arclab.learners.sparse import Differences
from arclab.pipeline.stage import Stage
from arclab.scorers.linear.features import Features, SentenceFeatures, row_scores


class Tagger(Stage):
    """Predicts UPOS wherever it is `_`. A feature has a weight for each tag, side by side.

    After the features come the weights of each pair of tags. One more tag stands before and after
    the sentence.
    """

    features: Features
    tags: tuple[str, ...]

    name = "tagger"
    keys = ("features", "tags")
    writes = ("upos",)

    def __call__(self, corpus: Corpus) -> Corpus:
        numbers = self.each(self.best, self.words(corpus), corpus)
        return corpus.filled(upos=np.array(self.tags, object)[numbers])

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.features.attributes

    @property
    def settings(self) -> dict[str, Any]:
        return {"tags": "predicted"}

    def initial(self, key: Array) -> Weights:
        return jnp.zeros(self._pair(len(self.tags) + 1, 0))

    def inherited(self, earlier: Self) -> np.ndarray:
        old, before, after = earlier.weights, len(earlier.tags), len(self.tags)
        start = earlier._pair(0, 0)
        moved = np.r_[:before, after]  # the tag around a sentence is always the last
        pairs = np.zeros((after + 1, after + 1), np.float32)
        pairs[np.ix_(moved, moved)] = old[start:].reshape(before + 1, -1)
        return np.concatenate([np.pad(old[:start], (0, after - before)), pairs.ravel()])

    def best(self, example: Example) -> Int[Array, " n"]:
        """The numbers of a sentence's best tags."""
        return self._viterbi(SentenceFeatures(self.features, example), augment=0)

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        """See `LinearModel`. There is always one rival."""
        sentence, length = SentenceFeatures(self.features, example), example.length
        found, words = self._viterbi(sentence, augment), jnp.arange(len(example.tags))

        def parts(tags: Array) -> tuple[Array, Array]:
            tags = jnp.where((words == 0) | (words > length), len(self.tags), tags)
            return jnp.stack([words, tags], 1)[1:], jnp.stack([tags[:-1], tags[1:]], 1)

        def features(kind: str, first: Array, tag: Array) -> Array:
            if kind == "pair":
                return jnp.uint32(self._pair(first, tag))[None]
            return sentence.indices("tag", first) + jnp.uint32(tag)

        right, wrong = parts(example.tags), parts(found)
        counts = {
            "tag": PartCounts.between(right[0], wrong[0], length),
            "pair": PartCounts.between(right[1], wrong[1], length + 1),
        }
        loss = example.loss(example.tags, found)
        return Differences.of(lambda _: counts, features, 1), loss[None]

    def _viterbi(self, sentence: SentenceFeatures, augment: float) -> Array:
        example, count, size = sentence.example, len(self.tags), sentence.example.size
        tags, weights = jnp.arange(count), self.weights

        def pairs(before: Array | int) -> Float[Array, " tags"]:
            return lax.dynamic_slice(weights, (self._pair(before, 0),), (count,))

        def own(m: Array) -> Float[Array, " tags"]:
            loss = at(example.cost, m) * (tags != at(example.tags, m)) if augment else 0
            return row_scores(weights, sentence.indices("tag", m), count) + augment * loss

        def extend(m: Array, best: Array) -> Array:
            # best[m, t] = max_s best[m - 1, s] + pair(s, t) + own(m, t)
            def after(s: Array, so_far: Array) -> Array:
                return jnp.maximum(so_far, at(best, m - 1, s) + pairs(s))

            first = jnp.where(m == 1, pairs(count), -jnp.inf)
            return put(best, m, value=lax.fori_loop(0, count * (m > 1), after, first) + own(m))

        def choose(done: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            (chosen, after), m = state, example.length - done
            tag, _ = arg_max(lambda s: at(best, m, s) + at(weights, self._pair(s, after)), 0, count)
            return put(chosen, m, value=tag), tag

        best = lax.fori_loop(1, example.length + 1, extend, jnp.zeros((size, count)))
        return lax.fori_loop(0, example.length, choose, (jnp.zeros(size, int), jnp.int32(count)))[0]

    def _pair(self, first: Any, second: Any) -> Any:
        """Where the weight of two tags in a row is."""
        return (1 << self.features.bits) + (first + 1) * (len(self.tags) + 1) + second
