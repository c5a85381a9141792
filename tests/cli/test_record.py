import json
import os
import shlex
from pathlib import Path

import pytest

from arclab.cli import main
from arclab.errors import ArclabError
from arclab.tracking import client
from arclab.tracking.runs import Run


def finish(run, folder="my run"):
    Path(folder, "model").mkdir(parents=True)
    for name in ("dev.conllu", "model/weights"):
        Path(folder, name).write_text("content")
    run.log({"loss": 2}, 1)
    run.log({"loss": 1}, 2)
    run.attach(Path(folder), ["model", "dev.conllu"])


def assert_complete(record):
    run_id = record.info.run_id
    assert (record.info.status, record.data.params) == ("FINISHED", {"seed": "1"})
    assert "arclab.error" not in record.data.tags
    assert sorted(point.value for point in client().get_metric_history(run_id, "loss")) == [1, 2]
    assert "dev.conllu" in [file.path for file in client().list_artifacts(run_id)]
    [model] = client().search_logged_models([record.info.experiment_id])
    assert Path(model.artifact_location, "weights").read_text() == "content"


def test_a_run_whose_upload_failed_is_completed_by_the_command_it_names(recorded, monkeypatch):
    run = Run("e", "name", {"seed": "1"}, {"arclab.kind": "run"})
    with monkeypatch.context() as outage:
        outage.setattr(run.store, "log_artifact", lambda *_: 1 / 0)
        with pytest.raises(ArclabError, match="record of this run is incomplete") as error, run:
            finish(run)
    assert recorded()[0].info.status == "FAILED"
    assert main(shlex.split(str(error.value).partition("with: arclab")[2])) == 0
    [record] = recorded()
    assert record.info.run_id == run.id
    assert_complete(record)


def test_the_runs_in_a_folder_go_to_another_store_once(recorded, capsys):
    sweep = Run("e", "sweep", {}, {})
    tags = {"arclab.kind": "run", "mlflow.parentRunId": sweep.id}
    with Run("e", "name", {"seed": "1"}, tags) as run:
        finish(run, "sweep/0")
    os.environ["MLFLOW_TRACKING_URI"] = "sqlite:///other/mlflow.db"
    assert [main(["record", "sweep"]) for _ in range(2)] == [0, 0]
    [record] = recorded()
    assert_complete(record)
    assert "mlflow.parentRunId" not in record.data.tags
    assert capsys.readouterr().out.endswith(f"already recorded as run {record.info.run_id}\n")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "mlflow.json").unlink(), "my run holds no finished run"),
        (lambda folder: (folder / "mlflow.json").write_text("{"), "mlflow.json is damaged"),
        (lambda folder: (folder / "dev.conllu").unlink(), "my run lacks dev.conllu"),
    ],
)
def test_a_damaged_folder_is_refused(damage, message, capsys):
    with Run("e", "name", {}, {}) as run:
        finish(run)
    damage(Path("my run"))
    assert main(["record", "my run"]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_server_that_goes_away_costs_no_results(run, recorded, server, monkeypatch, capsys):
    def log_without_server(*arguments, log=Run.log):
        server.stop()
        log(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "log", log_without_server)
        assert run("hydra.run.dir=out") == 1
    printed = "".join(capsys.readouterr())
    assert "Record them later with: arclab record" in printed
    assert "s3cret" not in printed
    assert not any(b"s3cret" in path.read_bytes() for path in Path("out").rglob("?*.*"))

    server.start()
    assert main(["record", "out"]) == 0
    [record] = recorded()
    assert record.info.status == "FINISHED"
    assert json.loads(Path("out/metrics.json").read_text()).items() < record.data.metrics.items()
    model = client().download_artifacts(record.info.run_id, "model", ".")
    assert main(["parse", model, "out/gold/dev.conllu.gz"]) == 0
    assert main(["compare", record.info.run_id]) == 0

    os.environ["MLFLOW_TRACKING_URI"] = f"http://localhost:{server.port}"  # not among its names
    assert run() == 1
    assert f"--allowed-hosts localhost:{server.port}" in capsys.readouterr().err
