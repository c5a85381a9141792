"""A trained model."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
from jaxtyping import Int
from tqdm import tqdm

from arclab._support.compilation import cache_compilations
from arclab.data import Sentence, Word, lifting, read, write
from arclab.data.batches import SHAPES, Corpus
from arclab.data.files import Format
from arclab.data.sentence import FREE
from arclab.decoders import Mst
from arclab.decoders.base import MAX_K, Decoder, exact
from arclab.decoders.dual import certifying
from arclab.errors import require
from arclab.pipeline import columns, keeping, storage, streaming
from arclab.pipeline.streaming import Input
from arclab.stages.base import Trained
from arclab.stages.biaffine import BiaffineStage, as_vectors
from arclab.stages.labels import Labels
from arclab.stages.tagging import TagStage

CHUNK_WORDS = 20_000  # parsed at a time by a thread, so that memory stays flat

logger = logging.getLogger(__name__)


class Options(TypedDict, total=False):
    confidence: bool  # add each head's probability to MISC, as `HeadProb`
    certificate: bool  # say in a `# certified` comment whether a dual decoder's tree is the best
    keep_heads: bool  # complete the tree around the heads that are not `_`
    threads: int | None  # by default, one for each core


@dataclass(frozen=True)
class Parser:
    """Its stages run in the order tagger, encoder, pruner, parser, labeller.

    Where there is no labeller, the parser predicts both heads and labels.
    """

    parser: Trained
    tagger: Trained[TagStage] | None = None
    encoder: Trained[BiaffineStage] | None = None  # the stages after it see only its vectors
    pruner: Trained | None = None
    labeller: Trained | None = None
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
        stages = filter(None, [self.encoder, self.pruner, self.parser, self.labeller])
        return {attribute for trained in stages for attribute in trained.stage.attributes}

    @property
    def labels(self) -> Labels:
        return (self.labeller or self.parser).stage.labels

    def parse(self, sentences: Input, **options: Unpack[Options]) -> list[Sentence]:
        """Copies of the sentences with HEAD and DEPREL filled in."""
        return list(self.stream(sentences, **options))

    def k_best(self, sentences: Input, k: int, **options: Unpack[Options]) -> list[list[Sentence]]:
        """Up to k trees for each sentence, best first, with `# rank` and `# score` comments.

        A model with a pruner ranks the trees that survive it.
        """
        return list(self._trees(sentences, k, **options))

    def stream(
        self, sentences: Input, *, k_best: int | None = None, **options: Unpack[Options]
    ) -> Iterator[Sentence]:
        """Parse any number of sentences in order, holding only a few at a time."""
        return (tree for trees in self._trees(sentences, k_best, **options) for tree in trees)

    def parse_file(
        self,
        input: str | Path,
        output: str | Path,
        *,
        k_best: int | None = None,
        format: Format = "either",
        **options: Unpack[Options],
    ) -> None:
        parsed = self.stream(read(input, format), k_best=k_best, **options)
        write(tqdm(parsed, unit=" trees", delay=2, leave=False, disable=None), output)

    def _trees(
        self,
        given: Input,
        k: int | None,
        confidence: bool = False,
        certificate: bool = False,
        keep_heads: bool = False,
        threads: int | None = None,
    ) -> Iterator[list[Sentence]]:
        if k is not None:
            require(1 <= k <= MAX_K, "the number of trees", k, f"it should be from 1 to {MAX_K}")
            exact(self.parser.stage.decoder, "k-best trees")
        if confidence:
            exact(self.parser.stage.decoder, "confidence")
        if certificate:
            certifying(self.parser.stage.decoder)
        threads = streaming.cores() if threads is None else threads
        require(threads >= 1, "the number of threads", threads, "it should be 1 or more")

        def trees(chunk: list[Sentence]) -> list[list[Sentence]]:
            chunk, corpus = self._prepare(chunk, keep_heads)
            if k is not None:
                return self._ranked(chunk, corpus, k, confidence)
            if certificate:
                return [[tree] for tree in self._certified(chunk, corpus)]
            found = self.parser.predict(corpus)
            heads, labels = (found, None) if self.labeller else found
            return [[tree] for tree in self._finish(chunk, corpus, heads, confidence, labels)]

        sentences = columns.checked(streaming.as_sentences(given), self.columns)
        chunks = streaming.chunks(sentences, CHUNK_WORDS // (k or 1))
        yield from chain.from_iterable(streaming.in_order(trees, chunks, threads))

    def _prepare(
        self, sentences: list[Sentence], keep_heads: bool
    ) -> tuple[list[Sentence], Corpus]:
        """The sentences with their empty UPOS filled in, and what the parser is to see of them."""
        seen, decoder = sentences, self.parser.stage.decoder
        if self.tagger:
            words = Corpus.of(sentences, self.tagger.stage.attributes)
            seen = self.tagger.stage.tagged(sentences, words, self.tagger.predict(words))
            sentences = list(map(_with_missing_tags, sentences, seen))
        corpus = Corpus.of(seen, self.attributes)
        if self.encoder:
            corpus = as_vectors(self.encoder, corpus)
        if keep_heads:
            may_cross = isinstance(decoder, Mst) and not self.pruner
            given = keeping.for_search(sentences, decoder.single_root, may_cross)
            corpus = replace(corpus, given=given)
        if self.pruner:
            kept = self.pruner.run(corpus, "candidates", self.pruner.stage.threshold)
            corpus = replace(corpus, candidates=kept)
        if isinstance(decoder, Decoder):
            note_cheaper_decoder(decoder, corpus)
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
                # Arcs that move after the search can make two trees equal.
                may_repeat = self.pseudo_projective or corpus.given.size > 0
                if score > -np.inf and not (may_repeat and tree.heads in (t.heads for t in ranked)):
                    place = str(len(ranked) + 1)
                    ranked.append(tree.with_comments(rank=place, score=f"{score:.4f}"))
        return lists

    def _certified(self, sentences: list[Sentence], corpus: Corpus) -> Iterator[Sentence]:
        heads, certified, _ = self.parser.run(corpus, "certify")
        trees = self._finish(sentences, corpus, heads, confidence=False)
        for tree, found, flags in zip(trees, *map(corpus.split, (heads, certified)), strict=True):
            holds = all(flags) and tree.heads == found  # a kept head may change the tree afterwards
            yield tree.with_comments(certified="yes" if holds else "no")

    def _finish(
        self,
        sentences: list[Sentence],
        corpus: Corpus,
        heads: Int[np.ndarray, " words"],
        confidence: bool,
        numbers: Int[np.ndarray, " words"] | None = None,
    ) -> list[Sentence]:
        labeller, keeps_heads = self.labeller or self.parser, corpus.given.size > 0
        can_relabel = isinstance(self.parser.stage.decoder, Decoder) and not self.pseudo_projective
        if keeps_heads and can_relabel:
            heads, numbers = keeping.with_given_arcs(sentences, corpus.split(heads)), None
        corpus = replace(corpus, heads=heads)
        if numbers is None:
            none = corpus.candidates[:, :0]
            parsed = replace(corpus, candidates=none, given=none)
            numbers = labeller.run(parsed, "predict" if self.labeller else "label")
        labels = np.array(self.labels.names, object)[numbers]
        trees = list(map(Sentence.with_tree, sentences, corpus.split(heads), corpus.split(labels)))
        if self.pseudo_projective:
            trees = list(map(lifting.restore, trees))
        if keeps_heads:
            trees = keeping.merged(sentences, trees, self.labels)
        if not confidence:
            return trees
        assert self.temperature is not None
        probabilities = self.parser.run(corpus, "confidence", self.temperature)
        if keeps_heads:
            probabilities[[head != FREE for s in sentences for head in s.given_heads]] = 1
        return [
            tree.with_misc("HeadProb", [f"{p:.4f}" for p in values])
            for tree, values in zip(trees, corpus.split(probabilities), strict=True)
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


def _with_missing_tags(sentence: Sentence, tagged: Sentence) -> Sentence:
    words = [
        Word(*word[:3], other.upos, *word[4:]) if word.upos == "_" else word
        for word, other in zip(sentence.words, tagged.words, strict=True)
    ]
    return replace(sentence, words=words)
