"""Full morphological tags, and the parts that they share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Int, Shaped, UInt32

from arclab.data import Word
from arclab.data.corpus import Corpus

COLUMNS = ("upos", "xpos", "feats")
MAX_PARTS = 128


def tag_of(word: Word) -> str:
    """A word's full tag: its UPOS, XPOS and FEATS, with tabs between them."""
    return f"{word.upos}\t{word.xpos}\t{word.feats}"


@dataclass(frozen=True)
class TagSet:
    """The full tags of a treebank. Only these are predicted, so the three columns always agree.

    Most are rare, so a tag is scored mainly by its parts: its UPOS, its XPOS and each feature.

    Args:
        tags: As `tag_of` writes them.
        parts: Those that are frequent enough to have weights.

    >>> TagSet().extended(["NOUN\\t_\\tNumber=Sing", "NOUN\\t_\\t_"]).members.tolist()
    [[1, 2], [1, 0]]
    """

    tags: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()

    keys = ("tags", "parts")

    def extended(self, tags: Iterable[str]) -> "TagSet":
        """The set with the tags of some training words too. What it had keeps its number."""
        seen, parts = Counter(tags), Counter[str]()
        for tag, count in seen.items():
            parts.update(dict.fromkeys(_parts(tag), count))
        new = [tag for tag, _ in seen.most_common()], [p for p, _ in parts.most_common(MAX_PARTS)]
        both = zip((self.tags, self.parts), new, strict=True)
        return TagSet(*(tuple(dict.fromkeys([*old, *more])) for old, more in both))

    def numbers(self, corpus: Corpus) -> Int[np.ndarray, " words"]:
        """The number of each word's own tag, or 0 for one that is not in the set."""
        number = {tag: i for i, tag in enumerate(self.tags)}
        words = (word for sentence in corpus.sentences for word in sentence.words)
        return np.array([number.get(tag_of(word), 0) for word in words], np.int32)

    def filled(self, corpus: Corpus, numbers: Int[np.ndarray, " words"]) -> Corpus:
        """The corpus with these tags, wherever it had `_`."""
        return corpus.filled(**{name: values[numbers] for name, values in self.columns.items()})

    @cached_property
    def columns(self) -> dict[str, Shaped[np.ndarray, " tags"]]:
        """Each tag's value in each column, but for a column that the treebank leaves empty."""
        table = np.array([tag.split("\t") for tag in self.tags], object).T
        return {name: row for name, row in zip(COLUMNS, table, strict=True) if set(row) != {"_"}}

    @cached_property
    def members(self) -> UInt32[np.ndarray, "tags most"]:
        """The parts of each tag, numbered from 1, and then zeros."""
        number = {part: i for i, part in enumerate(self.parts, 1)}
        rows = [[number[part] for part in _parts(tag) if part in number] for tag in self.tags]
        most = max(map(len, rows))
        return np.array([row + [0] * (most - len(row)) for row in rows], np.uint32)


def _parts(tag: str) -> list[str]:
    upos, xpos, feats = tag.split("\t")
    return [part for part in (upos, f"XPOS={xpos}", *feats.split("|")) if not part.endswith("_")]
