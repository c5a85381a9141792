import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from arclab.data import read_text, write
from arclab.evaluation import score

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "experiments/README.md"]

ELSEWHERE = (
    "extending.md",
    "treebanking.md",
    "performance.md",
)  # tests and benchmarks of their own
MANUAL = [page for page in PAGES[:-1] if page.name not in ELSEWHERE]
# These need a person, a cluster or the network.
NOT_QUICK = re.compile(r"^(make|pip|mlflow|export) |slurm|_ID\b|xlmr|=accurate")


@pytest.mark.parametrize("page", ["python.md", "decoders.md"])
def test_the_python_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    assert any("assert " in example for example in examples)
    exec("\n".join(examples), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def shell(command):
    """Run a line of the manual. It trains for one epoch, and a UD treebank is the sample."""
    command = command.replace("python -m src.run", "arclab run").replace(
        " data=ud", " data=ud data.root=."
    )
    command = re.sub(r"(arclab run (--\S+ )*)(?=\S+=)", r"\1learner.epochs=1 ", command)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(command, shell=True, env=os.environ | {"PATH": path}).returncode


@pytest.mark.slow
def test_the_examples_of_the_manual_run(sample):
    for name in ("UD_French-Sequoia", "UD_English-EWT"):
        write(sample.train, f"{name}/sample-ud-train.conllu")
    for name in ("input", "gold", "predicted", "first", "second", "dev"):
        write(sample.dev, f"{name}.conllu")
    for name in ("train", "new"):
        write(sample.train, f"{name}.conllu")
    Path("news.txt").write_text("Dogs bark .\nThey bark .\n")
    assert shell("arclab run hydra.run.dir=outputs/DATE/TIME") == 0

    text = "\n".join(page.read_text("utf-8") for page in MANUAL).replace("\\\n", "")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).splitlines()
    commands = [line for line in dict.fromkeys(lines) if not NOT_QUICK.search(line)]
    assert len(commands) > 20
    assert [command for command in commands if shell(command)] == []
    for name in ("evaluation.md", "tracking.md"):
        [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(), re.S)
        subprocess.run([sys.executable, "-c", example], check=True)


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
    again = subprocess.check_output(
        [sys.executable, "-m", "arclab", "parse", "net/model", "net/dev.conllu"]
    )
    assert again == Path("net/dev.conllu").read_bytes()
    assert score(sample.dev, read_text(again.decode())).uas > 40  # chance is under 20
