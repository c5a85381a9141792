"""Where a run's sentences come from: the bundled sample, the user's files, or a UD treebank."""

import hashlib
import logging
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from arclab.data import ud
from arclab.data.files import read
from arclab.data.sentence import Sentence
from arclab.errors import ArclabError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Treebank:
    """The sentences that a run trains and is scored on. Only `test` may be empty."""

    name: str
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    unused: list[Sentence] = field(default_factory=list)  # left out by `train_fraction`

    @property
    def held_out(self) -> dict[str, list[Sentence]]:
        return {"dev": self.dev, "test": self.test} if self.test else {"dev": self.dev}

    def hashes(self) -> dict[str, str]:
        """A SHA-256 for each split, which line ends and file names do not change."""
        splits = {"train": self.train, **self.held_out}
        return {split: _hash(sentences) for split, sentences in splits.items()}


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """A way to find a treebank's files."""

    train_fraction: float = 1.0
    by_document: bool = False  # a document starts at each `# newdoc` comment

    def __post_init__(self) -> None:
        if not 0 < self.train_fraction <= 1:
            raise ArclabError(
                f"data.train_fraction must be above 0 and at most 1, not {self.train_fraction}"
            )

    @property
    @abstractmethod
    def name(self) -> str:
        """A short name for tables."""

    @abstractmethod
    def files(self) -> dict[str, list[Path]]:
        """The files of train, dev and test, in that order."""

    def load(self) -> Treebank:
        train, dev, test = map(_read_all, self.files().values())
        if not dev:
            train, dev = _lend_dev(train)
        train, unused = _subset(train, self.train_fraction, self.by_document)
        return Treebank(self.name, train, dev, test, unused)


@dataclass(frozen=True)
class Sample(Source):
    """A small model-labelled English treebank that comes with arclab."""

    @property
    def name(self) -> str:
        return "sample"

    def files(self) -> dict[str, list[Path]]:
        return {split: [Path(__file__).parent / f"sample/{split}.conllu"] for split in ud.SPLITS}


@dataclass(frozen=True)
class Files(Source):
    """The user's own files."""

    train: str
    dev: str | None = None
    test: str | None = None

    @property
    def name(self) -> str:
        path = Path(self.train).expanduser().absolute()
        name = path.name.removesuffix(".gz").rsplit(".", 1)[0].removesuffix("train")
        return name.rstrip("-_.").removesuffix("-ud") or path.parent.name or "files"

    def files(self) -> dict[str, list[Path]]:
        paths = {"train": self.train, "dev": self.dev, "test": self.test}
        return {
            split: [] if path is None else [Path(path).expanduser()]
            for split, path in paths.items()
        }


@dataclass(frozen=True)
class UniversalDependencies(Source):
    """A UD treebank by name, from the folder `root` or else downloaded once."""

    treebank: str
    root: str | None = None
    release: str = ud.RELEASE
    url: str = ud.URL

    @property
    def name(self) -> str:
        return self.treebank.removeprefix("UD_")

    def files(self) -> dict[str, list[Path]]:
        if self.root is None:
            return ud.split_files(ud.download(self.treebank, self.release, self.url))
        return ud.split_files(ud.find(self.treebank, Path(self.root).expanduser()))


def _read_all(paths: Sequence[Path]) -> list[Sentence]:
    sentences = [sentence for path in paths for sentence in read(path)]
    if paths and not sentences:
        raise ArclabError(f"{paths[0]}: it holds no sentences")
    return sentences


def _lend_dev(train: list[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Every tenth sentence, not the last tenth, which may be all of one genre."""
    if len(train) < 2:
        raise train[0].error("one sentence is too few for both training and dev")
    trees = [i for i, s in enumerate(train) if all(w.head.strip() != "_" for w in s.words)]
    if not trees:
        raise train[0].error("no sentence has all its heads, so none can be dev; add data.dev=FILE")
    whole = [i for i in trees if "_" not in train[i].labels] or trees
    lent, kind = set(whole[::10]), "training" if len(whole) == len(train) else "fully annotated"
    logger.info("No dev set: holding out every tenth %s sentence (%d) as dev", kind, len(lent))
    return [s for i, s in enumerate(train) if i not in lent], [train[i] for i in whole[::10]]


def _subset(
    train: list[Sentence], fraction: float, by_document: bool
) -> tuple[list[Sentence], list[Sentence]]:
    """The start of one fixed shuffle, in file order, so a larger subset holds every smaller one."""
    starts = (not by_document or _starts_document(sentence) for sentence in train[1:])
    units = list(accumulate(starts, initial=0))
    if by_document and fraction < 1 and units[-1] == 0:
        raise train[0].error("data.by_document needs `# newdoc` comments, and there are none")
    generator = random.Random(0)  # Python keeps random() the same across versions; shuffle() not
    shuffled = sorted(range(units[-1] + 1), key=lambda _: generator.random())
    chosen = set(shuffled[: max(1, math.floor(fraction * len(shuffled) + 0.5))])
    pairs = list(zip(train, units, strict=True))
    return [s for s, unit in pairs if unit in chosen], [
        s for s, unit in pairs if unit not in chosen
    ]


def _starts_document(sentence: Sentence) -> bool:
    return sentence.comment("newdoc id") is not None or sentence.comment("newdoc") is not None


def _hash(sentences: Sequence[Sentence]) -> str:
    digest = hashlib.sha256()
    for sentence in sentences:
        digest.update(str(sentence).encode())
    return digest.hexdigest()
