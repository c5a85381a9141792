import shutil

import pytest

from arclab.encoders.transformer import Checkpoint, cache


@pytest.fixture(scope="session")
def checkpoint(tiny_checkpoint):
    return Checkpoint.find(tiny_checkpoint)


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    """A copy of the tiny checkpoint that a test may change."""
    return shutil.copytree(tiny_checkpoint, tmp_path / "copy")


@pytest.fixture(scope="session")
def sentences(sample):
    return [[word.form for word in sentence.words] for sentence in sample.train[:30]]


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "path", lambda: tmp_path / "cache" / "encoders.sqlite")
