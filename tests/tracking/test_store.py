import os
import subprocess
import sys
from pathlib import Path

import pytest

from arclab.errors import ArclabError
from arclab.tracking import client
from arclab.tracking.runs import Run
from arclab.tracking.store import without_passwords


@pytest.mark.parametrize("name", ["plain", "a b 100%41?é"])
def test_each_folder_gets_its_own_store_and_artifacts(name, tmp_path, monkeypatch):
    client().create_experiment("elsewhere")
    folder = tmp_path / name
    folder.mkdir()
    monkeypatch.chdir(folder)
    assert [experiment.name for experiment in client().search_experiments()] == ["Default"]
    Path("note").write_text("hello")
    with Run("Default", "name", {}, {}) as run:
        run.attach(folder, ["note"])
    assert (folder / "mlflow.db").is_file()
    assert [path.read_text() for path in tmp_path.glob("*/mlruns/**/note")] == ["hello"]


def test_a_damaged_store_is_explained_and_left_alone():
    Path("mlflow.db").write_text("not a database " * 100)
    with pytest.raises(ArclabError, match=r"cannot open the MLflow store .*not a database"):
        client()
    assert Path("mlflow.db").read_text() == "not a database " * 100


@pytest.mark.parametrize("scheme", ["http", "postgresql"])
def test_an_unreachable_store_is_reported_without_its_password(scheme, unused_port):
    os.environ["MLFLOW_TRACKING_URI"] = f"{scheme}://ann:s3cret@127.0.0.1:{unused_port}/db"
    with pytest.raises(ArclabError, match=r"cannot open .*ann:\*\*\*@127") as error:
        client()
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("at https://ann:p@ss:w/d@host/x now", "at https://ann:***@host/x now"),
        ("mysql://host/db?password=abc&user=ann", "mysql://host/db?password=***&user=ann"),
        ("http://host:5000/path", "http://host:5000/path"),
    ],
)
def test_passwords_are_hidden(text, hidden):
    assert without_passwords(text) == hidden


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(ValueError("bad"), "FAILED", "bad"), (KeyboardInterrupt(), "KILLED", None)],
)
def test_an_unfinished_run_says_why(error, status, message):
    with pytest.raises(type(error)), Run("e", "name", {}, {}) as run:
        raise error
    record = client().get_run(run.id)
    assert (record.info.status, record.data.tags.get("arclab.error")) == (status, message)


def refuse(*_, **__):
    raise ConnectionError("gone")


def test_metrics_wait_for_a_store_that_comes_back(monkeypatch):
    with Run("e", "name", {}, {}) as run:
        run.log({"loss": 3}, 1)
        with monkeypatch.context() as outage:
            outage.setattr(run.store, "log_batch", refuse)
            run.log({"loss": 2}, 2)
        run.log({"loss": 1}, 3)
    history = client().get_metric_history(run.id, "loss")
    assert sorted((point.step, point.value) for point in history) == [(1, 3), (2, 2), (3, 1)]
    assert client().get_run(run.id).info.status == "FINISHED"


def test_a_run_whose_artifacts_are_lost_is_not_finished(monkeypatch):
    with Run("e", "name", {}, {}) as run:
        monkeypatch.setattr(run.store, "log_artifact", refuse)
        run.attach(Path(), ["metrics.json"])
    assert client().get_run(run.id).info.status == "FAILED"


@pytest.mark.slow
def test_processes_that_start_together_share_a_new_store(tmp_path):
    code = "from arclab.tracking.runs import Run\nwith Run('new', 'name', {}, {}): pass"
    cold = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    processes = [subprocess.Popen([sys.executable, "-c", code], env=cold) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    experiment = client().get_experiment_by_name("new")
    assert len(client().search_runs([experiment.experiment_id])) == 3
