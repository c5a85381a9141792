"""Sentences end to end in rows, so that a network spends almost nothing on padding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt32

from arclab.data.batches import ROOT, SHAPES, Corpus


class Rows(NamedTuple):
    """A sentence lies in its row as in an `Example`: the root, and then the words."""

    position: Int[np.ndarray, "rows n"]  # in the sentence; 0 for a root and for the padding
    length: Int[np.ndarray, "rows n"]  # of the sentence; 0 for the padding
    words: UInt32[np.ndarray, "rows n attributes"]
    heads: Int[np.ndarray, "rows n"]
    labels: Int[np.ndarray, "rows n"]
    cost: Float[np.ndarray, "rows n"]


def packed(
    corpus: Corpus, room: int, shuffle: np.random.Generator | None = None
) -> Iterator[tuple[Rows, Int[np.ndarray, "rows n"]]]:
    """Batches of about `room` positions, with the number in the corpus of each word (else -1).

    A sentence's row is as long as its own batches would be, whatever its neighbours are.
    """
    ordered = shuffle.permutation if shuffle else np.arange
    order, starts = ordered(len(corpus.lengths)), np.cumsum(corpus.lengths) - corpus.lengths
    sizes, groups = corpus.sizes, []
    for size in SHAPES:
        rows, count = _best_fit(order[sizes[order] == size], corpus.lengths, size), -(-room // size)
        rows = [rows[i] for i in ordered(len(rows))]
        groups += [((count, size), rows[i : i + count]) for i in range(0, len(rows), count)]
    for group in ordered(len(groups)):
        shape, rows = groups[group]
        position, length, start = np.zeros((3, *shape), np.int32)
        for r, row in enumerate(rows):
            end = 0
            for sentence in row:
                count = corpus.lengths[sentence]
                place, end = np.s_[r, end : end + count + 1], end + count + 1
                position[place], length[place] = np.arange(count + 1), count
                start[place] = starts[sentence]
        numbers = np.where(position > 0, start + position - 1, -1)
        fields = [getattr(corpus, name)[numbers] for name in Rows._fields[2:]]
        for field in fields:
            field[position == 0] = 0
        fields[0][position == 0] = ROOT
        yield Rows(position, length, *fields), numbers


def _best_fit(sentences: np.ndarray, lengths: np.ndarray, size: int) -> list[list[int]]:
    """Each sentence joins the fullest row that has room for it."""
    with_room: list[list[list[int]]] = [[] for _ in range(size + 1)]
    for sentence, need in zip(sentences.tolist(), (lengths[sentences] + 1).tolist(), strict=True):
        room = next((room for room in range(need, size) if with_room[room]), size)
        row = with_room[room].pop() if room < size else []
        with_room[room - need].append([*row, sentence])
    return [row for rows in with_room for row in rows]
