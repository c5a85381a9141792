import json
import math
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from arclab.cli import main
from arclab.cli.run import job, sweep
from arclab.cli.run.launch import CONF
from arclab.tracking import client


def statuses(records):
    return {int(record.data.tags["arclab.job"]): record.info.status for record in records}


def artifacts(record):
    return {artifact.path for artifact in client().list_artifacts(record.info.run_id)}


def test_a_failing_job_loses_neither_the_others_nor_the_report(run, recorded, capsys, monkeypatch):
    objectives = []

    def spy(config, run_job=sweep.run_job):
        objectives.append(run_job(config))
        return objectives[-1]

    monkeypatch.setattr(sweep, "run_job", spy)
    options = ["report.baseline=['data.train_fraction=1']", "sweep.objective=dev_uas"]
    assert run("--multirun", "data.train_fraction=0.5,2,1", *options) == 1
    printed = capsys.readouterr()
    [parent], children = recorded("sweep"), recorded()
    assert statuses(children) == {0: "FINISHED", 1: "FAILED", 2: "FINISHED"}
    assert {child.data.tags["mlflow.parentRunId"] for child in children} == {parent.info.run_id}
    assert children[1].data.tags["arclab.error"] in " ".join(printed.out.split())
    assert printed.err.endswith("arclab: 1 of 3 jobs failed\n")
    assert "Traceback" not in printed.err
    assert parent.info.status == "FAILED"
    assert json.loads(parent.data.tags["arclab.baseline"]) == ["data.train_fraction=1"]
    assert "report.html" in artifacts(parent)
    assert f"{children[0].data.metrics['dev_las']:.2f} |" in parent.data.tags["mlflow.note.content"]
    uses = sorted(each.tags[0].value for each in parent.inputs.dataset_inputs)
    assert uses == ["dev", "test", "train", "train"]
    assert objectives[0] == children[0].data.metrics["dev_uas"]
    assert math.isnan(objectives[1])


@pytest.mark.slow
def test_an_interrupted_sweep_goes_on_where_it_stopped(run, recorded, monkeypatch):
    def train_until_seed_2(*args, train=job.train, **kwargs):
        if kwargs["seed"] == 2:
            signal.raise_signal(signal.SIGTERM)
        return train(*args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(job, "train", train_until_seed_2)
        assert run("--multirun", "seed=1,2,3") == 128 + signal.SIGTERM
    first = recorded()
    assert statuses(first) == {0: "FINISHED", 1: "KILLED"}

    assert run("--multirun", "seed=2,1", "sweep.skip_finished=true") == 0
    interrupted, resumed = recorded("sweep")
    assert (interrupted.info.status, resumed.info.status) == ("KILLED", "FINISHED")
    assert resumed.data.tags["arclab.reused.1"] == first[0].info.run_id
    assert statuses(recorded()[2:]) == {0: "FINISHED"}


@pytest.mark.slow
def test_a_deleted_run_is_never_reused(run, recorded):
    assert run("--multirun") == 0
    client().delete_run(recorded()[0].info.run_id)
    assert run("--multirun", "sweep.skip_finished=true") == 0
    assert statuses(recorded()) == {0: "FINISHED"}
    assert "arclab.reused.0" not in recorded("sweep")[1].data.tags


def test_a_swept_value_may_name_another_setting(run, recorded, capsys):
    values = ["seed='${pruner.epochs}','${nothing}'", "pruner.heads=1${hydra:job.num}"]
    assert run("--multirun", *values) == 1
    assert "Traceback" not in capsys.readouterr().err
    assert statuses(recorded()) == {0: "FINISHED", 1: "FAILED"}
    assert {"seed": "3", "pruner.heads": "10"}.items() < recorded()[0].data.params.items()


def test_a_job_that_mlflow_never_hears_of_counts_as_failed(run, capsys):
    for name in "ab":
        client().delete_experiment(client().create_experiment(name))
    assert run("--multirun", "tracking.experiment=a,b") == 1
    assert capsys.readouterr().err.endswith("arclab: 2 of 2 jobs failed\n")
    assert not list(Path().rglob(".failed*"))


@pytest.mark.slow
def test_an_experiment_is_one_file_of_overrides(run, recorded):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/my_own.yaml").write_text(
        "# @package _global_\n"
        "seed: 5\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {learner.average: 'false,true'}}}\n"
    )
    assert run("--config-dir", "mine", "experiment=my_own") == 0
    settings = [(r.data.params["learner.average"], r.data.params["seed"]) for r in recorded()]
    assert settings == [("false", "5"), ("true", "5")]
    assert recorded("sweep")[0].info.run_name.startswith("my_own")


@pytest.mark.parametrize("name", sorted(path.stem for path in CONF.glob("experiment/*.yaml")))
def test_each_named_experiment_is_a_sweep(name, capsys):
    assert main(["run", f"experiment={name}", "--cfg", "hydra", "--package", "hydra.sweeper"]) == 0
    assert "params: null" not in capsys.readouterr().out


# A Hydra callback, under which seed 1 is killed and seed 2 is preempted as Slurm does it.
MISHAPS = """
import os, signal, time
from pathlib import Path
from hydra.experimental.callback import Callback
from arclab.tracking.runs import Run

class Mishaps(Callback):
    def on_job_start(self, config, **_):
        Path(f"preallocate-{config.seed}").write_text(os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])

        def log(*arguments, log=Run.log):
            if config.seed == 1:
                signal.raise_signal(signal.SIGKILL)
            if config.seed == 2 and not Path("preempted").exists():
                Path("preempted").touch()
                signal.raise_signal(signal.SIGTERM)
                signal.raise_signal(signal.SIGUSR2)
            while config.seed == 2 and "A job has died" not in Path("errors").read_text():
                time.sleep(0.2)
            log(*arguments)

        Run.log = log
"""


def launch(launcher, *arguments):
    """In a process of its own: a launcher must not fork one in which JAX has started."""
    Path("mishaps.py").write_text(MISHAPS)
    command = [sys.executable, "-m", "arclab", "run", "--multirun", f"hydra/launcher={launcher}"]
    command += ["+hydra.callbacks.mishaps._target_=mishaps.Mishaps", "learner.epochs=1"]
    with Path("errors").open("w") as errors:
        assert subprocess.run([*command, *arguments], stdout=errors, stderr=errors).returncode == 1
    assert {path.read_text() for path in Path().glob("preallocate-*")} == {"false"}
    printed = Path("errors").read_text()
    assert "Traceback" not in printed
    return printed


@pytest.mark.slow
def test_joblib_on_a_new_store(recorded):
    printed = launch("joblib", "hydra.launcher.n_jobs=2", "seed=3,-1,4")
    assert "arclab: 1 of 3 jobs failed" in printed
    assert statuses(recorded()) == {0: "FINISHED", 1: "FAILED", 2: "FINISHED"}
    assert "report.html" in artifacts(recorded("sweep")[0])


@pytest.mark.slow
def test_a_killed_worker_of_joblib_gets_one_message(recorded):
    printed = launch("joblib", "hydra.launcher.n_jobs=2", "seed=1")
    assert "arclab: 1 of 1 jobs failed; a job's process died" in printed
    assert statuses(recorded()) == {0: "FAILED"}


@pytest.mark.slow
@pytest.mark.usefixtures("server")
def test_submitit_waits_for_a_requeued_job_after_another_is_killed(recorded):
    printed = launch("submitit_local", "seed=1,2")
    assert "arclab: 1 of 2 jobs failed" in printed
    attempts = sorted((run.data.params["seed"], run.info.status) for run in recorded())
    assert attempts == [("1", "FAILED"), ("2", "FINISHED"), ("2", "KILLED")]
    assert "report.html" in artifacts(recorded("sweep")[0])
    assert "KILLED" not in printed
    assert "s3cret" not in repr(recorded())
    assert not any(b"s3cret" in path.read_bytes() for path in Path().rglob("*") if path.is_file())
