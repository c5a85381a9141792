"""Settings that keep the tests repeatable, and away from the user's own cache and runs."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    # Set before JAX is imported. Tests, their subprocesses and later test runs share both caches.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(config.cache.mkdir("jax"))
    os.environ["XDG_CACHE_HOME"] = str(config.cache.mkdir("user"))
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(config.cache.mkdir("hypothesis"))
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def treebanks():
    """The folder of real UD treebanks that ARCLAB_TREEBANKS names."""
    if not os.environ.get("ARCLAB_TREEBANKS"):
        pytest.skip("set ARCLAB_TREEBANKS to a folder of UD treebanks")
    return Path(os.environ["ARCLAB_TREEBANKS"])
