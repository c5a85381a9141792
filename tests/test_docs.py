import re
import subprocess
import sys
from pathlib import Path

import pytest

from arclab.data import read_text
from arclab.evaluation import score

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "experiments/README.md"]


def test_the_python_examples_run():
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S
    )
    names = {}
    exec("\n".join(examples), names)
    assert names["trees"].shape == (2, 4, 6)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
def test_components_from_another_package(sample):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    files = dict(re.findall(r'```\w+ title="(.*?)"\n(.*?)```', page, re.S))
    files["mine-1.dist-info/METADATA"] = "Name: mine\nVersion: 1\n"
    files["mine-1.dist-info/entry_points.txt"] = "[arclab.components]\nmine = mine\n"
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    for command in [*files["commands"].splitlines(), "arclab parse out/model out/dev.conllu"]:
        arguments = [sys.executable, "-m", *command.split()]
        files[command.split()[1]] = subprocess.check_output(arguments, text=True)
    assert re.search(r"short_arcs .* linear", files["list"])
    assert files["parse"] == Path("out/dev.conllu").read_text()
    parsed = read_text(files["parse"])
    assert max(abs(h - m) for s in parsed for m, h in enumerate(s.heads, 1) if h) == 3
    assert score(sample.dev, parsed).uas > 60
