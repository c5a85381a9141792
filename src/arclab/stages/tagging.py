"""A part-of-speech tagger: a first-order sequence model, searched by Viterbi (Collins 2002)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import arg_max, at, put
from arclab.data import Sentence
from arclab.data.batches import Corpus, Example
from arclab.scorers.features import SentenceFeatures, row_scores
from arclab.scorers.sparse import Differences, Tally
from arclab.stages.base import Outcome, TemplateStage, Weights


@dataclass(frozen=True)
class TagStage(TemplateStage):
    """An example's `labels` are its tags. A feature has a weight for each tag, side by side.

    After the features come the weights of each pair of tags. One more tag stands before and after
    the sentence.
    """

    tags: tuple[str, ...]

    name = "tags"

    @property
    def size(self) -> int:
        return self._pair(len(self.tags) + 1, 0)

    def predict(self, weights: Weights, example: Example) -> Int[Array, " n"]:
        return self._viterbi(weights, SentenceFeatures(self.features, example), augment=0)

    def tagged(
        self, sentences: Sequence[Sentence], corpus: Corpus, numbers: Int[np.ndarray, " words"]
    ) -> list[Sentence]:
        """The sentences as a parser with this tagger sees them."""
        tags = corpus.split(np.array(self.tags, object)[numbers])
        return list(map(Sentence.with_tags, sentences, tags))

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        sentence, length = SentenceFeatures(self.features, example), example.length
        found, words = self._viterbi(weights, sentence, augment), jnp.arange(len(example.labels))

        def parts(tags: Array) -> tuple[Array, Array]:
            tags = jnp.where((words == 0) | (words > length), len(self.tags), tags)
            return jnp.stack([words, tags], 1)[1:], jnp.stack([tags[:-1], tags[1:]], 1)

        def features(kind: str, first: Array, tag: Array) -> Array:
            if kind == "pair":
                return jnp.uint32(self._pair(first, tag))[None]
            return sentence.indices("tag", first) + jnp.uint32(tag)

        right, wrong = parts(example.labels), parts(found)
        tallies = {
            "tag": Tally.between(right[0], wrong[0], length),
            "pair": Tally.between(right[1], wrong[1], length + 1),
        }
        loss = example.loss(example.labels, found)
        return Differences.of(lambda _: tallies, features, 1), loss[None]

    def _viterbi(self, weights: Weights, sentence: SentenceFeatures, augment: float) -> Array:
        example, count, size = sentence.example, len(self.tags), len(sentence.example.labels)
        tags = jnp.arange(count)

        def pairs(before: Array | int) -> Float[Array, " tags"]:
            return lax.dynamic_slice(weights, (self._pair(before, 0),), (count,))

        def own(m: Array) -> Float[Array, " tags"]:
            loss = at(example.cost, m) * (tags != at(example.labels, m))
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
        return super().size + (first + 1) * (len(self.tags) + 1) + second
