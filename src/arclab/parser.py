"""A trained model."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from conllu import TokenList
from jaxtyping import Int
from tqdm import tqdm

from arclab import columns, storage
from arclab.data import Sentence, read, read_text, write
from arclab.data.batches import SHAPES, Corpus
from arclab.decoders.base import MAX_K, Decoder, exact
from arclab.errors import ArclabError, require
from arclab.runtime import cache_compilations
from arclab.stages.base import Trained
from arclab.stages.graph import GraphStage
from arclab.stages.labels import LabelStage
from arclab.stages.pruning import PruningStage

CHUNK_WORDS = 20_000  # parsed at a time, so that memory stays flat
Input = str | Path | Iterable[Sentence | TokenList]  # a string is CoNLL-U text

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parser:
    """Prunes the possible heads, finds the tree, and labels it."""

    pruner: Trained[PruningStage] | None
    parser: Trained[GraphStage]
    labeller: Trained[LabelStage]
    columns: tuple[str, ...]  # those that its input must have
    temperature: float | None  # at which its marginals are calibrated, if it has any

    @classmethod
    def load(cls, folder: str | Path) -> "Parser":
        cache_compilations()
        return storage.load(Path(folder), cls)

    def save(self, folder: str | Path) -> None:
        stages = {"pruner": self.pruner, "parser": self.parser, "labeller": self.labeller}
        storage.save(Path(folder), stages, self.columns, self.temperature)

    def parse(self, sentences: Input, *, confidence: bool = False) -> list[Sentence]:
        """Copies of the sentences with HEAD and DEPREL filled in.

        `confidence` adds each head's probability to MISC, as `HeadProb`.
        """
        return list(self.stream(sentences, confidence=confidence))

    def k_best(self, sentences: Input, k: int, *, confidence: bool = False) -> list[list[Sentence]]:
        """Up to k trees for each sentence, best first, with `# rank` and `# score` comments.

        A model with a pruner ranks the trees that survive it.
        """
        return list(self._trees(sentences, k, confidence))

    def stream(
        self, sentences: Input, *, k_best: int | None = None, confidence: bool = False
    ) -> Iterator[Sentence]:
        """Parse any number of sentences in order, holding only a few at a time."""
        return (tree for trees in self._trees(sentences, k_best, confidence) for tree in trees)

    def parse_file(
        self,
        input: str | Path,
        output: str | Path,
        *,
        k_best: int | None = None,
        confidence: bool = False,
    ) -> None:
        parsed = self.stream(read(input), k_best=k_best, confidence=confidence)
        write(tqdm(parsed, unit=" trees", delay=2, leave=False, disable=None), output)

    def _trees(self, sentences: Input, k: int | None, confidence: bool) -> Iterator[list[Sentence]]:
        if k is not None:
            require(1 <= k <= MAX_K, "the number of trees", k, f"it should be from 1 to {MAX_K}")
            exact(self.parser.stage.decoder, "k-best trees")
        if confidence:
            exact(self.parser.stage.decoder, "confidence")
        checked = columns.checked(_as_sentences(sentences), self.columns)
        for chunk in _chunks(checked, CHUNK_WORDS // (k or 1)):
            corpus = self._prune(chunk)
            if k is None:
                heads = self.parser.predict(corpus)
                yield from ([tree] for tree in self._finish(chunk, corpus, heads, confidence))
            else:
                yield from self._ranked(chunk, corpus, k, confidence)

    def _prune(self, sentences: list[Sentence]) -> Corpus:
        stages = [trained.stage for trained in (self.pruner, self.parser, self.labeller) if trained]
        corpus = Corpus.of(sentences, {a for stage in stages for a in stage.features.attributes})
        if self.pruner:
            kept = self.pruner.run(corpus, "candidates", self.pruner.stage.threshold)
            corpus = replace(corpus, candidates=kept)
        note_cheaper_decoder(self.parser.stage.decoder, corpus)
        return corpus

    def _ranked(
        self, sentences: list[Sentence], corpus: Corpus, k: int, confidence: bool
    ) -> list[list[Sentence]]:
        heads, scores = self.parser.run(corpus, "k_best", k=k)
        totals = scores[np.cumsum(corpus.lengths) - 1] / self.temperature
        lists: list[list[Sentence]] = [[] for _ in sentences]
        for rank in range(k):
            trees = self._finish(sentences, corpus, np.maximum(heads[:, rank], 0), confidence)
            for ranked, tree, score in zip(lists, trees, totals[:, rank], strict=True):
                if score > -np.inf:
                    ranked.append(tree.with_comments(rank=str(rank + 1), score=f"{score:.4f}"))
        return lists

    def _finish(
        self,
        sentences: list[Sentence],
        corpus: Corpus,
        heads: Int[np.ndarray, " words"],
        confidence: bool,
    ) -> list[Sentence]:
        corpus = replace(corpus, heads=heads)
        numbers = self.labeller.predict(replace(corpus, candidates=corpus.candidates[:, :0]))
        labels = np.array(self.labeller.stage.labels.names, object)[numbers]
        trees = list(map(Sentence.with_tree, sentences, corpus.split(heads), corpus.split(labels)))
        if not confidence:
            return trees
        assert self.temperature is not None
        probabilities = corpus.split(self.parser.run(corpus, "confidence", self.temperature))
        return [
            tree.with_misc("HeadProb", [f"{p:.4f}" for p in values])
            for tree, values in zip(trees, probabilities, strict=True)
        ]


def note_cheaper_decoder(decoder: Decoder, corpus: Corpus) -> None:
    for size in SHAPES:
        used, lengths = (
            decoder.for_size(size, corpus.candidates.size > 0),
            corpus.lengths[corpus.sizes == size],
        )
        if used != decoder and len(lengths):
            message = "%s takes over from %s for %d sentence(s) of %d words or more."
            logger.warning(message, used.name, decoder.name, len(lengths), lengths.min())


def _as_sentences(given: Input) -> Iterator[Sentence]:
    if isinstance(given, str | Path):
        given = read_text(given) if isinstance(given, str) else read(given)
    for item in given:
        if isinstance(item, Sentence):
            yield item
        elif isinstance(item, TokenList):
            yield from read_text(item.serialize())
        else:
            raise ArclabError("give CoNLL-U text, a Path, or a list of Sentences or TokenLists")


def _chunks(sentences: Iterable[Sentence], limit: int) -> Iterator[list[Sentence]]:
    chunk, words = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        words += len(sentence)
        if words >= limit:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk
