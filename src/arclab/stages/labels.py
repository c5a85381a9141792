"""The stage that labels the arcs of a finished tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.data import Sentence
from arclab.data.batches import Example
from arclab.loops import Index, add, arg_max, at, one_kernel, tabulate
from arclab.scorers.features import Features, direction
from arclab.scorers.parts import siblings
from arclab.scorers.sparse import Aligned, Differences
from arclab.stages.base import Stage


@dataclass(frozen=True)
class LabelStage(Stage):
    """A feature has a weight for each label, side by side, so one look-up scores them all."""

    root_labels: tuple[str, ...]  # those seen on the root's arcs
    word_labels: tuple[str, ...]  # those seen on other arcs

    parts: ClassVar = ("label", "child")

    @classmethod
    def of(cls, features: Features, train: Sequence[Sentence]) -> "LabelStage":
        arcs = {
            arc for sentence in train for arc in zip(sentence.heads, sentence.labels, strict=True)
        }
        root, word = ({label for head, label in arcs if (head > 0) == on} for on in (False, True))
        return cls(features, tuple(sorted(root)), tuple(sorted(word or {"dep"})))

    @property
    def labels(self) -> list[str]:
        return sorted({*self.root_labels, *self.word_labels})

    @property
    def size(self) -> int:
        return super().size + self._width

    @property
    def _width(self) -> int:
        return -(-len(self.labels) // 8) * 8

    def predict(self, weights: Float[Array, " table"], example: Example) -> Int[Array, " n"]:
        return self._best(weights, example, LabelFeatures(self.features, example), bonus=0)

    def rivals(
        self, weights: Float[Array, " table"], example: Example, bonus: float
    ) -> tuple[Differences, Float[Array, " k"]]:
        features = LabelFeatures(self.features, example)
        labels = self._best(weights, example, features, bonus)
        words = jnp.arange(len(labels))

        def aligned(part: str) -> Aligned:
            labelled = features.labelled(part, words)
            target, rival = (
                jnp.stack([words, ls[labelled]], axis=1) for ls in (example.labels, labels)
            )
            indices = lambda word, label: features.indices(part, word) + jnp.uint32(label)
            return Aligned(target, rival[None], example.length + 1, indices)

        loss = jnp.sum(example.cost * (labels != example.labels))
        return Differences.of([aligned(part) for part in self.features.parts]), loss[None]

    def _best(
        self, weights: Array, example: Example, features: "LabelFeatures", bonus: float
    ) -> Array:
        size, width = len(example.words), self._width
        scores = jnp.zeros((size, width))
        for part in self.features.parts:

            def score_word(word: Array, scores: Array, part: str = part) -> Array:
                indices = features.indices(part, word)
                row = lambda f, total: (
                    total + lax.dynamic_slice(weights, (at(indices, f),), (width,))
                )
                total = lax.fori_loop(0, len(indices), row, jnp.zeros(width))
                return add(scores, features.labelled(part, word), value=total)

            scores = lax.fori_loop(1, example.length + 1, score_word, scores)
        allowed = jnp.array(
            [np.isin(self.labels, ls) for ls in (self.root_labels, self.word_labels)]
        )

        def choose(m: Array) -> Array:
            def score(label: Array) -> Array:
                loss = at(example.cost, m) * (label != at(example.labels, m))
                is_allowed = at(allowed, jnp.int32(at(example.heads, m) > 0), label)
                return jnp.where(is_allowed, at(scores, m, label) + bonus * loss, -jnp.inf)

            return jnp.where(m > 0, arg_max(score, 0, len(self.labels))[0], 0)

        return tabulate(choose, example.length + 1, size)


class LabelFeatures:
    """Each word has a `label` part, for its own label, and a `child` part, for its head's."""

    def __init__(self, features: Features, example: Example) -> None:
        self.keys = {part: features.keys(part, example) for part in features.parts}
        self.heads, self.no_word = example.heads, example.length + 1
        self.inner, _ = siblings(example.heads, example.length)

        def link(m, outer):
            s = at(self.inner, m)
            from arclab.loops import put

            return put(outer, jnp.where(s == at(self.heads, m), 0, s), value=m)

        self.outer = lax.fori_loop(
            1, example.length + 1, link, jnp.full(len(self.heads), self.no_word)
        )

    def labelled(self, part: str, word: Array) -> Array:
        return word if part == "label" else self.heads[word]

    def indices(self, part: str, m: Index) -> Array:
        h = at(self.heads, m)
        g = jnp.where(h == 0, self.no_word, at(self.heads, h))
        if part == "label":
            s = jnp.where(at(self.inner, m) == h, self.no_word, at(self.inner, m))
            words, contexts = (g, h, s, m, at(self.outer, m)), direction(jnp.int32(m > h), m - h)
        else:
            words, contexts = (g, h, m), {"": 2 * jnp.int32(h > g) + (m > h)}
        # Contexts are spread out, or the labels of one would overlap those of the next.
        return jnp.concatenate(
            self.keys[part].indices(words, {k: c << 8 for k, c in contexts.items()})
        )
