"""Settings that keep the tests repeatable, and away from the user's own cache and runs."""

import json
import logging
import os
import signal
import socket
import string
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import absl.logging
import numpy as np
import pytest
from hypothesis import settings

from arclab.cli import main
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


@pytest.fixture(autouse=True)
def _leave_room_for_compiled_code(request):
    if request.node.get_closest_marker("slow"):
        from arclab._support.compilation import limit_compiled_code  # it imports JAX

        limit_compiled_code()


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


@pytest.fixture
def run():
    """A quick `arclab run` in this process. It returns the exit status."""
    return lambda *arguments: main(["run", *arguments, "learner.epochs=1"])


@pytest.fixture
def recorded():
    """The MLflow runs of one kind, oldest first."""
    from arclab.tracking import client

    def search(kind="run"):
        ids = [experiment.experiment_id for experiment in client().search_experiments()]
        condition = f"tags.`arclab.kind` = '{kind}'"
        return client().search_runs(ids, condition, order_by=["start_time ASC"])

    return search


class Service:
    """A server of MLflow's on a free loopback port, such as `mlflow server`."""

    def __init__(self, folder, *command):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        address = ["--host", "127.0.0.1", "--port", str(self.port), "--workers", "1"]
        self.command, self.folder = [sys.executable, "-m", "mlflow", *command, *address], folder
        self.environment = os.environ | {
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def start(self):
        self.process = subprocess.Popen(
            self.command, cwd=self.folder, env=self.environment, start_new_session=True
        )
        while not self._accepts():
            assert self.process.poll() is None, "the server did not start"
            time.sleep(0.2)

    def stop(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def _accepts(self):
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def serve(request):
    """Start a `Service` that ends with the test."""

    def start(folder, *command):
        service = Service(folder, *command)
        request.addfinalizer(service.stop)
        service.start()
        return service

    return start


@pytest.fixture
def server(serve, tmp_path_factory):
    """A real `mlflow server` that MLFLOW_TRACKING_URI names, with a login."""
    service = serve(tmp_path_factory.mktemp("server"), "server", "--allowed-hosts", "127.0.0.1:*")
    os.environ["MLFLOW_TRACKING_URI"] = f"http://ann:s3cret@127.0.0.1:{service.port}"
    return service


@pytest.fixture(scope="session")
def make_checkpoint(sample, tmp_path_factory):
    """Writes a random BERT of width 32, with 3 layers and 64 positions, and gives its folder."""
    from safetensors.numpy import save_file

    from arclab.encoders.transformer import Config

    words = sorted({word.form for sentence in sample.train for word in sentence.words})
    letters = sorted(set("".join(words) + string.ascii_letters + string.punctuation + "é"))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{c}" for c in letters)]
    pieces += [word for word in words if 1 < len(word) < 7]

    def make(seed=0, **settings):
        folder, random = tmp_path_factory.mktemp("checkpoint"), np.random.default_rng(seed)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 64}
        config = {"model_type": "bert", "num_attention_heads": 2, "num_hidden_layers": 3}
        config |= sizes | settings
        tensors = {}
        for name, shape in Config(**config).shapes(config["num_hidden_layers"]).items():
            rows = len(pieces) if "word_" in name else abs(shape[0])
            values = random.normal("LayerNorm.weight" in name, 0.15, (rows, *shape[1:]))
            tensors[name] = values.astype(np.float32)
        save_file(tensors, folder / "model.safetensors")
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "vocab.txt").write_text("\n".join(pieces) + "\n", "utf-8")
        return folder

    return make


@pytest.fixture(scope="session")
def tiny_checkpoint(make_checkpoint):
    """The folder of a tiny random BERT. Copy it before changing it."""
    return make_checkpoint()
