from pathlib import Path

import pytest
import yaml

from arclab.cli import main


def by_job(records):
    return {int(record.data.tags["arclab.job"]): record for record in records}


@pytest.mark.slow
def test_a_search_outlasts_a_failed_trial_and_seeks_the_highest_score(
    run, recorded, capsys, monkeypatch
):
    monkeypatch.setattr("random.choice", max)  # Optuna's order: the failing trial comes first
    grid = ["hydra/sweeper=optuna", "hydra/sweeper/sampler=grid", "hydra.sweeper.n_trials=3"]
    space = ["data.train_fraction=0.1,2,0.9", "seed=${pruner.epochs}"]
    assert run("--multirun", *grid, *space, "hydra.sweep.dir=out") == 1
    printed = capsys.readouterr().err
    assert printed.endswith("arclab: 1 of 4 jobs failed\n")
    assert "Traceback" not in printed
    [search], jobs = recorded("sweep"), by_job(recorded())
    assert search.data.tags["arclab.search"] == "dev_las"
    defaults = jobs.pop(int(search.data.tags["arclab.defaults_job"])).data.params
    assert (defaults["data.train_fraction"], defaults["seed"]) == ("1.0", "3")
    scores = [job.data.metrics["dev_las"] for job in jobs.values() if job.data.metrics]
    results = yaml.safe_load(Path("out/optimization_results.yaml").read_text())
    assert results["best_value"] == max(scores) > min(scores)


@pytest.mark.parametrize("sampler", ["tpe", "grid"])
def test_a_search_in_which_every_trial_fails_says_so(run, capsys, sampler):
    search = [
        "hydra/sweeper=optuna",
        f"hydra/sweeper/sampler={sampler}",
        "hydra.sweeper.n_trials=2",
    ]
    assert run("--multirun", *search, "seed=-1,-2") == 1
    assert capsys.readouterr().err.endswith("arclab: 2 of 3 jobs failed\n")


@pytest.mark.slow
def test_the_ready_search_runs_beside_the_defaults(recorded):
    assert main(["run", "experiment=search", "hydra.sweeper.n_trials=2", "learner.epochs=1"]) == 0
    jobs = by_job(recorded())
    assert {job.data.params["learner.epochs"] for job in jobs.values()} == {"1"}
    steps = [jobs[number].data.params["learner.max_step"] for number in range(3)]
    assert len(set(steps)) == 3
    assert steps[2] == "1.0"
