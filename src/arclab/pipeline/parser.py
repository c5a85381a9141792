"""A trained parser: a list of stages, and the ways to give it sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np
from jaxtyping import UInt64
from tqdm import tqdm

from arclab._support.compilation import cache_compilations
from arclab.data import Sentence, write
from arclab.data.attributes import COLUMNS
from arclab.data.corpus import Corpus
from arclab.data.files import Format, bursts
from arclab.data.labels import Labels
from arclab.errors import require
from arclab.pipeline import columns, keeping, storage, streaming
from arclab.pipeline.requests import Request
from arclab.pipeline.search import Search
from arclab.pipeline.stage import Stage, TextStage, predict
from arclab.pipeline.streaming import Input

CHUNK_WORDS = 20_000  # parsed at a time by a thread, so that memory stays flat
S = TypeVar("S", bound=Stage)


class Options(TypedDict, total=False):
    """What the methods of `Parser` take. `Request` says what all but `threads` mean."""

    confidence: bool
    certificate: bool
    minimum_risk: bool
    keep_heads: bool
    keep_tags: bool
    seed: int
    threads: int | None  # by default, one for each core


@dataclass(frozen=True)
class Parser:
    """A trained model. `arclab.load` opens one, and `arclab.training.train` makes one.

    Args:
        stages: They run in order, such as a tagger, a pruner, a graph parser and a labeller.
        columns: Those beyond FORM that its input must have.
        seen: The `overlap.keys` of the sentences that it has learnt, if it remembers them.
        segmenter: Divides raw text into sentences and words, if the model reads that.
    """

    stages: tuple[Stage, ...]
    columns: tuple[str, ...] = ()
    seen: UInt64[np.ndarray, " sentences"] | None = field(default=None, compare=False, repr=False)
    segmenter: TextStage | None = None

    keys = ("stages", "columns", "seen", "segmenter")

    def __post_init__(self) -> None:
        known = {*COLUMNS, "given"}
        for stage in self.stages:
            if lacking := stage.reads - known:
                raise LookupError(f"no stage gives its {stage.name} stage the {min(lacking)}")
            known.update(stage.writes)
        if lacking := {"heads", "deprels"} - known:
            raise LookupError(f"no stage gives it {min(lacking)}")

    @classmethod
    def load(cls, folder: str | Path) -> "Parser":
        """Open a model folder. `arclab.load` also imports the stages that it may name."""
        cache_compilations()
        return storage.load(Path(folder), cls)

    def save(self, folder: str | Path, self_contained: bool = False) -> None:
        """Write the model to a folder of its own, in place of any model there.

        Args:
            folder: Where to write.
            self_contained: Also copy in what it uses of a pretrained encoder, for use offline.
        """
        with storage.saving(Path(folder), self) as draft:
            for stage in self.stages if self_contained else ():
                stage.bundle(draft)

    def find(self, kind: type[S]) -> S | None:
        """Its first stage of this class."""
        return next((stage for stage in self.stages if isinstance(stage, kind)), None)

    @property
    def search(self) -> Search:
        """The stage that finds the trees."""
        return next(stage for stage in self.stages if isinstance(stage, Search))

    @property
    def labels(self) -> Labels:
        """The labels that it can predict."""
        labeller: Any = next(stage for stage in self.stages if "deprels" in stage.writes)
        return labeller.labels

    @property
    def writes(self) -> tuple[str, ...]:
        """The CoNLL-U columns that it predicts."""
        tags = (c for c in COLUMNS if any(c in stage.writes for stage in self.stages))
        return *tags, "head", "deprel"

    @property
    def settings(self) -> dict[str, Any]:
        """The config keys that give a parser of this shape, such as `{"decoder": "mst"}`."""
        settings: dict[str, Any] = {"tags": "gold", "pseudo_projective": False}
        settings["tokens"] = "predicted" if self.segmenter else "gold"
        for stage in self.stages:
            settings |= stage.settings
        return settings

    def parse(self, sentences: Input, **options: Unpack[Options]) -> list[Sentence]:
        """Copies of the sentences with HEAD and DEPREL filled in.

        Args:
            sentences: Text, a `Path`, or `Sentence`s, lists of words or `conllu.TokenList`s.
            options: See `Options`.
        """
        return list(self.stream(sentences, **options))

    def k_best(self, sentences: Input, k: int, **options: Unpack[Options]) -> list[list[Sentence]]:
        """Up to k trees for each sentence, best first, with `# rank` and `# score` comments.

        A model with a pruner ranks the trees that survive it.
        """
        return list(self._lists(sentences, k_best=k, **options))

    def sample(
        self, sentences: Input, count: int, **options: Unpack[Options]
    ) -> list[list[Sentence]]:
        """Trees drawn by their probability, with `# sample` and `# score` comments."""
        return list(self._lists(sentences, sample=count, **options))

    def stream(
        self,
        sentences: Input,
        *,
        k_best: int | None = None,
        sample: int | None = None,
        **options: Unpack[Options],
    ) -> Iterator[Sentence]:
        """Parse any number of sentences in order, holding only a few at a time."""
        return chain.from_iterable(self._lists(sentences, k_best=k_best, sample=sample, **options))

    def parse_file(
        self, input: str | Path, output: str | Path, *, format: Format = "either", **options: Any
    ) -> None:
        """Parse one file into another, as `arclab parse` does, with `stream`'s options."""
        groups = bursts(input, format, self.segmenter)  # an open pipe is answered as it pauses
        parsed = chain.from_iterable(self.stream(group, **options) for group in groups)
        write(tqdm(parsed, unit=" trees", delay=2, leave=False, disable=None), output)

    def _lists(
        self, given: Input, threads: int | None = None, **options: Any
    ) -> Iterator[list[Sentence]]:
        request, threads = Request(**options), streaming.cores() if threads is None else threads
        require(threads >= 1, "the number of threads", threads, "it should be 1 or more")
        reads_forms = any("form" in stage.reads for stage in self.stages)
        needed = ("form",) * reads_forms + self.columns
        sentences = columns.checked(streaming.as_sentences(given, self.segmenter), needed)
        chunks = enumerate(streaming.chunks(sentences, CHUNK_WORDS // request.count))
        lists = streaming.in_order(lambda chunk: self._trees(*chunk, request), chunks, threads)
        return chain.from_iterable(lists)

    def prepared(self, sentences: Sequence[Sentence], keep_tags: bool = False) -> Corpus:
        """What the search would see: the sentences after the stages that come before it."""
        return predict(self._around_search[0], _without(self._hidden(keep_tags), sentences))

    @property
    def _around_search(self) -> tuple[tuple[Stage, ...], tuple[Stage, ...]]:
        place = next(i for i, stage in enumerate(self.stages) if isinstance(stage, Search))
        return self.stages[:place], self.stages[place + 1 :]

    def _hidden(self, keep_tags: bool) -> list[str]:
        """A model with a tagger reads only the words, and those of its own tags that are kept."""
        kept = {"form", *(self.writes if keep_tags else ())}
        return [column for column in COLUMNS if column not in kept and self.writes[0] in COLUMNS]

    def _trees(self, chunk: int, given: list[Sentence], request: Request) -> list[list[Sentence]]:
        """Each sentence's trees: the stages before the search run once, and the others on each."""
        search, given = self.search, [sentence.without_notes() for sentence in given]
        (before, after), hidden = self._around_search, self._hidden(request.keep_tags)
        corpus = _without(hidden, given)
        if request.keep_heads:
            corpus = keeping.with_given(corpus, self.stages)
        search.warn_of_long_sentences(corpus)

        lists: list[list[Sentence]] = [[] for _ in given]
        for found, notes in request.search(search, predict(before, corpus), chunk):
            searched = found.split(found.heads) if request.certificate else []
            if request.keep_heads:
                found = keeping.before_labelling(found, after)
            found = search.with_confidence(found) if request.confidence else found
            for stage in after:
                found = stage.with_confidence(stage(found)) if request.confidence else stage(found)
            trees = found.trees()
            if request.keep_heads:
                trees = keeping.merged(given, trees, self.labels, request.confidence)
            if hidden:
                trees = [_with_own_tags(*pair, hidden) for pair in zip(trees, given, strict=True)]
            request.collect(lists, trees, notes, searched)
        return lists


def _without(hidden: Sequence[str], sentences: Sequence[Sentence]) -> Corpus:
    return Corpus.of([s.without_columns(*hidden) for s in sentences] if hidden else sentences)


def _with_own_tags(tree: Sentence, given: Sentence, tags: Iterable[str]) -> Sentence:
    """Predicted tags fill only the cells that the input left empty."""
    merged = {}
    for column in tags:
        if set(own := given.column(column)) != {"_"}:
            pairs = zip(own, tree.column(column), strict=True)
            merged[column] = [found if value == "_" else value for value, found in pairs]
    return tree.with_columns(**merged) if merged else tree
