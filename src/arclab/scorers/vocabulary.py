"""Which row of an embedding table stands for each value of a word's attributes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import UInt32

from arclab.data.batches import ROOT, Corpus

FIRST_UNKNOWN = ROOT + 1  # rows 0 and 1 are the padding's and the root's
MAX_VALUES = 50_000  # of one attribute: the most frequent are kept
ROWS = 64  # a table's length is a multiple, so that similar vocabularies share compiled code


@dataclass(frozen=True)
class Vocabulary:
    """After those two rows, each attribute has one for its unknown values, then all the known."""

    attributes: tuple[str, ...]
    codes: tuple[bytes, ...]  # for each attribute, the sorted hashes of its known values

    @classmethod
    def of(cls, corpus: Corpus, attributes: Sequence[str], min_count: int = 2) -> "Vocabulary":
        def frequent(column: np.ndarray) -> np.ndarray:
            codes, counts = np.unique(column, return_counts=True)
            kept = np.argsort(-counts, kind="stable")[:MAX_VALUES]
            return codes[kept[counts[kept] >= min_count]]

        columns = corpus.select(tuple(attributes)).words.T
        return cls.with_codes(attributes, [frequent(column) for column in columns])

    @classmethod
    def with_codes(cls, attributes: Sequence[str], codes: Sequence[np.ndarray]) -> "Vocabulary":
        return cls(tuple(attributes), tuple(np.sort(c).astype("<u4").tobytes() for c in codes))

    @property
    def unknown(self) -> UInt32[np.ndarray, " attributes"]:
        return FIRST_UNKNOWN + np.arange(len(self.attributes), dtype=np.uint32)

    @property
    def size(self) -> int:
        used = FIRST_UNKNOWN + sum(1 + len(codes) // 4 for codes in self.codes)
        return -(-used // ROWS) * ROWS

    def rows(self, corpus: Corpus) -> UInt32[np.ndarray, "words attributes"]:
        words, first = corpus.select(self.attributes).words, FIRST_UNKNOWN + len(self.attributes)
        rows = np.tile(self.unknown, (len(words), 1))
        for i, codes in enumerate(self.codes):
            if len(known := np.frombuffer(codes, "<u4")):
                places = np.minimum(np.searchsorted(known, words[:, i]), len(known) - 1)
                rows[:, i] = np.where(known[places] == words[:, i], first + places, rows[:, i])
            first += len(known)
        return rows
