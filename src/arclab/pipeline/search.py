"""The stage that finds trees, and the ways in which a user can ask it to."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from arclab.data import Sentence
from arclab.data.corpus import Corpus
from arclab.errors import ArclabError
from arclab.pipeline.stage import Stage, settings_of

# For each rank or draw: the corpus with those trees, and each sentence's score (or minus infinity).
Trees = list[tuple[Corpus, Float[np.ndarray, " sentences"]]]


class Search(Stage):
    """A scorer under a decoder. Calling it gives each sentence's best tree."""

    scorer: Any
    decoder: Any

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.decoder, self.decoder.name) | self.scorer.settings

    @abstractmethod
    def ranked(self, corpus: Corpus, k: int) -> Trees:
        """The k best trees, best first."""

    def sampled(self, corpus: Corpus, count: int, seed: int) -> Trees:
        """Trees drawn in proportion to their probability."""
        raise ArclabError(f"{self.decoder.name} gives no samples; choose a graph decoder")

    def least_risky(self, corpus: Corpus) -> Corpus:
        """The trees with the most right heads in expectation."""
        raise ArclabError(
            f"{self.decoder.name} gives no minimum-risk trees; choose a graph decoder"
        )

    def certified(self, corpus: Corpus) -> tuple[Corpus, Sequence[bool]]:
        """The best trees, and whether each is proved to be so."""
        raise ArclabError(f"{self.decoder.name} gives no certificates; only dual2 and dual3 do")

    def warn_of_long_sentences(self, corpus: Corpus) -> None:
        """Say which sentences are too long for the decoder, if it has such a limit."""

    def checked(self, corpus: Corpus) -> Corpus:
        """The corpus, if its heads form trees. A plug-in's decoder, or NaN, may give none."""
        heads, longest = corpus.heads, np.repeat(corpus.lengths, corpus.lengths)
        is_bad = (heads < 0) | (heads > longest)
        above = np.append(np.where(is_bad, -1, corpus.parents), -1)
        for _ in range(int(corpus.lengths.max()).bit_length()):  # each step doubles the distance
            above = above[above]
        is_broken = np.logical_or.reduceat(is_bad | (above[:-1] >= 0), corpus.starts)
        if self.decoder.single_root:
            is_broken |= np.add.reduceat(heads == 0, corpus.starts, dtype=int) > 1
        if is_broken.any():
            number = int(is_broken.argmax())
            found = corpus.split(heads)[number]
            raise corpus.sentences[number].error(
                f"the decoder {self.decoder.name} gave heads that form no tree: {found}"
                + "; some of its scores may be NaN" * (max(found) < 0)
            )
        return corpus


def with_probabilities(corpus: Corpus, key: str, values: Float[np.ndarray, " words"]) -> Corpus:
    """A copy with `key=0.9731` in each word's MISC."""
    texts = ([f"{p:.4f}" for p in some] for some in corpus.split(values))
    return replace(
        corpus,
        sentences=[
            Sentence.with_misc(sentence, key, some)
            for sentence, some in zip(corpus.sentences, texts, strict=True)
        ],
    )
