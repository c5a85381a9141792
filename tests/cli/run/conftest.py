import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from arclab.cli import main
from arclab.tracking import client


@pytest.fixture
def run():
    """A quick `arclab run` in this process. It returns the exit status."""
    return lambda *arguments: main(["run", *arguments, "learner.epochs=1"])


@pytest.fixture
def recorded():
    """The MLflow runs of one kind, oldest first."""

    def search(kind="run"):
        ids = [experiment.experiment_id for experiment in client().search_experiments()]
        condition = f"tags.`arclab.kind` = '{kind}'"
        return client().search_runs(ids, condition, order_by=["start_time ASC"])

    return search


@pytest.fixture
def server(tmp_path_factory):
    """A real `mlflow server` on loopback that MLFLOW_TRACKING_URI names. Calling it stops it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    process = subprocess.Popen(
        command,
        cwd=tmp_path_factory.mktemp("server"),
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        start_new_session=True,
    )

    def stop():
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    try:
        while not _accepts(port):
            assert process.poll() is None, "the server did not start"
            time.sleep(0.2)
        os.environ["MLFLOW_TRACKING_URI"] = f"http://ann:s3cret@127.0.0.1:{port}"
        yield stop
    finally:
        stop()


def _accepts(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0
