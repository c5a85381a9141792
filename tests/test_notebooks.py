from pathlib import Path

import nbformat
import pytest
from nbclient import execute

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@each_notebook
def test_a_notebook_is_stored_without_outputs(path):
    assert outputs(nbformat.read(path, as_version=4)) == []


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_draws(path):
    notebook = execute(nbformat.read(path, as_version=4), timeout=600)
    assert any("image/svg+xml" in output.get("data", {}) for output in outputs(notebook))
