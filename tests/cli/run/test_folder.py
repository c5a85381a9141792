import json
from pathlib import Path

import pytest

from arclab.cli.run.folder import FolderTakenError, RunFolder
from arclab.tracking import client

OUT = Path("out")


def folder(fingerprint, results=("model", "test.conllu", "metrics.json")):
    return RunFolder(OUT, fingerprint, results, ["arclab.log"])


def write(fingerprint, *names):
    own = folder(fingerprint)
    with own.claimed([]):
        for name in names:
            own.write_text(name, fingerprint)


def contents(path):
    return {file: file.read_bytes() for file in Path(path).rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", ["test.conllu", "model/notes.txt", "arclab.log"])
def test_a_file_that_no_run_wrote_is_never_replaced(name):
    (OUT / name).parent.mkdir(parents=True)
    (OUT / name).write_text("mine")
    with pytest.raises(FolderTakenError, match="is not from this run"):
        write("a", "test.conllu")
    assert (OUT / name).read_text() == "mine"


def test_a_result_that_the_user_has_edited_is_theirs():
    write("a", "test.conllu")
    (OUT / "test.conllu").write_text("corrected")
    with pytest.raises(FolderTakenError, match="has been changed"):
        write("a")


def test_a_file_that_appears_during_training_is_kept():
    own = folder("a")
    with own.claimed([]):
        (OUT / "test.conllu").write_text("mine")
        with pytest.raises(FolderTakenError):
            own.write_text("test.conllu", "predictions")
    assert (OUT / "test.conllu").read_text() == "mine"


def test_a_finished_run_can_be_repeated_but_not_replaced():
    for _ in range(2):
        write("a", "model", "metrics.json")
    before = contents(OUT)
    with pytest.raises(FolderTakenError, match="holds a finished run"):
        write("b", "model")
    assert contents(OUT) == before


def test_an_unfinished_run_leaves_nothing_among_the_results_of_the_next():
    write("a", "model", "test.conllu")
    with folder("b", ["model"]).claimed([]):
        assert not (OUT / "test.conllu").exists()


def test_a_second_run_at_the_same_time_is_refused():
    with folder("a").claimed([]), pytest.raises(FolderTakenError, match="another run is at work"):
        write("a")


def test_an_input_is_never_cleared_away():
    write("a", "test.conllu")
    claim = folder("b", ["model"]).claimed([OUT / "test.conllu"])
    with pytest.raises(FolderTakenError, match="overwrite its input"), claim:
        pass


@pytest.mark.usefixtures("trained_once")
def test_a_run_among_the_users_files_uploads_only_its_own(run, recorded, capsys):
    Path("gold").mkdir()
    Path("gold/private.txt").write_text("mine")
    Path("config.yaml").write_text("mine")
    assert run("hydra.run.dir=.") == 1
    assert "config.yaml, which is not from this run" in capsys.readouterr().err
    assert {path.name for path in contents(".")} <= {"private.txt", "config.yaml", ".arclab.lock"}
    Path("config.yaml").unlink()
    assert run("hydra.run.dir=.") == 0
    uploaded = client().list_artifacts(recorded()[0].info.run_id, "gold")
    assert {file.path for file in uploaded} == {"gold/dev.conllu.gz", "gold/test.conllu.gz"}


@pytest.mark.slow
@pytest.mark.usefixtures("trained_once")
def test_adding_a_seed_to_a_sweep_replaces_no_job(run):
    sweep = ["--multirun", "hydra.sweep.dir=out", "sweep.skip_finished=true"]
    assert run(*sweep, "seed=2,3") == 0
    before = contents("out/0") | contents("out/1")
    assert run(*sweep, "seed=1,2,3") == 0
    assert contents("out/0") | contents("out/1") == before
    [added] = OUT.glob("0-*")
    assert "seed=1" in (added / ".hydra/overrides.yaml").read_text()
    assert json.loads((added / "metrics.json").read_text())["dev_uas"] > 0
