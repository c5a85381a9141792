"""What a user asks of a parser: which trees, and what to note beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arclab.data import Sentence
from arclab.data.corpus import Corpus
from arclab.decoders.base import MAX_K
from arclab.errors import ArclabError, require
from arclab.pipeline.search import Search

Notes = Sequence[dict[str, str] | None]  # each sentence's comments, or None if it has no such tree


@dataclass(frozen=True)
class Request:
    """The options of parsing. By default it gives each sentence's best tree, and nothing more.

    Args:
        k_best: Give up to so many trees, best first.
        sample: Give so many trees, drawn in proportion to their probability.
        seed: Decides the samples.
        minimum_risk: Give the tree with the most right heads in expectation.
        certificate: Say in a `# certified` comment whether a dual decoder's tree is the best.
        confidence: Add the probabilities of each word's head and label to its MISC.
        keep_heads: Complete the tree around the heads that are not `_`.
        keep_tags: Parse from the tags that are not `_`, and predict only the others.
    """

    k_best: int | None = None
    sample: int | None = None
    seed: int = 1
    minimum_risk: bool = False
    certificate: bool = False
    confidence: bool = False
    keep_heads: bool = False
    keep_tags: bool = False

    def __post_init__(self) -> None:
        for count in (self.k_best, self.sample):
            fits = count is None or 1 <= count <= MAX_K
            require(fits, "the number of trees", count, f"it should be from 1 to {MAX_K}")
        require(0 <= self.seed < 2**31, "the seed", self.seed, "it should be from 0 to 2147483647")
        if sum(map(bool, [self.k_best, self.sample, self.minimum_risk, self.certificate])) > 1:
            raise ArclabError("choose one of k-best trees, samples, minimum risk and certificates")

    @property
    def count(self) -> int:
        """The most trees for one sentence."""
        return self.k_best or self.sample or 1

    def search(self, stage: Search, corpus: Corpus, chunk: int) -> Iterator[tuple[Corpus, Notes]]:
        """The corpus with one tree for each sentence, as many times as trees were asked for."""
        if self.k_best or self.sample:
            seed = int(np.random.default_rng([self.seed, chunk]).integers(2**31))
            for found, scores in (
                stage.ranked(corpus, self.count)
                if self.k_best
                else stage.sampled(corpus, self.count, seed)
            ):
                yield found, [{"score": f"{s:.4f}"} if s > -np.inf else None for s in scores]
        elif self.certificate:
            found, flags = stage.certified(corpus)
            yield found, [{"certified": "yes" if flag else "no"} for flag in flags]
        else:
            found = stage.least_risky(corpus) if self.minimum_risk else stage(corpus)
            yield found, [{}] * len(corpus.lengths)

    def collect(
        self,
        lists: list[list[Sentence]],
        trees: list[Sentence],
        notes: Notes,
        searched: list[list[int]],
    ) -> None:
        """Add each finished tree, with its comments, to its sentence's list.

        Arcs may have moved since the search, which found the heads in `searched`. That can make
        two trees of a k-best list equal, as can a beam's labels, and it voids a certificate.
        """
        for i, (found, tree, note) in enumerate(zip(lists, trees, notes, strict=True)):
            if note is None or len(found) == self.count:
                continue
            if self.k_best and any(_is_same(tree, other) for other in found):
                continue
            if "score" in note:
                note = {"rank" if self.k_best else "sample": str(len(found) + 1), **note}
            elif self.certificate and tree.heads != searched[i]:
                note = {"certified": "no"}
            found.append(tree.with_comments(**note) if note else tree)


def _is_same(tree: Sentence, other: Sentence) -> bool:
    return all(a.head == b.head for a, b in zip(tree.words, other.words, strict=True))
