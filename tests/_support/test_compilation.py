import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from arclab._support.compilation import cache_compilations, limit_compiled_code

DEFAULTS = {
    "jax_compilation_cache_dir": None,
    "jax_compilation_cache_max_size": -1,
    "jax_persistent_cache_min_compile_time_secs": 1.0,
}


@pytest.fixture
def _untouched_settings():
    before = {option: jax.config.values[option] for option in DEFAULTS}
    for option, value in DEFAULTS.items():
        os.environ.pop(option.upper(), None)
        jax.config.update(option, value)
    yield
    for option, value in before.items():
        jax.config.update(option, value)


@pytest.mark.usefixtures("_untouched_settings")
@pytest.mark.parametrize(("option", "value"), list(zip(DEFAULTS, ["mine", 1000, 5.0], strict=True)))
def test_a_setting_made_in_python_stays(option, value):
    jax.config.update(option, value)
    cache_compilations()
    assert jax.config.values[option] == value
    assert jax.config.values["jax_compilation_cache_dir"]


@pytest.mark.usefixtures("_untouched_settings")
def test_a_variable_stays_even_if_it_repeats_the_default_of_jax():
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "1"
    cache_compilations()
    assert jax.config.values["jax_persistent_cache_min_compile_time_secs"] == 1
    assert jax.config.values["jax_compilation_cache_max_size"] > 0


KILLED_WHILE_WRITING = """
import jax, numpy, pathlib, warnings
from arclab._support.compilation import cache_compilations, limit_compiled_code

def compile_all(*functions):
    jax.clear_caches()
    for function in functions:
        jax.jit(function)(numpy.ones(3))
    return {path.name.split("-")[0]: path for path in pathlib.Path().rglob("*-cache")}

def cut_short(entry):
    entry.write_bytes(entry.read_bytes()[:20])
    entry.with_name(entry.name.replace("-cache", "-atime")).unlink()

cache_compilations()
sin, cos, tan = jax.lax.sin, jax.lax.cos, jax.lax.tan
cut_short(compile_all(sin)["jit_sin"])
assert "jit_tan" in compile_all(cos, tan)
assert compile_all(sin)["jit_sin"].stat().st_size > 20
warnings.warn("of another kind")
"""


def test_a_damaged_entry_is_replaced_and_does_not_block_the_others():
    del os.environ["JAX_COMPILATION_CACHE_DIR"]
    os.environ["XDG_CACHE_HOME"] = str(Path.cwd())
    command = [sys.executable, "-c", KILLED_WHILE_WRITING]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "compilation cache" not in result.stderr
    assert "of another kind" in result.stderr


@pytest.mark.slow  # the tests after it must trace everything again
@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="only Linux limits mappings")
def test_compiled_code_is_unloaded_past_the_limit(monkeypatch):
    def mappings():
        return len(Path("/proc/self/maps").read_bytes().splitlines())

    function = jax.jit(lambda x: jax.numpy.sin(x).cumsum())
    for size in range(2, 32):
        function(jax.numpy.zeros(size))
    before = mappings()
    monkeypatch.setattr("arclab._support.compilation.MOST_MAPPINGS", 0)
    limit_compiled_code()
    assert mappings() < before - 30
