"""A hash of settings and arrays, however they are nested."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def digest(value: Any) -> str:
    """The SHA-256 of dataclasses, containers, arrays and plain values, by their content."""
    total = hashlib.sha256()
    for piece in _pieces(value):
        total.update(piece)
    return total.hexdigest()


def _pieces(value: Any) -> Iterator[bytes | memoryview]:
    if is_dataclass(value):
        yield type(value).__qualname__.encode()
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, tuple | list):
        yield f"{len(value)} items".encode()
        for item in value:
            yield from _pieces(item)
    elif hasattr(value, "dtype"):
        yield f"{value.dtype} {value.shape}".encode()
        yield np.ascontiguousarray(value).ravel().view(np.uint8).data
    else:
        yield repr(value).encode()
