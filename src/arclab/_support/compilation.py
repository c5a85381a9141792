"""How JAX is set up for training and parsing."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import jax
from platformdirs import user_cache_path

from arclab._support.loops import T

P = ParamSpec("P")


def cache_compilations() -> None:
    """Keep compiled code between runs, in the user's cache unless JAX has been given a folder."""
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(user_cache_path("arclab") / "jax"))
        # With a limit, JAX also locks the folder against other processes.
        jax.config.update("jax_compilation_cache_max_size", 1 << 30)


def on_cpu(array: Any) -> Any:
    """Work follows its arrays, and a linear model's loops and look-ups suit only a CPU."""
    return jax.device_put(array, jax.devices("cpu")[0])


def via_cpu(function: Callable[..., T]) -> Callable[..., T]:
    """For a search inside a network's compiled step: an accelerator hands it to the CPU."""
    compiled = jax.jit(function)

    def by_callback(*args: Any) -> T:
        shapes = compiled.eval_shape(*args)
        return jax.pure_callback(lambda *arrays: compiled(*on_cpu(arrays)), shapes, *args)

    return lambda *args: jax.lax.platform_dependent(*args, cpu=compiled, default=by_callback)


def in_32_bits(function: Callable[P, T]) -> Callable[P, T]:
    """Run a compiled function as it was written, even if the program has turned on 64 bits."""

    @wraps(function)
    def narrowed(*args: P.args, **kwargs: P.kwargs) -> T:
        with jax.enable_x64(False):
            return function(*args, **kwargs)

    return narrowed
