"""What a model sees of a word: small integers, hashed from its columns with no vocabulary."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from itertools import count, repeat
from operator import attrgetter, countOf
from zlib import crc32

import numpy as np
from conllu.parser import parse_dict_value
from jaxtyping import UInt32

from arclab.data.sentence import Sentence

COLUMNS = ("form", "lemma", "upos", "xpos", "feats")
# UD's tags but the rare INTJ, to make 16. Any other tag falls in a class by its hash.
TAG_CLASSES = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)

_PLAIN = str.maketrans("’‘“”„«»\xa0\u202fİ", "''" + '"' * 5 + "  I")


def _shape(form: str) -> str:
    """`McCoy-2` gives `AaAa-0`."""
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in form
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


def _word(text: str) -> str:
    return re.sub(r"\d", "0", text.lower())


def _letters(start: int, stop: int | None, form: str) -> str:
    return _word(form)[start:stop]


# Each attribute's column, and the part of it that counts. Any other name is a key of FEATS.
ATTRIBUTES: dict[str, tuple[str, Callable[[str], str]]] = {
    "form": ("form", _word),
    "prefix": ("form", lambda form: _word(form)[:4]),
    "suffix": ("form", lambda form: _word(form)[-3:]),
    **{f"prefix{n}": ("form", partial(_letters, 0, n)) for n in (1, 2, 3)},
    **{f"suffix{n}": ("form", partial(_letters, -n, None)) for n in (1, 2, 4, 5)},
    "cased": ("form", str),
    "shape": ("form", _shape),
    "lemma": ("lemma", _word),
    "upos": ("upos", str),
    "xpos": ("xpos", str),
    "feats": ("feats", lambda feats: "|".join(sorted(feats.split("|")))),
}


def column_of(attribute: str) -> str:
    """The CoNLL-U column that an attribute comes from."""
    return ATTRIBUTES[attribute][0] if attribute in ATTRIBUTES else "feats"


def _value(attribute: str, text: str) -> str:
    if attribute in ATTRIBUTES:
        return ATTRIBUTES[attribute][1](text)
    return (parse_dict_value(text) or {}).get(attribute) or "_"


def normalised(form: str) -> str:
    """A form as models look it up: composed, in lower case, and with 0 for every digit."""
    return _word(unicodedata.normalize("NFC", form).strip())


@lru_cache(maxsize=1 << 16)
def folded(form: str) -> str:
    """A form composed, in lower case and with plain quotes, letter for letter.

    >>> folded("L’İle")
    "l'ile"
    """
    return unicodedata.normalize("NFC", form).translate(_PLAIN).lower()


@lru_cache(maxsize=1 << 18)
def _code(attribute: str, text: str) -> int:
    """A hash, except that a UD tag gets its class number, so that tags can be counted by class."""
    value = _value(attribute, unicodedata.normalize("NFC", text).strip())
    if attribute == "upos" and value in TAG_CLASSES:
        return len(TAG_CLASSES) + TAG_CLASSES.index(value)
    return crc32(value.encode())


def encode(
    sentences: Sequence[Sentence], attributes: Sequence[str]
) -> UInt32[np.ndarray, "words a"]:
    """The hashed attributes of the sentences' words, with a row for each word."""
    words = [word for sentence in sentences for word in sentence.words]
    codes = np.empty((len(words), len(attributes)), np.uint32)
    for column in dict.fromkeys(map(column_of, attributes)):
        types: dict[str, int] = defaultdict(count().__next__)  # numbers each new text
        rows = np.fromiter(map(types.__getitem__, map(attrgetter(column), words)), int, len(words))
        for i, attribute in enumerate(attributes):
            if column_of(attribute) == column:
                codes[:, i] = np.fromiter(map(_code, repeat(attribute), types), np.uint32)[rows]
    return codes


def usable_attributes(
    train: Sequence[Sentence], attributes: Collection[str], columns: Collection[str]
) -> set[str]:
    """Those of the attributes that come from these columns, and that some word has."""
    # Other attributes serve better than a LEMMA or UPOS that is mostly empty.
    columns = set(columns) - ({"lemma", "upos"} - mostly_filled(train))
    words = [word for sentence in train for word in sentence.words]
    texts = {column: set(map(attrgetter(column), words)) - {"_"} for column in columns}
    return {a for a in attributes if any(_value(a, t) != "_" for t in texts.get(column_of(a), ()))}


def common_features(train: Sequence[Sentence], most: int = 10) -> list[str]:
    """The most frequent keys of FEATS."""
    keys: Counter[str] = Counter()
    for feats, times in Counter(word.feats for s in train for word in s.words).items():
        keys.update(dict.fromkeys(parse_dict_value(feats) or (), times))
    return [key for key, _ in keys.most_common(most) if key not in ATTRIBUTES]


def mostly_filled(sentences: Sequence[Sentence]) -> set[str]:
    """The columns in which most words have a value."""
    words = [word for sentence in sentences for word in sentence.words]
    return {c for c in COLUMNS if 2 * countOf(map(attrgetter(c), words), "_") < len(words)}
