"""Settings that keep the tests repeatable, and away from the user's own cache and runs."""

import logging
import os
import socket
import sys
from pathlib import Path
from unittest import mock

import absl.logging
import pytest
from hypothesis import settings

from arclab.data.treebanks import Sample

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    # Set before JAX is imported. Tests, their subprocesses and later test runs share both caches.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(config.cache.mkdir("jax"))
    os.environ["XDG_CACHE_HOME"] = str(config.cache.mkdir("user"))
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(config.cache.mkdir("hypothesis"))
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    # optax brings absl, whose handler would close pytest's stream when Hydra resets logging.
    absl.logging.get_absl_handler().python_handler.stream = sys.__stderr__


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def sample():
    return Sample().load()


@pytest.fixture(scope="session")
def treebanks():
    """The folder of real UD treebanks that ARCLAB_TREEBANKS names."""
    if not os.environ.get("ARCLAB_TREEBANKS"):
        pytest.skip("set ARCLAB_TREEBANKS to a folder of UD treebanks")
    return Path(os.environ["ARCLAB_TREEBANKS"])


@pytest.fixture(autouse=True)
def _undo_what_a_run_configures():
    """Hydra points logging at this test's streams, and a login in a URI moves to variables."""
    root, ours = logging.getLogger(), logging.getLogger("arclab")
    handlers, levels = root.handlers[:], (root.level, ours.level)
    with mock.patch.dict(os.environ):
        yield
    for handler in set(root.handlers) - set(handlers):
        handler.close()
    root.handlers[:] = handlers
    root.setLevel(levels[0])
    ours.setLevel(levels[1])


@pytest.fixture
def unused_port():
    """A loopback port that is reserved for this test, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
