"""Hashed features of the units of a text, made with NumPy for a whole corpus at once."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from zlib import crc32

import numpy as np
from jaxtyping import Bool, Int, UInt32

from arclab.data.attributes import folded

BITS = 21
REACH = 3  # of a template, to either side
_MIXER = np.uint32(0x9E3779B1)
Features = UInt32[np.ndarray, "templates examples"]


def hashed(values: Iterable[str]) -> UInt32[np.ndarray, " values"]:
    """A number for each string, the same in every process."""
    return np.fromiter(map(crc32, map(str.encode, values)), np.uint32)


def conjoined(templates: str, column: Callable[[str], np.ndarray], bits: int = BITS) -> Features:
    """Each template's feature for each example.

    Args:
        templates: With commas between them. Each lists some names.
        column: From such a name to its hashed value in each example.
        bits: Of a feature's number.
    """
    columns = {name: column(name) for name in set(templates.replace(",", " ").split())}
    rows, each = [], [template.strip() for template in templates.split(",")]
    for template, code in zip(each, hashed(each), strict=True):
        for name in template.split():
            code = (code ^ columns[name]) * _MIXER
        rows.append(code >> (32 - bits))
    return np.array(rows, np.uint32)


def around(
    columns: Mapping[str, np.ndarray],
    is_last: Bool[np.ndarray, " units"],
    at: Int[np.ndarray, " examples"] | slice = slice(None),
) -> Callable[[str], np.ndarray]:
    """From a name such as `form0` or `shape-1` to that attribute of each example's neighbour.

    Args:
        columns: Each attribute's value in each unit.
        is_last: Whether a unit ends its sentence or paragraph. Beyond that, all values are 0.
        at: The unit of each example.
    """
    places = np.arange(len(is_last)) + REACH * (1 + np.cumsum(is_last) - is_last)
    padded = {name: np.zeros(places[-1] + REACH + 1, np.uint32) for name in columns}
    for name, values in columns.items():
        padded[name][places] = values
    chosen = places[at]

    def column(name: str) -> np.ndarray:
        attribute, offset = (name[:-2], name[-2:]) if name[-2] in "+-" else (name[:-1], "0")
        return padded[attribute][chosen + int(offset)]

    return column


class _Shapes(dict):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        kind = "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else folded(c)
        return self.setdefault(code, "" if unicodedata.combining(c) else kind)


_SHAPES, _RUN = _Shapes(), re.compile(r"(.)\1\1+")


@lru_cache(maxsize=1 << 16)
def shape(form: str) -> str:
    """The kinds of a form's characters, with no run longer than two.

    >>> shape("McCoy-1984")
    'AaAaa-00'
    """
    return _RUN.sub(lambda run: run[0][:2], form[:30].translate(_SHAPES))
