"""How JAX is set up for training and parsing."""

import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import jax
from platformdirs import user_cache_path

from arclab._support.loops import T

P = ParamSpec("P")
MOST_MAPPINGS = 30_000
CACHE_ERROR = re.compile(
    r"Error (?P<action>reading|writing) persistent compilation cache entry for '(?P<name>[^']*)'"
)


def cache_compilations() -> None:
    """Turn on JAX's persistent compilation cache. Every setting that the user has made stays."""
    _set_default("jax_persistent_cache_min_compile_time_secs", 0, of_jax=1)
    if _set_default("jax_compilation_cache_dir", str(user_cache_path("arclab") / "jax"), None):
        # With a limit, JAX also locks the folder against other processes.
        _set_default("jax_compilation_cache_max_size", 1 << 30, of_jax=-1)
    if not isinstance(warnings.showwarning, _CacheRepair):
        warnings.filterwarnings("always", CACHE_ERROR.pattern)
        warnings.showwarning = _CacheRepair(warnings.showwarning)


def _set_default(option: str, value: object, of_jax: object) -> bool:
    """Set an option that is neither in the environment nor changed from JAX's own default."""
    if is_unset := option.upper() not in os.environ and jax.config.values[option] == of_jax:
        jax.config.update(option, value)
    return is_unset


class _CacheRepair:
    """Acts on JAX's warnings about its cache, and shows all other warnings as before.

    A process that is killed while it writes leaves half an entry, and no file with its time of
    access. JAX never replaces the first, and without the second JAX 0.10 stores nothing more.
    """

    def __init__(self, show: Callable[..., None]) -> None:
        self.show = show

    def __call__(self, message: Warning | str, *args: Any, **kwargs: Any) -> None:
        with suppress(OSError):
            if (error := CACHE_ERROR.match(str(message))) and self._repair(error):
                return
        self.show(message, *args, **kwargs)

    def _repair(self, error: re.Match[str]) -> bool:
        entries = Path(jax.config.values["jax_compilation_cache_dir"] or "").glob("*-cache")
        if error["action"] == "reading":  # the warning names only the function, not the entry
            damaged = [entry for entry in entries if entry.name.startswith(f"{error['name']}-")]
            for entry in damaged:
                entry.unlink(missing_ok=True)  # JAX is about to compile it, and stores it again
            return bool(damaged)
        if is_time_missing := error.string.endswith("-atime'") and "FileNotFound" in error.string:
            for entry in entries:
                entry.with_name(entry.name.removesuffix("cache") + "atime").touch()
        return is_time_missing


def limit_compiled_code() -> None:
    """Unload all compiled code once there is much of it, as after many jobs in one process.

    Each kernel takes some of the 65,530 memory mappings that Linux allows, and XLA aborts when
    they run out. What is needed again comes from the cache on disk.
    """
    with suppress(OSError):  # other systems have neither the file nor the limit
        if Path("/proc/self/maps").read_bytes().count(b"\n") > MOST_MAPPINGS:
            jax.clear_caches()


def on_cpu(array: Any) -> Any:
    """Move arrays to the CPU, so that the work on them is done there.

    A linear model's loops and look-ups do not suit an accelerator.
    """
    return jax.device_put(array, jax.devices("cpu")[0])


def in_32_bits(function: Callable[P, T]) -> Callable[P, T]:
    """Run a compiled function as it was written, even if the program has turned on 64 bits."""

    @wraps(function)
    def narrowed(*args: P.args, **kwargs: P.kwargs) -> T:
        with jax.enable_x64(False):
            return function(*args, **kwargs)

    return narrowed
