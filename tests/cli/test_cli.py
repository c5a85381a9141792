import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from arclab.cli import main
from arclab.data.treebanks import Sample

CHECKOUT = Path(__file__).parents[2]
GOLD = str(Sample().files()["dev"][0])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["--help"], "compare"), (["run", "--help"], "margin_perceptron, mira")],
)
def test_help_loads_no_heavy_library(arguments, expected):
    command = [sys.executable, "-X", "importtime", "-m", "arclab", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert expected in result.stdout
    assert "argparse" in imported
    assert not imported & {"jax", "mlflow", "matplotlib", "numpy"}


def test_an_error_is_one_line(capsys):
    assert main(["parse", "nowhere", GOLD]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("arclab: nowhere")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "arclab", "evaluate", GOLD, GOLD]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.slow
def test_the_wheel_holds_only_arclab_and_runs_elsewhere(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    assert [name for name in os.listdir("site") if not name.endswith(".dist-info")] == ["arclab"]
    assert {path.name for path in Path("site/arclab/conf/experiment").glob("*.yaml")} == {
        path.name for path in (CHECKOUT / "experiments").glob("*.yaml")
    }
    job = ["decoder=eisner2", "learner=mira", "learner.epochs=1", "hydra.run.dir=out"]
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-m", "arclab", "run", *job], env=installed, check=True)
    assert str(tmp_path / "site/arclab/conf") in Path("out/.hydra/hydra.yaml").read_text()
    assert Path("out/metrics.json").is_file()
