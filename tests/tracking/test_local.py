import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.artifacts import load_text
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from arclab.tracking import client
from arclab.tracking.runs import Run

NAMES = ["plain", "a b 100%41?é#1", "mlruns/7"]


def enter(folder, monkeypatch):
    folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder)
    return folder


def record(text, experiment="e"):
    Path("out/model").mkdir(parents=True, exist_ok=True)
    for name in ("note", "model/weights"):
        Path("out", name).write_text(text)
    with Run(experiment, "name", {}, {}) as run:
        run.attach(Path("out"), ["note", "model"])
    return run.id


def stored(run_id):
    run = client().get_run(run_id)
    model = client().get_logged_model(run.outputs.model_outputs[0].model_id)
    places = [f"{run.info.artifact_uri}/note", f"{model.artifact_location}/weights"]
    return {load_text(place) for place in places}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("experiment", ["Default", "new"])
def test_each_folder_gets_its_own_store_and_artifacts(name, experiment, tmp_path, monkeypatch):
    client().create_experiment("elsewhere")
    folder = enter(tmp_path / name, monkeypatch)
    assert [each.name for each in client().search_experiments()] == ["Default"]
    assert stored(record("hello", experiment)) == {"hello"}
    assert (folder / "mlflow.db").is_file()
    assert len(list(folder.glob("mlruns/*/*/artifacts/note"))) == 1


@pytest.mark.parametrize(("old", "new"), [NAMES[:2], NAMES[1:]])
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_the_store_follows_its_folder(old, new, carry, tmp_path, monkeypatch):
    old = enter(tmp_path / old, monkeypatch)
    first = record("first")
    carry(old, tmp_path / new)
    left = sorted(old.rglob("*"))
    monkeypatch.chdir(tmp_path / new)
    second, third = record("second"), record("third", "Default")
    assert sorted(old.rglob("*")) == left
    assert old.exists() == (carry is shutil.copytree)
    shutil.rmtree(old, ignore_errors=True)
    assert [stored(run) for run in (first, second, third)] == [{"first"}, {"second"}, {"third"}]


def test_a_store_made_by_mlflow_alone_follows_too(tmp_path, monkeypatch):
    """Release 0.2.0 added nothing of its own to a store."""
    old = tmp_path / "old"
    store = SqlAlchemyStore(f"sqlite:///{old}/mlflow.db", str(old / "mlruns"))
    plain = MlflowClient(store.db_uri)
    run_id = plain.create_run(store.create_experiment("e")).info.run_id
    plain.log_text(run_id, "hello", "note")
    plain.create_registered_model("parser")
    plain.create_model_version("parser", plain.get_run(run_id).info.artifact_uri)
    monkeypatch.chdir(old.rename(tmp_path / "new"))
    assert load_text(f"{client().get_run(run_id).info.artifact_uri}/note") == "hello"
    assert load_text(f"{client().get_model_version_download_uri('parser', '1')}/note") == "hello"


def test_artifacts_that_are_kept_elsewhere_stay_there(tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    old = enter(tmp_path / "old", monkeypatch)
    client().create_experiment("e", str(disk / "mlruns/1"))
    first = record("first")
    monkeypatch.chdir(old.rename(tmp_path / "new"))
    assert [stored(first), stored(record("second"))] == [{"first"}, {"second"}]
    assert len(list(disk.rglob("note"))) == 2


@pytest.mark.slow
def test_processes_that_start_together_share_a_new_store(tmp_path):
    code = "from arclab.tracking.runs import Run\nwith Run('new', 'name', {}, {}): pass"
    cold = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    processes = [subprocess.Popen([sys.executable, "-c", code], env=cold) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    experiment = client().get_experiment_by_name("new")
    assert len(client().search_runs([experiment.experiment_id])) == 3
