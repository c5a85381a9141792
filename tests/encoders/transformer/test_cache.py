from concurrent.futures import ThreadPoolExecutor

import pytest

from arclab.encoders.transformer import cache


def test_the_entries_last_used_are_kept(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 25)
    for key in (b"a", b"b"):
        cache.write({key: key * 10})
    cache.read([b"a"])
    cache.write({b"c": b"c" * 10})
    assert cache.read([b"a", b"b", b"c"]) == {b"a": b"a" * 10, b"c": b"c" * 10}


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content.replace(b"value!", b"valve!"),
        lambda content: content[: len(content) // 2],
        lambda content: b"x" * len(content),
        lambda content: content[:4096] + b"x" * (len(content) - 4096),
    ],
)
def test_damage_is_a_miss_and_heals(damage):
    entries = {b"key": b"value!" * 5000}
    cache.write(entries)
    cache.path().write_bytes(damage(cache.path().read_bytes()))
    assert cache.read(entries) == {}
    cache.write(entries)
    assert cache.read(entries) == entries


def test_a_cache_that_cannot_be_written_is_a_miss():
    cache.path().parent.write_text("not a folder")
    cache.write({b"key": b"value"})
    assert cache.read([b"key"]) == {}


def test_parallel_writers_lose_nothing():
    entries = {bytes([number]): bytes([number]) * 9000 for number in range(40)}

    def write_and_read(key):
        cache.write({key: entries[key]})
        return cache.read([key])[key]

    with ThreadPoolExecutor(4) as pool:  # each has its own connection, as a process would
        assert list(pool.map(write_and_read, entries)) == list(entries.values())
    assert cache.read(entries) == entries
