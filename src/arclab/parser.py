"""A trained model."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from arclab import columns, storage
from arclab.data import Sentence, read, read_text, write
from arclab.data.batches import Corpus
from arclab.runtime import cache_compilations
from arclab.stages.base import Trained
from arclab.stages.graph import GraphStage
from arclab.stages.labels import LabelStage

CHUNK_WORDS = 20_000  # parsed at a time, so that memory stays flat


@dataclass(frozen=True)
class Parser:
    """Finds heads, and then labels them."""

    parser: Trained[GraphStage]
    labeller: Trained[LabelStage]
    columns: tuple[str, ...]  # those that its input must have

    @classmethod
    def load(cls, folder: str | Path) -> "Parser":
        cache_compilations()
        stages, columns = storage.load(Path(folder))
        return cls(**stages, columns=columns)

    def save(self, folder: str | Path) -> None:
        storage.save(Path(folder), {"parser": self.parser, "labeller": self.labeller}, self.columns)

    def parse(self, sentences: str | Iterable[Sentence]) -> list[Sentence]:
        """Copies of the sentences, or of those in CoNLL-U text, with HEAD and DEPREL filled in."""
        return list(self.stream(read_text(sentences) if isinstance(sentences, str) else sentences))

    def stream(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Parse any number of sentences, in order."""
        for chunk in _chunks(columns.checked(sentences, self.columns)):
            yield from self._parse(chunk)

    def parse_file(self, input: str | Path, output: str | Path) -> None:
        parsed = self.stream(read(input))
        write(tqdm(parsed, unit=" sentences", delay=2, leave=False, disable=None), output)

    def _parse(self, sentences: list[Sentence]) -> Iterator[Sentence]:
        stages = self.parser.stage, self.labeller.stage
        corpus = Corpus.of(sentences, {a for stage in stages for a in stage.features.attributes})
        heads = self.parser.predict(corpus)
        numbers = self.labeller.predict(replace(corpus, heads=heads))
        labels = np.array(self.labeller.stage.labels, object)[numbers]
        for sentence, *tree in zip(
            sentences, corpus.split(heads), corpus.split(labels), strict=True
        ):
            yield sentence.with_tree(*(column.tolist() for column in tree))


def _chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    chunk, words = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        words += len(sentence)
        if words >= CHUNK_WORDS:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk
