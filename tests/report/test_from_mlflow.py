"""Reading records from a real store, and `arclab compare` on top of that."""

import csv
import shutil
from pathlib import Path

import pytest

from arclab.cli import main
from arclab.data import Sentence, Word, read, write
from arclab.data.splits import digest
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
    assert report_sweep(parent).startswith("- LAS on Toy dev is 92.50 ± 3.54.\n")
    assert "92.50 ± 3.54" in capsys.readouterr().out
    attached = {artifact.path for artifact in client().list_artifacts(parent)}
    assert {"report.html", "table.md", "learning_curves.svg"} <= attached


def test_every_format_and_plot_is_saved_on_request(make_run, monkeypatch):
    Path("notes #1").mkdir()  # in an address, `#` would end the path
    monkeypatch.chdir("notes #1")
    log_sweep(make_run("k=a"), make_run("k=b"))
    assert main(["compare", "--output", "kept", "--plots", "pdf"]) == 0
    plots = ["error_reduction", "learning_curves", "accuracy_against_time", "error_analysis"]
    plots += ["relations", "confusion", "gains"]
    assert {path.name for path in Path("kept").iterdir()} == {
        "report.html",
        *(f"{name}.csv" for name in ("relations", "confusion", "gains")),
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


def test_deleted_runs_stay_out(make_run, compare, capsys):
    first, (a, b, c) = log_sweep(make_run("k=a"), make_run("k=b"), make_run("k=c"))
    second, _ = log_sweep(make_run("k=d"), **{"reused.0": a, "reused.1": b})
    client().delete_run(b)
    assert [name for name, _ in compare(first) + compare(second)] == ["k=a", "k=c", "k=a", "k=d"]
    assert main(["compare", a, b, c, "--format", "csv"]) == 0
    printed = capsys.readouterr()
    assert "k=b" not in printed.out
    assert f"Left out: k=b (run {b}): DELETED" in printed.err


@pytest.fixture
def files(make_run):
    """Gold, and three systems' files. The last writes each sentence's first two words as one."""
    for name, errors in [("a1", 20), ("a2", 10), ("b", 0)]:
        trees = make_run("", errors).store
        write(trees["predicted"], f"{name}.conllu")
    write(trees["gold"], "gold.conllu")
    words = [Word(str(n), "word" * (1 + (n == 1)), upos="X") for n in range(1, 5)]
    write([Sentence(words, []).with_tree(range(4), ["root", *["word"] * 3])] * 40, "joined.conllu")


def test_files_are_compared_without_a_store(files, compare, capsys):
    arguments = [
        "--gold",
        "gold.conllu",
        "a=a1.conllu",
        "b.conllu",
        "a=a2.conllu",
        "j=joined.conllu",
    ]
    assert compare(*arguments) == [("a", "92.5"), ("b.conllu", "100"), ("j", "44.4444")]
    assert main(["compare", *arguments, "--baseline", "j", "-o", "out"]) == 0
    text = capsys.readouterr().out
    assert "Words" in text
    assert "a removes 86.5% [" in text  # from 55.6 points of F1 to 7.5
    assert Path("out/report.html").exists()
    assert not list(Path().glob("ml*"))


def test_files_mix_with_runs_and_are_recorded(files, make_run, compare, capsys):
    gold = list(read("gold.conllu"))
    sweep, _ = log_sweep(make_run("k=1", 30, tags={"dev_hash": digest(gold)}))
    rows = [("decoder=eisner1 learner=mira k=1", "85"), ("a", "92.5")]
    arguments = ["--gold", "gold.conllu", sweep, "a=a1.conllu", "a=a2.conllu"]
    assert compare(*arguments) == rows
    assert main(["compare", *arguments, "--baseline", "a", "--record", "peers"]) == 0
    capsys.readouterr()
    Path("a1.conllu").unlink()
    assert compare() == rows[::-1]
    assert compare("--experiment", "peers") == rows[1:]
    assert main(["compare", "--gold", "a2.conllu", sweep, "b.conllu"]) == 1
    assert "a2.conllu is not the dev or test set of any of the runs" in capsys.readouterr().err


def test_bad_files_get_a_clear_error(files, capsys):
    text = Path("b.conllu").read_text()
    Path("cycle.conllu").write_text(text.replace("\t0\troot", "\t2\troot", 1))
    Path("other.conllu").write_text(text.replace("2\tword", "2\tward", 1))
    for arguments, message in [
        ("a=b.conllu", "--gold GOLD"),
        ("--gold gold.conllu", "--gold GOLD"),
        ("--gold gold.conllu a=none.conllu", "none.conllu"),
        ("--gold gold.conllu a=b.conllu a=./b.conllu", "given twice"),
        ("--gold gold.conllu a=cycle.conllu", "cycle.conllu, line 1: words 1 and 2"),
        ("--gold gold.conllu a=other.conllu", "other.conllu, line 2: the predicted text"),
    ]:
        assert main(["compare", *arguments.split()]) == 1
        assert message in capsys.readouterr().err
