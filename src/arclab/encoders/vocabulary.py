"""Which row of an embedding table stands for each value of a word's attributes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int, UInt32

from arclab.data.batches import ROOT
from arclab.data.corpus import Corpus

FIRST_UNKNOWN = ROOT + 1  # rows 0 and 1 are the padding's and the root's
MIN_COUNT = 2  # a rarer value is unknown
MAX_VALUES = 50_000  # of one attribute: the most frequent are kept
ROWS = 64  # a table's length is a multiple, so that similar vocabularies share compiled code


@dataclass(frozen=True)
class Vocabulary:
    """The rows of an embedding table.

    After the padding's and the root's come a row for the unknown values of each attribute, and
    then the rows of the known values, attribute by attribute.
    """

    attributes: tuple[str, ...]
    codes: tuple[bytes, ...]  # for each attribute, the sorted hashes of its known values

    keys = ("attributes", "codes")

    @classmethod
    def of(cls, corpus: Corpus, attributes: Sequence[str]) -> "Vocabulary":
        """The frequent values of these attributes in a corpus."""

        def frequent(column: np.ndarray) -> np.ndarray:
            codes, counts = np.unique(column, return_counts=True)
            kept = np.argsort(-counts, kind="stable")[:MAX_VALUES]
            return codes[kept[counts[kept] >= MIN_COUNT]]

        return cls.with_codes(attributes, list(map(frequent, corpus.hashes(attributes).T)))

    @classmethod
    def with_codes(cls, attributes: Sequence[str], codes: Sequence[np.ndarray]) -> "Vocabulary":
        """The vocabulary in which each attribute has these hashes."""
        return cls(tuple(attributes), tuple(np.sort(c).astype("<u4").tobytes() for c in codes))

    @property
    def unknown(self) -> UInt32[np.ndarray, " attributes"]:
        """The row of each attribute's unknown values."""
        return FIRST_UNKNOWN + np.arange(len(self.attributes), dtype=np.uint32)

    @property
    def size(self) -> int:
        """The number of rows."""
        used = FIRST_UNKNOWN + sum(1 + len(codes) // 4 for codes in self.codes)
        return -(-used // ROWS) * ROWS

    def extended(self, corpus: Corpus) -> "Vocabulary":
        """This vocabulary, with the frequent values of another corpus too."""
        pairs = zip(self.codes, Vocabulary.of(corpus, self.attributes).codes, strict=True)
        codes = [np.unique(np.frombuffer(old + new, "<u4")) for old, new in pairs]
        return Vocabulary.with_codes(self.attributes, codes)

    def rows(self, corpus: Corpus) -> UInt32[np.ndarray, "words attributes"]:
        """Each word's row for each attribute."""
        return self._rows(corpus.hashes(self.attributes))

    def rows_in(self, earlier: "Vocabulary") -> Int[np.ndarray, " size"]:
        """For each row, that of the same value in a vocabulary that this one extends."""
        every = np.tile(np.frombuffer(b"".join(self.codes), "<u4")[:, None], len(self.attributes))
        rows = np.arange(self.size) % earlier.size
        rows[self._rows(every)] = earlier._rows(every)
        return rows

    def _rows(self, hashes: UInt32[np.ndarray, "words attributes"]) -> np.ndarray:
        rows, first = np.tile(self.unknown, (len(hashes), 1)), FIRST_UNKNOWN + len(self.attributes)
        for i, codes in enumerate(self.codes):
            if len(known := np.frombuffer(codes, "<u4")):
                places = np.minimum(np.searchsorted(known, hashes[:, i]), len(known) - 1)
                rows[:, i] = np.where(known[places] == hashes[:, i], first + places, rows[:, i])
            first += len(known)
        return rows
