"""The scored columns of CoNLL-U as numbers, so that files can be compared as arrays."""

import re
from array import array
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from jaxtyping import Int

from arclab.data import Sentence, Word
from arclab.evaluation.conventions import base_relation, universal_features

Columns = dict[str, Int[np.ndarray, " words"]]
NO_HEAD = -1
_TOKEN_LINE = re.compile(rb"[0-9]+(-[0-9]+)?\t")
_MOST_LINES = 500_000  # that are remembered


class Numbering(dict[str, int]):
    """A number for each value of a column. Values with the same scored part share one."""

    def __init__(self, scored_part: Callable[[str], str] = str.strip) -> None:
        self.scored_part = scored_part
        self.numbers: dict[str, int] = {}  # by scored part

    def __missing__(self, value: str) -> int:
        self[value] = self.numbers.setdefault(self.scored_part(value), len(self.numbers))
        return self[value]

    def of(self, values: Iterable[str]) -> Int[np.ndarray, " words"]:
        """The number of each value."""
        return np.fromiter(map(self.__getitem__, values), np.int32)


class Coder:
    """Numbers the columns of several files alike."""

    def __init__(self) -> None:
        self.numberings = {name: Numbering() for name in ("lemma", "upos", "xpos")}
        self.numberings |= {
            "feats": Numbering(universal_features),
            "deprel": Numbering(base_relation),
        }
        self._tokens = Numbering()
        self._forget()

    def of_sentences(self, sentences: Sequence[Sentence]) -> Columns:
        """The lemmas, tags, features and relations of all the words."""
        words = [word for sentence in sentences for word in sentence.words]
        return {
            name: numbering.of(getattr(word, name) for word in words)
            for name, numbering in self.numberings.items()
        }

    def of_conllu(self, text: bytes) -> tuple[Int[np.ndarray, " tokens"], Columns]:
        """A number for the ID and FORM of each word and multiword token; the words' columns.

        The columns include `head`. Runs agree on most lines, so each distinct one is read once.
        """
        if len(self._lines) > _MOST_LINES:
            self._forget()
        lines = np.fromiter(map(self._lines.__getitem__, text.split(b"\n")), np.int32)
        table = np.frombuffer(self._table, np.intc).reshape(-1, 2 + len(self.numberings))
        rows = table.take(lines[lines >= 0], axis=0)
        heads, *values = rows.compress(rows[:, 1] != NO_HEAD, axis=0).T[1:].copy()
        return rows[:, 0], dict(zip(self.numberings, values, strict=True), head=heads)

    def _forget(self) -> None:
        self._lines, self._table = _Lines(self._read), array("i")

    def _read(self, line: bytes) -> int:
        """Add a word or a multiword token to the table, and return its row; -1 for other lines."""
        cells = line.decode(errors="replace").split("\t")
        if len(cells) != len(Word._fields) or not _TOKEN_LINE.match(line):
            return -1
        word = Word._make(cells)
        head = int(word.head) if word.head.isdecimal() and len(word.head) < 9 else NO_HEAD
        row = [self._tokens[f"{word.id} {word.form}"], head]
        row += [numbering[getattr(word, name)] for name, numbering in self.numberings.items()]
        self._table.extend(row)
        return len(self._table) // len(row) - 1


class _Lines(dict[bytes, int]):
    def __init__(self, read: Callable[[bytes], int]) -> None:
        self.read = read

    def __missing__(self, line: bytes) -> int:
        self[line] = self.read(line)
        return self[line]
