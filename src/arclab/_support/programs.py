"""Compiling functions of stages, and keeping the traced programs on disk.

JAX's own cache saves compiling a function, but only once it has traced it. Tracing a model's
stages takes longer than all the rest of `arclab parse` on a short file.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import partial, wraps
from types import FunctionType
from typing import Any, ParamSpec

import equinox as eqx
import jax
from platformdirs import user_cache_path

from arclab._support.atomic import replacing
from arclab._support.compilation import in_32_bits
from arclab._support.loops import T, one_kernel
from arclab._support.source import is_unedited, source_hash
from arclab.errors import ArclabError

MOST_PROGRAMS = 1000  # those last used are kept
P = ParamSpec("P")

# Taken now, while the files are still those that are imported.
_CODE = f"{source_hash()} {jax.__version__} {eqx.__version__}"
_is_reusing = False


@contextmanager
def reusing() -> Iterator[None]:
    """Use the programs on disk. Only commands do: a Python session may have patched the code."""
    global _is_reusing
    _is_reusing = True
    try:
        yield
    finally:
        _is_reusing = False


def compiled(function: Callable[P, T], updates_first: bool = False) -> Callable[P, T]:
    """`jax.jit` for arguments that mix arrays, which are traced, with settings, which are not.

    Unlike `eqx.filter_jit` it does not wait for the result, so Python can make the next batch.

    Args:
        function: It takes its arguments by position.
        updates_first: The first argument is only arrays, which the function may overwrite.
    """

    @in_32_bits
    @partial(jax.jit, static_argnums=0, donate_argnums=1)
    def jitted(settings: Any, state: tuple, arrays: list) -> T:
        structure, others = settings
        leaves = [other if a is None else a for a, other in zip(arrays, others, strict=True)]
        return function(*state, *jax.tree.unflatten(structure, leaves))  # type: ignore[call-arg]

    @wraps(function)
    def call(*args: Any) -> T:
        leaves, structure = jax.tree.flatten(args[updates_first:])
        arrays = [leaf if hasattr(leaf, "dtype") else None for leaf in leaves]
        others = tuple(None if hasattr(leaf, "dtype") else leaf for leaf in leaves)
        return jitted((structure, others), args[:updates_first], arrays)

    return call  # type: ignore[return-value]


def as_kernel(function: Callable[..., T], *args: Any) -> T:
    """Call a function of scalar loops as `one_kernel`, on arguments that may hold settings."""
    arrays, others = eqx.partition((function, args), eqx.is_array)

    def call(arrays: Any) -> T:
        function, args = eqx.combine(arrays, others)
        return function(*args)

    return one_kernel(call)(arrays)


def stored(function: Callable[..., T]) -> Callable[..., T]:
    """Keep what tracing a function gives. It goes under `compiled`, and returns plain tuples."""

    @wraps(function)
    def call(*args: Any) -> Any:
        leaves, structure = jax.tree.flatten(args)
        traced = {i: leaf for i, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer)}

        def of_arrays(arrays: list[jax.Array]) -> Any:
            given = dict(enumerate(leaves)) | dict(zip(traced, arrays, strict=True))
            return function(*jax.tree.unflatten(structure, given.values()))

        try:
            key = repr(_described((function, args)))
        except LookupError:
            key = None
        may_cache = jax.config.values["jax_enable_compilation_cache"]
        if not (key and traced and may_cache) or jax.default_backend() != "cpu":
            return function(*args)
        try:
            program = _program(key, of_arrays, list(traced.values()))
        except NotImplementedError:  # JAX cannot export a `jax.debug.print`
            return function(*args)
        return jax.export.deserialize(program).call(list(traced.values()))

    return call


def _program(key: str, function: Callable[..., Any], arrays: list[jax.Array]) -> bytearray:
    """A serialised program. It is exported even if not kept, so that all share compiled code."""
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
    """All that tracing can see of a value, unless its code is outside the hash of the source."""
    if isinstance(value, jax.Array):
        return value.shape, value.dtype, value.weak_type
    kind = value if isinstance(value, FunctionType) else type(value)
    if kind.__module__.partition(".")[0] not in ("arclab", "builtins", "equinox"):
        raise LookupError(kind)
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value) if field.compare]
    elif isinstance(value, dict):
        value = list(value.items())
    inner = list(map(_described, value)) if isinstance(value, tuple | list) else value
    return kind.__module__, kind.__qualname__, None if value is kind else inner
