import threading
from itertools import count, islice
from pathlib import Path

import pytest

import arclab
from arclab.errors import ArclabError
from arclab.pipeline import parser as parsing
from arclab.pipeline.streaming import in_order

MODEL = Path(__file__).parents[1] / "released/joint"


def test_chunks_run_side_by_side_and_come_back_in_order():
    third_is_done = threading.Event()

    def work(number):
        if number == 1:
            assert third_is_done.wait(60)
        if number == 2:
            third_is_done.set()
        return number

    assert list(in_order(work, iter(range(9)), threads=2)) == list(range(9))


@pytest.mark.parametrize("threads", [1, 3])
def test_only_a_few_chunks_are_read_ahead(threads):
    endless = count()
    assert list(islice(in_order(abs, endless, threads), 20)) == list(range(20))
    assert next(endless) <= 20 + threads


def test_a_small_input_starts_no_thread():
    assert list(in_order(lambda _: threading.get_ident(), iter([0]), 8)) == [threading.get_ident()]


def test_threads_change_no_tree_and_hide_no_error(sample, monkeypatch):
    parser = arclab.load(MODEL)
    expected = parser.parse(sample.train, threads=1)
    monkeypatch.setattr(parsing, "CHUNK_WORDS", 100)
    assert parser.parse(sample.train, threads=3) == expected
    loop = sample.dev[0].with_tree([1] * len(sample.dev[0]), sample.dev[0].labels)
    with pytest.raises(ArclabError, match="its own head"):
        parser.parse([*sample.train, loop], keep_heads=True, threads=3)
    with pytest.raises(ArclabError, match="threads cannot be 0"):
        parser.parse(sample.dev, threads=0)
