"""Reading records from a real store, and `arclab compare` on top of that."""

import csv
import shutil
from pathlib import Path

import pytest

from arclab.cli import main
from arclab.data import write
from arclab.errors import ArclabError
from arclab.report.sweep import report_sweep
from arclab.tracking import client, store
from arclab.tracking.runs import Run


def log(run, **tags):
    """Put a made-up run into the store, and leave none of its files behind."""
    write(run.store["gold"], "job/gold/dev.conllu.gz")
    write(run.store["predicted"], "job/dev.conllu")
    with Run("trials", run.name, run.params, run.tags | tags) as logged:
        logged.log(run.metrics, step=1)
        logged.attach(Path("job"), ["gold", "dev.conllu"])
    shutil.rmtree("job")
    return logged.id


def log_sweep(*runs, **tags):
    tags = {f"arclab.{key}": value for key, value in tags.items()} | {"arclab.kind": "sweep"}
    with Run("trials", "a sweep", {}, tags) as parent:
        return parent.id, [log(run, **{"mlflow.parentRunId": parent.id}) for run in runs]


@pytest.fixture
def compare(capsys):
    def rows(*arguments):
        assert main(["compare", *arguments, "--format", "csv"]) == 0
        printed = capsys.readouterr()
        assert not printed.err
        return [(row["setting"], row["uas"]) for row in csv.DictReader(printed.out.splitlines())]

    return rows


def test_sweeps_experiments_and_chosen_runs(make_run, compare, monkeypatch):
    monkeypatch.setattr(store, "PAGE_SIZE", 1)
    a, b, c = ("k=a", "90"), ("k=b", "95"), ("k=c", "85")
    first, (run_a, run_b) = log_sweep(make_run("k=a", 20), make_run("k=b", 10))
    second, _ = log_sweep(make_run("k=c", 30), **{"reused.0": run_b}, baseline='["k=c"]')

    assert compare(first) == [a, b]
    assert compare(first, "--baseline", "k=b") == [b, a]
    assert compare() == compare(second) == [c, b]
    assert compare(run_b, run_a) == [b, a]
    assert compare(second, first) == [b, c, a]
    assert compare("--experiment", "trials") == [a, b, c]


def test_a_sweep_of_one_setting_is_printed_and_attached(make_run, capsys):
    parent, _ = log_sweep(make_run("seed=1", 20), make_run("seed=2", 10))
    report_sweep(parent)
    assert "92.50 ± 3.54" in capsys.readouterr().out
    attached = {artifact.path for artifact in client().list_artifacts(parent)}
    assert {"report.html", "table.md", "learning_curves.svg"} <= attached


def test_every_format_and_plot_is_saved_on_request(make_run, monkeypatch):
    Path("notes #1").mkdir()  # in an address, `#` would end the path
    monkeypatch.chdir("notes #1")
    log_sweep(make_run("k=a"), make_run("k=b"))
    assert main(["compare", "--output", "kept", "--plots", "pdf"]) == 0
    plots = ["error_reduction", "learning_curves", "accuracy_against_time", "error_analysis"]
    assert {path.name for path in Path("kept").iterdir()} == {
        "report.html",
        *(f"table.{suffix}" for suffix in ("txt", "md", "tex", "csv")),
        *(f"{name}.pdf" for name in plots),
    }


def test_a_run_whose_artifacts_are_lost_is_listed(make_run):
    parent, (run,) = log_sweep(make_run(""))
    next(Path().rglob(f"{run}/artifacts/dev.conllu")).unlink()
    with pytest.raises(ArclabError, match=r"run0: MLflow cannot read the artifact dev\.conllu"):
        report_sweep(parent)


def test_what_cannot_be_found_gets_a_clear_error(capsys):
    foreign = client().create_run("0").info.run_id
    for arguments, message in [
        ([], "MLflow has no sweep"),
        (["abc"], "MLflow cannot read run abc"),
        ([foreign], "was not made by arclab"),
        (["--experiment", "x"], "no experiment 'x'; it has: Default"),
        (["abc", "--experiment", "x"], "not both"),
    ]:
        assert main(["compare", *arguments]) == 1
        assert message in capsys.readouterr().err
