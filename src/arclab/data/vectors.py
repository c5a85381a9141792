"""Pretrained word vectors, as word2vec, GloVe and fastText write them."""

import io
import re
from collections.abc import Collection, Iterator
from itertools import chain, count, takewhile
from pathlib import Path

import numpy as np
from jaxtyping import Float

from arclab.data.attributes import normalised
from arclab.data.sentence import Sentence, Word
from arclab.data.streams import opened
from arclab.errors import ArclabError

MAX_VECTORS = 100_000  # files list the most frequent words first
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_THOUSANDS = re.compile(rb"\d+( \d{3})+")
_CONTROL_BYTE = re.compile(rb"[\0-\x08]")
# A row's place, its word, and its numbers as text or as an array.
Row = tuple[str, bytes, list[bytes] | np.ndarray]


def read_vectors(
    path: str, wanted: Collection[str]
) -> tuple[Sentence, Float[np.ndarray, "words width"]]:
    """The first words of a file of vectors and any later ones that are wanted, and their vectors.

    Args:
        path: A text file, with or without word2vec's header, or word2vec's binary format.
        wanted: The training words. They match whatever their letter case, as they do in look-up.
    """
    wanted = set(map(normalised, wanted))
    words, vectors = list[Word](), []
    with opened(Path(path).expanduser()) as (_, file):
        for place, word, numbers in _rows(file, path):
            form = word.decode(errors="replace")
            if not form.strip() or "\ufffd" in form:  # word2vec cuts long words inside a character
                continue
            if len(words) < MAX_VECTORS or normalised(form) in wanted:
                try:
                    vector = np.array(numbers, np.float32)
                except ValueError:
                    vector = np.array([np.nan], np.float32)
                if not np.isfinite(vector).all():
                    raise _bad_row(path, place, len(numbers))
                words.append(Word(str(len(words) + 1), form))
                vectors.append(vector)
    if wanted.isdisjoint(normalised(word.form) for word in words):
        raise ArclabError(f"{path}: it has no vector for any training word")
    return Sentence(words, []), np.array(vectors)


def _rows(file: io.BufferedReader, path: str) -> Iterator[Row]:
    first = file.readline().removeprefix(b"\xef\xbb\xbf")
    if first.startswith(_FASTTEXT_MODEL):
        raise ArclabError(f"{path}: this is a whole fastText model; give its .vec file")
    header = re.fullmatch(rb"\s*\d+\s+(\d{1,6})\s*", first)  # the number of words, and the width
    if not header:
        return _text_rows(enumerate(chain([first], file), 1), 0, path)
    if _is_binary(file.peek(4096)):
        return _binary_rows(file, int(header[1]), path)
    return _text_rows(enumerate(file, 2), int(header[1]), path)


def _is_binary(opening: bytes) -> bool:
    last_field = opening.partition(b"\n")[0].rstrip().rpartition(b" ")[2]
    return bool(_CONTROL_BYTE.search(opening[:256])) or not last_field.isascii()


def _text_rows(lines: Iterator[tuple[int, bytes]], width: int, path: str) -> Iterator[Row]:
    for number, line in lines:
        if not (fields := line.split()):
            continue
        width = width or len(list(takewhile(_NUMBER.fullmatch, reversed(fields[1:]))))
        pieces = fields[: -width or None]
        word = b" ".join(pieces)
        # A few words hold spaces or are spaces. A word that ends in a number is a row too wide.
        is_wide = (
            len(pieces) > 1 and _NUMBER.fullmatch(pieces[-1]) and not _THOUSANDS.fullmatch(word)
        )
        if not width or is_wide or len(fields) + line[:1].isspace() <= width:
            raise _bad_row(path, f"line {number}", width)
        yield f"line {number}", word, fields[-width:]


def _binary_rows(file: io.BufferedReader, width: int, path: str) -> Iterator[Row]:
    for number in count(1):
        word = b"".join(takewhile(b" ".__ne__, iter(lambda: file.read(1), b""))).lstrip(b"\n")
        numbers = file.read(4 * width)
        if not word and not numbers:
            return
        if len(numbers) < 4 * width or _CONTROL_BYTE.search(word[:1]):
            raise _bad_row(path, f"vector {number}", width)
        yield f"vector {number}", word, np.frombuffer(numbers, "<f4")


def _bad_row(path: str, place: str, width: int) -> ArclabError:
    return ArclabError(f"{path}, {place}: not a word and {width or 'some'} numbers")
