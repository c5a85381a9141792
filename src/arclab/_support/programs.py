"""Keeping traced programs on disk.

JAX's own cache saves compiling a function, but only once it has traced it. Tracing a model's
stages takes as long as all the rest of `arclab parse` on a short file.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any

import equinox
import jax
from platformdirs import user_cache_path

from arclab._support.atomic import replacing
from arclab._support.loops import T
from arclab._support.source import is_unedited, source_hash
from arclab.errors import ArclabError

MOST_PROGRAMS = 1000  # those last used are kept

# Taken now, while the files are still those that are imported.
_CODE = f"{source_hash()} {jax.__version__} {equinox.__version__}"
_is_reusing = False


@contextmanager
def reusing() -> Iterator[None]:
    """For the commands only. A Python session may patch the code, and its hash would not tell."""
    global _is_reusing
    _is_reusing = True
    try:
        yield
    finally:
        _is_reusing = False


def stored(function: Callable[..., T]) -> Callable[..., T]:
    """Goes under `jax.jit`. The function must return arrays in plain tuples."""

    @wraps(function)
    def call(*args: Any) -> Any:
        leaves, structure = jax.tree.flatten(args)
        traced = {i: leaf for i, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer)}

        def of_arrays(arrays: list[jax.Array]) -> Any:
            given = dict(enumerate(leaves)) | dict(zip(traced, arrays, strict=True))
            return function(*jax.tree.unflatten(structure, given.values()))

        if not traced or jax.default_backend() != "cpu":
            return function(*args)
        try:
            key = repr([function.__module__, function.__name__, _described(args)])
            program = _program(key, of_arrays, list(traced.values()))
        except NotImplementedError:  # also JAX's answer to a `jax.debug.print`
            return function(*args)
        return jax.export.deserialize(program).call(list(traced.values()))

    return call


def _program(key: str, function: Callable[..., Any], arrays: list[jax.Array]) -> bytearray:
    """Even where nothing is reused it is exported, so that all share JAX's compiled code."""
    name = hashlib.sha256((_CODE + key).encode()).hexdigest()
    path = user_cache_path("arclab") / "programs" / f"{name}.program"
    if _is_reusing:
        with suppress(OSError, zlib.error):  # it is missing, or fails its checksum
            program = bytearray(zlib.decompress(path.read_bytes()))
            os.utime(path)
            return program
    program = jax.export.export(jax.jit(function))(arrays).serialize()
    if _is_reusing and is_unedited():
        with suppress(ArclabError, OSError):  # the cache may be read-only
            with replacing(path) as draft:
                draft.write_bytes(zlib.compress(program))
            for old in sorted(path.parent.glob("*.program"), key=os.path.getmtime)[:-MOST_PROGRAMS]:
                old.unlink()
    return program


def _described(value: Any) -> Any:
    """All that tracing can see of a value."""
    if isinstance(value, jax.Array):
        return value.shape, value.dtype, value.weak_type
    kind = type(value)
    if kind.__module__.partition(".")[0] not in ("arclab", "builtins", "equinox"):
        raise NotImplementedError("the hash of the source does not cover other packages")
    if is_dataclass(value):
        return kind, [_described(getattr(value, field.name)) for field in fields(value)]
    return (kind, list(map(_described, value))) if isinstance(value, tuple | list) else value
