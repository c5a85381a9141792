import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from arclab.cli import main
from arclab.learners import checkpoints

# `arclab ARGUMENTS`, which sends itself a signal after a number of epochs.
INTERRUPTED = """
import signal, sys
from itertools import count
from arclab.cli import main
from arclab.learners import checkpoints

_, number, last_epoch, *command = sys.argv

def save(*arguments, save=checkpoints.Checkpoint.save, epochs=count(1)):
    save(*arguments)
    if next(epochs) == int(last_epoch):
        signal.raise_signal(int(number))

checkpoints.MIN_SECONDS, checkpoints.Checkpoint.save = 0, save
sys.exit(main(command))
"""
LINEAR = ["run", "learner.epochs=4"]
NEURAL = [*LINEAR, "decoder=arc_standard", "learner=neural"]


def interrupted(number, epochs, command):
    """The settings that the command says to add."""
    child = [sys.executable, "-c", INTERRUPTED, str(int(number)), str(epochs), *command]
    result = subprocess.run(child, capture_output=True, text=True)
    assert result.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in result.stderr
    if number != signal.SIGKILL:
        assert result.stderr.splitlines()[-1].startswith("To go on")
    advice = [line for line in result.stderr.splitlines() if "the same command" in line]
    return shlex.split(advice[-1].partition(" with ")[2])


def assert_same_model(one, other):
    assert Path(one, "model.json").read_text() == Path(other, "model.json").read_text()
    with np.load(Path(one, "weights.npz")) as ours, np.load(Path(other, "weights.npz")) as theirs:
        np.testing.assert_equal(dict(ours), dict(theirs))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "epochs", "stage"), [(LINEAR, 5, "parser"), (NEURAL, 2, "network")]
)
def test_a_killed_run_goes_on_to_the_model_of_an_unbroken_one(command, epochs, stage, capsys):
    assert main([*command, "hydra.run.dir=unbroken"]) == 0
    added = interrupted(signal.SIGKILL, epochs, [*command, "hydra.run.dir='my run (2)'"])
    assert interrupted(signal.SIGTERM, 1, [*command, *added]) == added
    assert main([*command, *added]) == 0
    assert f"The {stage} has 3 epoch(s) from a checkpoint" in capsys.readouterr().err
    assert_same_model("unbroken/model", "my run (2)/model")
    assert not Path("my run (2)/checkpoints").exists()


@pytest.mark.slow
def test_a_killed_sweep_goes_on_inside_its_job(capsys):
    command = ["run", "--multirun", "learner.epochs=4", "seed=1,2"]
    added = interrupted(signal.SIGKILL, 11 + 5, command)  # a job has 3 + 4 + 4 epochs
    assert main([*command, *added]) == 0
    printed = capsys.readouterr().err
    assert printed.count("Skipped") == 1
    assert "The parser has 2 epoch(s) from a checkpoint" in printed
    [folder] = Path().glob("multirun/*/*")
    assert (folder / "0/model").is_dir()
    assert not (folder / "checkpoints").exists()
    assert main([*LINEAR, "seed=2", "hydra.run.dir=unbroken"]) == 0
    assert_same_model("unbroken/model", folder / "1/model")


def test_a_damaged_checkpoint_and_a_folder_that_is_none_are_named(run, capsys):
    assert run("checkpoints=kept") == 0
    [path] = Path("kept").glob("parser-*.checkpoint")
    path.write_bytes(path.read_bytes()[:-100])
    assert run("checkpoints=kept") == 1
    assert f"{path}: the checkpoint is damaged" in capsys.readouterr().err
    assert run(f"checkpoints={path}") == 1
    assert "cannot keep checkpoints there" in capsys.readouterr().err


def test_only_checkpoints_and_their_drafts_are_removed():
    Path("kept/.arclab-draft").mkdir(parents=True)
    for name in ("a.checkpoint", "a.checkpoint.lock", ".arclab-draft/a.checkpoint", "mine"):
        Path("kept", name).touch()
    checkpoints.remove(Path("kept"))
    assert [path.name for path in Path("kept").iterdir()] == ["mine"]


def test_a_run_starts_from_a_model_and_never_replaces_it(run, recorded, capsys):
    assert run("hydra.run.dir=first") == 0
    before = Path("first/model/weights.npz").read_bytes()
    assert run("start_from=first/model", "hydra.run.dir=first") == 1
    assert "would overwrite its input first/model" in capsys.readouterr().err
    assert run("start_from=first") == 1
    assert "first is not a model" in capsys.readouterr().err
    assert run("start_from=first/model", "hydra.run.dir=second") == 0
    assert Path("first/model/weights.npz").read_bytes() == before
    first, second = (record.data for record in recorded())
    assert second.metrics["parser/train_loss"] < first.metrics["parser/train_loss"]
    assert "arclab.start_from_hash" in second.tags
