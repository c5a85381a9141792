"""From words to word pieces, and from pieces to packed rows."""

import json
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tokenizers
from jaxtyping import Int

from arclab.encoders.transformer import hub
from arclab.errors import ArclabError

Sentences = Sequence[Sequence[str]]

MOST_PIECES = 64  # a longer word keeps half of these from each end


class Tokenizer:
    """A checkpoint's tokenizer, which gives every word at least one piece.

    Args:
        files: Those that `hub.tokenizer_files` found.
        size: The number of pieces that have an embedding.
    """

    def __init__(self, files: tuple[Path, ...], size: int) -> None:
        try:
            tokenizer, added = _read(files)
        except Exception as error:  # before 1.0, `tokenizers` raises nothing narrower
            raise ArclabError(f"{files[0]}: cannot read the tokenizer: {error}") from error
        ends = tokenizer.encode("").ids
        if len(ends) != 2:
            raise ArclabError(f"{files[0]}: it must put one special token at each end of a text")
        self.first, self.last = ends
        unknown = [tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")]
        self._unknown = next((piece for piece in unknown if piece is not None), self.last)
        self._special = {*ends, *(i for i in added if added[i].special)} - {self._unknown}
        self._tokenizer, self._size = tokenizer, size
        self.pieces = lru_cache(1 << 17)(self._pieces)

    def _pieces(self, word: str) -> tuple[int, ...]:
        word = unicodedata.normalize("NFC", word)
        pieces = self._encode(word)
        if not self._special.isdisjoint(pieces):  # "</s>" in a text does not end it
            pieces = self._encode(" ".join(word))
        if len(pieces) > MOST_PIECES:
            pieces = pieces[: MOST_PIECES // 2] + pieces[-MOST_PIECES // 2 :]
        return tuple(p if p < self._size else self._unknown for p in pieces) or (self._unknown,)

    def _encode(self, word: str) -> list[int]:
        # A byte-level tokenizer knows the start of a word by its space; the others drop it.
        return self._tokenizer.encode(" " + word, add_special_tokens=False).ids


def _read(files: tuple[Path, ...]) -> tuple[Any, dict[int, tokenizers.AddedToken]]:
    tokenizer: Any
    if files[0].name == "tokenizer.json":
        tokenizer = tokenizers.Tokenizer.from_file(str(files[0]))
    else:
        tokenizer = _from_vocabulary(files)
    # `transformers` holds `tokenizers` below 1.0, so both interfaces are in use.
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        compiled = tokenizer.compile()
        return compiled, compiled.added_tokens
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer, tokenizer.get_added_tokens_decoder()


def _from_vocabulary(files: tuple[Path, ...]) -> Any:
    """BERT's tokenizer from vocab.txt, or RoBERTa's from vocab.json and merges.txt."""
    spec: dict[str, Any] = {"version": "1.0", "added_tokens": []}
    if files[0].name == "vocab.txt":
        lines = files[0].read_text("utf-8-sig").removesuffix("\n").split("\n")
        vocabulary = {piece: number for number, piece in enumerate(lines)}
        settings = hub.read_json(files[1]) if files[1:] else {}
        if not (kind := settings.get("tokenizer_class") or "BertTokenizer").startswith("BertTok"):
            raise ValueError(f"a {kind} is supported only as a tokenizer.json")
        is_cased = any(piece.isascii() and piece.istitle() for piece in vocabulary)
        special = ["[CLS]", "[SEP]"]
        spec["normalizer"] = {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            "strip_accents": settings.get("strip_accents"),
            "lowercase": settings.get("do_lower_case", not is_cased),
        }
        spec["pre_tokenizer"] = {"type": "BertPreTokenizer"}
        model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
        spec["model"] = model | {"vocab": vocabulary, "max_input_chars_per_word": 100}
    else:
        vocabulary, special = hub.read_json(files[0]), ["<s>", "</s>"]
        lines = files[1].read_text("utf-8-sig").split("\n")
        merges = [line for line in lines if line and not line.startswith("#version")]
        spec["pre_tokenizer"] = {
            "type": "ByteLevel",
            "add_prefix_space": False,
            "trim_offsets": True,
        }
        spec["model"] = {"type": "BPE", "vocab": vocabulary, "merges": merges}
    first, last = ([token, vocabulary[token]] for token in special)
    spec["post_processor"] = {"type": "BertProcessing", "cls": first, "sep": last}
    return tokenizers.Tokenizer.from_str(json.dumps(spec))


class Rows(NamedTuple):
    """Windows of pieces packed end to end into rows, with padding only at the end of a row."""

    pieces: Int[np.ndarray, "rows length"]
    positions: Int[np.ndarray, "rows length"]  # within the window
    windows: Int[np.ndarray, "rows length"]  # a piece attends to its own window; padding is -1
    places: Int[np.ndarray, " pieces"]  # of the words' pieces in order, in the flattened rows
    counts: Int[np.ndarray, " words"]  # of each word's pieces


def windows(pieces: int, size: int) -> list[tuple[range, range]]:
    """Windows that overlap by half, each with the pieces that are most central in it.

    >>> windows(8, 4)
    [(range(0, 4), range(0, 3)), (range(2, 6), range(3, 5)), (range(4, 8), range(5, 8))]
    """
    starts = [*range(0, pieces - size, size // 2), max(pieces - size, 0)]
    cuts = [0, *((left + right + size) // 2 for left, right in pairwise(starts)), pieces]
    return [
        (range(start, min(start + size, pieces)), range(*central))
        for start, central in zip(starts, pairwise(cuts), strict=True)
    ]


def pack(tokenizer: Tokenizer, sentences: Sentences, length: int, positions: int) -> Rows:
    """Rows filled by first-fit decreasing bin packing.

    Args:
        length: Of a row. It must hold the longest window.
        positions: The most that a window may take. A longer sentence is read in several.
    """
    counts: list[int] = []
    spans = []  # a window's pieces, where in it the central ones are, and their place in the text
    total = 0
    for sentence in sentences:
        words = [tokenizer.pieces(word) for word in sentence]
        pieces = list(chain.from_iterable(words))
        for window, central in windows(len(pieces), positions - 2):
            text = [tokenizer.first, *pieces[window.start : window.stop], tokenizer.last]
            spans.append((text, np.array(central, int) - window.start + 1, total + central.start))
        counts += map(len, words)
        total += len(pieces)

    table, places = np.zeros((3, len(spans), length), np.int32), np.zeros(total, np.int32)
    table[2] = -1
    used = np.zeros(len(spans), int)
    for number, (text, offsets, start) in enumerate(sorted(spans, key=lambda s: -len(s[0]))):
        row = np.argmax(used + len(text) <= length)
        columns = slice(used[row], used[row] + len(text))
        table[:, row, columns] = text, range(len(text)), [number] * len(text)
        places[start : start + len(offsets)] = row * length + used[row] + offsets
        used[row] += len(text)
    table = table[:, : np.count_nonzero(used)]
    return Rows(table[0], table[1], table[2], places, np.array(counts, np.int32))


def row_length(tokenizer: Tokenizer, sentence: Sequence[str], shortest: int, positions: int) -> int:
    """`shortest` if the sentence fits in such a row, and otherwise all the positions."""
    pieces = 2 + sum(len(tokenizer.pieces(word)) for word in sentence)
    return min(shortest, positions) if pieces <= shortest else positions
