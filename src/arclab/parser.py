"""A trained model."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from conllu import TokenList
from jaxtyping import Int
from tqdm import tqdm

from arclab import columns, storage
from arclab.data import Sentence, Word, lifting, read, read_text, write
from arclab.data.batches import SHAPES, Corpus
from arclab.data.files import Format
from arclab.data.text import of_words
from arclab.decoders.base import MAX_K, Decoder, exact
from arclab.errors import ArclabError, require
from arclab.runtime import cache_compilations
from arclab.stages.base import Trained
from arclab.stages.labels import LabelStage
from arclab.stages.pruning import PruningStage
from arclab.stages.tagging import TagStage

CHUNK_WORDS = 20_000  # parsed at a time, so that memory stays flat
# A string is CoNLL-U, or tokenised text with a sentence on each line.
Input = str | Path | Iterable[Sentence | TokenList | Sequence[str]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parser:
    """Its stages run in the order tagger, pruner, parser, labeller.

    Where there is no labeller, the parser predicts both heads and labels.
    """

    parser: Trained
    tagger: Trained[TagStage] | None = None
    pruner: Trained[PruningStage] | None = None
    labeller: Trained[LabelStage] | None = None
    columns: tuple[str, ...] = ()  # those that its input must have
    temperature: float | None = None  # at which its marginals are calibrated, if it has any
    pseudo_projective: bool = False  # its labels say which arcs to lower again

    @classmethod
    def load(cls, folder: str | Path) -> "Parser":
        cache_compilations()
        return storage.load(Path(folder), cls)

    def save(self, folder: str | Path) -> None:
        storage.save(Path(folder), vars(self))

    @property
    def attributes(self) -> set[str]:
        """Those that the stages after the tagger read."""
        stages = [trained.stage for trained in (self.pruner, self.parser, self.labeller) if trained]
        return {attribute for stage in stages for attribute in stage.attributes}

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
        format: Format = "either",
    ) -> None:
        parsed = self.stream(read(input, format), k_best=k_best, confidence=confidence)
        write(tqdm(parsed, unit=" trees", delay=2, leave=False, disable=None), output)

    def _trees(self, sentences: Input, k: int | None, confidence: bool) -> Iterator[list[Sentence]]:
        if k is not None:
            require(1 <= k <= MAX_K, "the number of trees", k, f"it should be from 1 to {MAX_K}")
            exact(self.parser.stage.decoder, "k-best trees")
        if confidence:
            exact(self.parser.stage.decoder, "confidence")
        checked = columns.checked(_as_sentences(sentences), self.columns)
        for chunk in _chunks(checked, CHUNK_WORDS // (k or 1)):
            chunk, corpus = self._prepare(chunk)
            if k is None:
                found = self.parser.predict(corpus)
                heads, labels = (found, None) if self.labeller else found
                yield from ([t] for t in self._finish(chunk, corpus, heads, confidence, labels))
            else:
                yield from self._ranked(chunk, corpus, k, confidence)

    def _prepare(self, sentences: list[Sentence]) -> tuple[list[Sentence], Corpus]:
        """The sentences with their empty UPOS filled in, and what the parser is to see of them."""
        seen = sentences
        if self.tagger:
            words = Corpus.of(sentences, self.tagger.stage.attributes)
            seen = self.tagger.stage.tagged(sentences, words, self.tagger.predict(words))
            sentences = list(map(_with_missing_tags, sentences, seen))
        corpus = Corpus.of(seen, self.attributes)
        if self.pruner:
            kept = self.pruner.run(corpus, "candidates", self.pruner.stage.threshold)
            corpus = replace(corpus, candidates=kept)
        if isinstance(self.parser.stage.decoder, Decoder):
            note_cheaper_decoder(self.parser.stage.decoder, corpus)
        return sentences, corpus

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
        numbers: Int[np.ndarray, " words"] | None = None,
    ) -> list[Sentence]:
        corpus, labeller = replace(corpus, heads=heads), self.labeller or self.parser
        if numbers is None:
            parsed = replace(corpus, candidates=corpus.candidates[:, :0])
            numbers = labeller.run(parsed, "predict" if self.labeller else "label")
        labels = np.array(labeller.stage.labels.names, object)[numbers]
        trees = list(map(Sentence.with_tree, sentences, corpus.split(heads), corpus.split(labels)))
        if self.pseudo_projective:
            trees = list(map(lifting.restore, trees))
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
        given = (
            read_text(given, format="either") if isinstance(given, str) else read(given, "either")
        )
    for number, item in enumerate(given, 1):
        if isinstance(item, Sentence):
            yield item
        elif isinstance(item, TokenList):
            yield from read_text(item.serialize())
        elif isinstance(item, list | tuple):
            yield of_words(list(item), line=number)
        else:
            raise ArclabError(
                "give CoNLL-U text, a Path, or a list of Sentences, TokenLists or lists of words"
            )


def _with_missing_tags(sentence: Sentence, tagged: Sentence) -> Sentence:
    words = [
        Word(*word[:3], other.upos, *word[4:]) if word.upos == "_" else word
        for word, other in zip(sentence.words, tagged.words, strict=True)
    ]
    return replace(sentence, words=words)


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
