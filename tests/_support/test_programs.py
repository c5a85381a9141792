from dataclasses import dataclass

import jax
import numpy as np
import pytest

from arclab._support import programs
from arclab.decoders import Eisner1, Mst


@dataclass(frozen=True)
class Mine(Eisner1):
    pass


@pytest.fixture
def traces(tmp_path, monkeypatch):
    """Calls a stored function as a new process would, and says whether it had to be traced."""
    monkeypatch.setattr(programs, "user_cache_path", lambda _: tmp_path)

    def call(decoder, size=3):
        seen = []

        def scaled(decoder, x):
            seen.append(decoder)
            return x * (2 + decoder.single_root)

        scaled.__module__ = "arclab"
        result = programs.compiled(programs.stored(scaled))(decoder, np.ones(size, np.float32))
        assert result.tolist() == [2 + decoder.single_root] * size
        return bool(seen)

    return call


def test_a_program_is_reused_only_for_the_same_settings_and_shapes(traces):
    calls = [(Eisner1(), 3), (Eisner1(), 4), (Eisner1(single_root=False), 3), (Mst(), 3)]
    with programs.reusing():
        assert all(traces(*call) for call in calls)
        assert not any(traces(*call) for call in calls)
    assert traces(Eisner1())


def test_code_that_the_hash_does_not_cover_is_always_traced(traces, monkeypatch):
    with programs.reusing():
        assert [traces(Mine()), traces(Mine()), traces(Eisner1())] == [True] * 3
        monkeypatch.setattr(programs, "_CODE", "another release")
        assert traces(Eisner1())
        monkeypatch.setattr(programs, "is_unedited", lambda: False)
        assert [traces(Mst()), traces(Mst())] == [True] * 2


def test_a_damaged_program_is_replaced(traces, tmp_path):
    with programs.reusing():
        traces(Eisner1())
        [path] = tmp_path.glob("programs/*")
        path.write_bytes(path.read_bytes()[:-9])
        assert [traces(Eisner1()), traces(Eisner1())] == [True, False]


def test_only_so_many_programs_are_kept(traces, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 2)
    with programs.reusing():
        assert all(traces(Eisner1(), size) for size in range(1, 5))
    assert len(list(tmp_path.glob("programs/*"))) == 2


def test_a_function_that_prints_still_runs(capfd):
    def noisy(x):
        jax.debug.print("seen {}", x)
        return x

    noisy.__module__ = "arclab"
    jax.block_until_ready(jax.jit(programs.stored(noisy))(1))
    jax.effects_barrier()
    assert "seen 1" in capfd.readouterr().out
