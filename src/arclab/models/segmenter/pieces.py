"""The pieces of a text, inside which no token can end.

A piece is a run of letters, a run of digits, a web address, or any other character. In a script
that is written without spaces, each letter is a piece. Combining marks stay with their base.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache

import numpy as np
from jaxtyping import Int

SPACE, OTHER, MARK, LETTER, DIGIT, FLAG = range(6)  # the last three form runs
_JOINER = 0x200D
_ADDRESS_SIGN = re.compile(r"://|www\.|@")  # far faster to find than a whole address
_ADDRESS_START = re.compile(r"(?:(?:https?|ftp)://|www\.|[\w.+-]+@)\Z", re.ASCII)
_WEB_REST = re.compile(r"[!#-;=?-Z_a-z~]*[\w/=]", re.ASCII)
_MAIL_REST = re.compile(r"[\w-]+(?:\.[\w-]+)+", re.ASCII)
Places = Int[np.ndarray, " pieces"]


def code_points(text: str) -> Int[np.ndarray, " characters"]:
    """The number of each character."""
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def pieces(text: str, unspaced: Collection[str]) -> tuple[Places, Places]:
    """Where each piece starts and ends, given the scripts that are written without spaces.

    >>> [places.tolist() for places in pieces("It's 10km", ())]
    [[0, 2, 3, 5, 7], [2, 3, 4, 7, 9]]
    """
    codes = code_points(f" {text} ")
    table = np.zeros(codes.max() + 1, np.uint8)
    for character in set(text):
        kind, script = _kind(character)
        table[ord(character)] = OTHER if script in unspaced else kind
    kinds = table[codes]
    is_solid, is_mark = kinds != SPACE, kinds == MARK
    if is_mark.any():
        kinds = kinds[np.maximum.accumulate(np.arange(len(kinds)) * ~is_mark)]
    # joined[i]: the characters before and after place i are in one piece.
    joined = (
        (kinds[1:] == kinds[:-1]) & (kinds[1:] >= LETTER) | is_mark[1:] | (codes[:-1] == _JOINER)
    )
    for start, end in _addresses(text):
        joined[start + 1 : end] = True
    joined &= is_solid[1:] & is_solid[:-1]
    return np.flatnonzero(is_solid[1:] & ~joined), np.flatnonzero(is_solid[:-1] & ~joined)


def unspaced_scripts(text: str, ends: Collection[int]) -> tuple[str, ...]:
    """The scripts in which a token often ends between two letters, given where all tokens end."""
    letters, inner = Counter[str](), Counter[str]()
    for character, count in Counter(text).items():
        letters[_kind(character)[1]] += count
    for end in ends:
        before, after = (_kind(character) for character in text[end - 1 : end + 1])
        inner[after[1]] += after[0] == LETTER and before in (after, (MARK, ""))
    return tuple(sorted(script for script, count in inner.items() if count > letters[script] / 200))


def _addresses(text: str) -> Iterator[tuple[int, int]]:
    """Web and mail addresses are one token, whether or not the treebank has any."""
    end = 0
    while sign := _ADDRESS_SIGN.search(text, end):
        start = _ADDRESS_START.search(text, max(end, sign.start() - 64), sign.end())
        rest = start and (_MAIL_REST if sign[0] == "@" else _WEB_REST).match(text, sign.end())
        end = (rest or sign).end()
        if start and rest:
            yield start.start(), end


@lru_cache(maxsize=1 << 14)
def _kind(character: str) -> tuple[int, str]:
    """The kind of a character and, for a letter, its script."""
    category, name = unicodedata.category(character), unicodedata.name(character, "?")
    if character.isspace():
        return SPACE, ""
    if category[0] == "M" or category == "Cf" or name.startswith("EMOJI MODIFIER"):
        return MARK, ""
    if category[0] == "L":
        return LETTER, name.split()[0]
    return DIGIT if category == "Nd" else FLAG if name.startswith("REGIONAL") else OTHER, ""
