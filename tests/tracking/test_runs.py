import json
import math
from pathlib import Path

import pytest

from arclab.errors import ArclabError
from arclab.tracking import client
from arclab.tracking.runs import Dataset, Run
from arclab.tracking.store import whole_tags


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


def test_a_step_outlasts_a_store_that_is_away_when_it_begins(monkeypatch):
    with Run("e", "name", {}, {}) as run:
        with monkeypatch.context() as outage:
            outage.setattr(run.store, "create_run", refuse)
            step = run.step("teacher")
        with step:
            step.log({"loss": math.nan, "las": 80})
    record = client().get_run(step.id)
    assert (record.info.status, record.data.metrics["las"]) == ("FINISHED", 80)
    assert record.data.tags["mlflow.parentRunId"] == run.id


def test_an_artifact_store_that_cannot_be_written_is_found_at_the_start():
    Path("mlruns").write_text("a file, which not even root can write into")
    with pytest.raises(ArclabError, match="cannot start the run: its artifact store cannot be"):
        Run("Default", "name", {}, {})
    assert [run.info.status for run in client().search_runs(["0"])] == ["FAILED"]


def test_a_deleted_experiment_gets_a_remedy():
    number = client().create_experiment("e")
    client().delete_experiment(number)
    with pytest.raises(ArclabError, match=f"mlflow experiments restore --experiment-id {number}"):
        Run("e", "name", {}, {})
    client().restore_experiment(number)
    assert Run("e", "name", {}, {}).experiment_id == number


def test_long_tags_stay_whole_and_long_settings_stay_apart():
    tags = {"overrides": json.dumps(["é" * 9000]), "full": "x" * 8000, "empty": ""}
    params = {"a": "x" * 9000 + "a", "b": "x" * 9000 + "b"}
    with Run("e", "name", params, tags) as run:
        pass
    data = client().get_run(run.id).data
    assert tags.items() < whole_tags(data.tags).items()
    assert data.params["a"] != data.params["b"]
    about = Path(client().download_artifacts(run.id, "about.json", "."))
    assert json.loads(about.read_text())["params"] == params


def test_a_long_description_is_cut_at_a_line():
    with Run("e", "name", {}, {}) as run:
        run.describe("| a | b |\n" * 2000)
    description = client().get_run(run.id).data.tags["mlflow.note.content"]
    assert description.endswith("| a | b |\n\nThe rest is in the artifacts.")


def test_data_sets_are_logged_with_their_use():
    sets = [Dataset("train", "ewt", "a" * 64, 3, 20, "a.conllu"), Dataset("dev", "ewt", "b", 1, 5)]
    with Run("e", "name", {}, {}, sets) as run:
        pass
    inputs = client().get_run(run.id).inputs.dataset_inputs
    uses = {each.dataset.name: each.tags[0].value for each in inputs}
    assert uses == {"ewt train": "train", "ewt dev": "dev"}
    found = client().search_runs([run.experiment_id], f"dataset.digest = '{'a' * 16}'")
    assert [each.info.run_id for each in found] == [run.id]


def test_only_the_named_files_are_uploaded():
    Path("out/gold").mkdir(parents=True)
    for name in ("dev.conllu", "private.txt"):
        Path("out/gold", name).touch()
    with Run("e", "name", {}, {}) as run:
        run.attach(Path("out"), ["gold/dev.conllu"])
    assert [file.path for file in client().list_artifacts(run.id, "gold")] == ["gold/dev.conllu"]
