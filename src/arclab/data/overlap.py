"""Recognising a sentence that a model was trained on, so that no score rests on it."""

import unicodedata
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from jaxtyping import Bool, UInt64

from arclab.data.sentence import Sentence

Keys = UInt64[np.ndarray, " sentences"]


def keys(sentences: Iterable[Sentence]) -> Keys:
    """A hash of each sentence's words, whatever their case, punctuation and tokenisation.

    Saved models hold these keys, so their definition must not change.

    >>> from arclab.data.text import of_words
    >>> first, second = keys([of_words(["Don't", "go", "!"]), of_words(["do", "n't", "go"])])
    >>> bool(first == second)
    True
    """
    return np.fromiter(map(_key, sentences), np.uint64)


def text_key(text: str) -> int:
    """The key of a sentence that is written as `text`."""
    return _hash(letters(text) or "".join(_folded(text).split()))


def letters(text: str) -> str:
    """A text in lower case, without its spaces and punctuation."""
    return _folded(text).translate(_WITHOUT_PUNCTUATION)


def among(sentences: Sequence[Sentence], known: Keys) -> Bool[np.ndarray, " sentences"]:
    """Whether each sentence has one of the `known` keys."""
    return np.isin(keys(sentences), known)


def share(sentences: Sequence[Sentence], known: Keys) -> float:
    """The share of the words that are in a sentence with one of the `known` keys."""
    return float(np.average(among(sentences, known), weights=list(map(len, sentences))))


def _key(sentence: Sentence) -> int:
    text = "".join(sentence.forms)
    if text.strip("_"):
        return text_key(text)
    # A treebank without its words: only the annotation tells its sentences apart.
    return _hash(" ".join(" ".join(word[2:8]) for word in sentence.words))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


class _WithoutPunctuation(dict[int, int | None]):
    """A table for `str.translate` that drops punctuation, spaces and invisible characters."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        self[code] = None if category[0] in "PZ" or category in ("Cc", "Cf", "Sk") else code
        return self[code]


_WITHOUT_PUNCTUATION = _WithoutPunctuation()
