"""Where a run's sentences come from: the bundled sample, the user's files, or UD treebanks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from arclab._support.settings import Configurable, Range
from arclab.data import dividing, mixing, ud
from arclab.data.files import read
from arclab.data.overlap import Keys
from arclab.data.sentence import Sentence
from arclab.data.splits import HeldOut, Treebank, digest
from arclab.errors import ArclabError, require

Names = str | list[str]
NamedFiles = dict[str, list[Path]]
NOTHING_SEEN = np.empty(0, np.uint64)


@dataclass(frozen=True, kw_only=True)
class Source(Configurable, ABC):
    """A way to find the files of one or more treebanks, and how to divide them.

    Args:
        test: Files or names of UD treebanks to score on, in place of the treebanks' own test sets.
        train_fraction: The share of each treebank's training sentences to use.
        by_document: Take that share of the documents, which `# newdoc` comments mark.
        weights: How often an epoch holds each treebank.
        treebank_feature: Let the model see which treebank a sentence is from.
        folds: Into how many folds to divide each treebank, for cross-validation.
        fold: Which of them is the test set, counted from 1.
        max_overlap: The greatest share of a held-out set's words that may be in training sentences.
        root: A folder of UD treebanks. Without one, they are downloaded once.
        release: The UD release to download.
        url: From where.
    """

    test: Names | None = None
    train_fraction: Annotated[float, Range(0, 1, excluding=0)] = 1.0
    by_document: bool = False
    weights: Annotated[list[float], Range(0, 100, excluding=0)] | None = None
    treebank_feature: bool = False
    folds: Annotated[int, Range(2)] | None = None
    fold: Annotated[int, Range(1)] | None = None
    max_overlap: Annotated[float, Range(0, 1)] = 0.1
    root: str | None = None
    release: str = ud.RELEASE
    url: str = ud.URL

    section = "data"
    is_official = False  # whether its splits are published ones, to be trained on as they are

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds is None:
            require(self.fold is None, "data.fold", self.fold, "it needs data.folds")
            return
        every = ",".join(str(fold + 1) for fold in range(min(self.folds, 20)))
        advice = (
            f"it should be from 1 to {self.folds}; to run all, add --multirun data.fold={every}"
        )
        require(self.fold is not None and self.fold <= self.folds, "data.fold", self.fold, advice)
        require(not self.test, "data.test", self.test, "with data.folds, the fold is the test set")

    @abstractmethod
    def own_files(self) -> dict[str, NamedFiles]:
        """For train, dev and test, the files of each set by its name, apart from `test`'s."""

    @property
    def name(self) -> str:
        """A short name for tables."""
        return "+".join(self.own_files()["train"])

    def named_files(self) -> dict[str, NamedFiles]:
        """For train, dev and test, the files of each set by its name."""
        chosen = _by_name(map(self._test_set, _listed(self.test)))
        return self.own_files() | ({"test": chosen} if chosen else {})

    def files(self) -> dict[str, list[Path]]:
        """All the files of train, dev and test."""
        return {
            split: [path for paths in named.values() for path in paths]
            for split, named in self.named_files().items()
        }

    def load(self, seen: Keys | None = NOTHING_SEEN) -> Treebank:
        """Read and divide the sentences.

        Args:
            seen: The keys of the sentences that a starting model has learnt, so that none of them
                is held out as dev. `None` stands for a model that does not know them.
        """
        train, dev, test = (
            {name: _read_all(paths) for name, paths in named.items()}
            for named in self.named_files().values()
        )
        pools = {}
        for name in train:
            takes_dev = self._takes_dev_from(name, dev)
            if seen is None and (takes_dev or self.folds):
                raise ArclabError(
                    "the starting model does not record which sentences it has learnt, so none can"
                    " be held out; give sentences that are new to it, with data=files data.dev=FILE"
                )
            if self.folds and self.fold:
                pool = train[name] + (dev.pop(name, []) if takes_dev else []) + test.get(name, [])
                pools[name] = digest(pool)
                test[name], train[name] = dividing.take_fold(pool, self.fold, self.folds)
            if not train[name]:
                raise ArclabError(
                    f"UD_{name} has no training file. Score on it with data.test=UD_{name},"
                    " or cross-validate with data.folds"
                )
            if takes_dev and seen is not None:
                dev[name], train[name] = dividing.hold_out_dev(train[name], seen)

        held_out = {}
        for split, sets in (("dev", dev), ("test", test)):
            for position, (name, gold) in enumerate(sets.items()):
                in_step = split == "dev" and len(dev) == len(train)
                is_fold = name in pools and (split == "test" or self._takes_dev_from(name, dev))
                treebank = name if name in train else list(train)[position if in_step else 0]
                held_out[split if len(sets) == 1 else f"{split}-{name}"] = HeldOut(
                    name,
                    gold,
                    treebank if self.treebank_feature else None,
                    digest([pools[name], split, str(self.folds)]) if is_fold else None,
                    train.get(name, ()) if self.is_official else (),
                )
        first, *others = [pools.get(name) or digest(each) for name, each in train.items()]
        source_hash = digest([first, *others]) if others else first
        used, unused = self._mixed(train)
        return Treebank(self.name, used, held_out, unused, source_hash)

    def _takes_dev_from(self, name: str, dev: dict[str, list[Sentence]]) -> bool:
        """Whether dev sentences are held out from this training treebank."""
        return self.folds is not None or name not in dev

    def _mixed(self, train: dict[str, list[Sentence]]) -> dividing.Division:
        weights = self.weights or [1.0] * len(train)
        advice = f"it needs one number for each of {', '.join(train)}"
        require(len(weights) == len(train), "data.weights", self.weights, advice)
        used, unused = {}, []
        for (name, sentences), weight in zip(train.items(), weights, strict=True):
            named = mixing.from_treebank(sentences, name if self.treebank_feature else None)
            kept, left = dividing.take_fraction(named, self.train_fraction, self.by_document)
            used[name] = mixing.weighted(kept, weight)
            unused += left
        return mixing.with_shared_columns(used), unused

    def _ud_files(self, treebank: str) -> dict[str, list[Path]]:
        if self.root is None:
            return ud.split_files(ud.download(treebank, self.release, self.url))
        return ud.split_files(ud.find(treebank, Path(self.root).expanduser()))

    def _test_set(self, given: str) -> tuple[str, list[Path]]:
        if not ud.NAME.fullmatch(given) or Path(given).is_file():
            return _named_file(given, "test")
        paths = self._ud_files(given)["test"]
        require(bool(paths), "data.test", given, "it has no test file (*-ud-test.conllu)")
        return given.removeprefix("UD_"), paths


@dataclass(frozen=True)
class Sample(Source):
    """A small model-labelled English treebank that comes with arclab."""

    def own_files(self) -> dict[str, NamedFiles]:
        folder = Path(__file__).parent / "sample"
        return {split: {"sample": [folder / f"{split}.conllu"]} for split in ud.SPLITS}


@dataclass(frozen=True)
class Files(Source):
    """The user's own CoNLL-U files, one or a list for each split."""

    train: Names
    dev: Names | None = None

    def own_files(self) -> dict[str, NamedFiles]:
        require(self.train != [], "data.train", self.train, "it needs a file")
        return {
            split: _by_name(_named_file(path, split) for path in _listed(paths))
            for split, paths in {"train": self.train, "dev": self.dev, "test": None}.items()
        }

    def _takes_dev_from(self, name: str, dev: dict[str, list[Sentence]]) -> bool:
        return not self.dev


@dataclass(frozen=True)
class UniversalDependencies(Source):
    """One or a list of UD treebanks, by names such as `UD_English-EWT`."""

    treebank: Names

    is_official = True

    def own_files(self) -> dict[str, NamedFiles]:
        names = _listed(self.treebank)
        is_valid = 0 < len(names) == len(set(names))
        require(is_valid, "data.treebank", self.treebank, "name one or more, each once")
        found = {name.removeprefix("UD_"): self._ud_files(name) for name in names}
        return {
            split: {name: f[split] for name, f in found.items() if f[split] or split == "train"}
            for split in ud.SPLITS
        }


def _listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def _named_file(given: str, split: str) -> tuple[str, list[Path]]:
    """`x/wo_wtb-ud-train.conllu.gz` is called `wo_wtb`, and `poems/train.conllu` is `poems`."""
    path = Path(given).expanduser()
    stem = re.sub(r"(\.(conll\w*|txt|tsv))?(\.\w+)?$", "", path.name, count=1)
    name = re.sub(rf"(^|[-_.])(ud-)?{split}$", "", stem) or path.absolute().parent.name
    return name or "files", [path]


def _by_name(sets: Iterable[tuple[str, list[Path]]]) -> NamedFiles:
    """Distinct names that are safe in the name of a file or a metric, and in FEATS."""
    named: NamedFiles = {}
    for given, paths in sets:
        stem = name = re.sub(r"[^\w.-]+|\.{2,}", "_", given)[:80]
        number = 1
        while name.lower() in map(str.lower, named):
            number += 1
            name = f"{stem}-{number}"
        named[name] = paths
    return named


def _read_all(paths: Sequence[Path]) -> list[Sentence]:
    sentences = [sentence for path in paths for sentence in read(path)]
    if paths and not sentences:
        raise ArclabError(f"{paths[0]}: it holds no sentences")
    return sentences
