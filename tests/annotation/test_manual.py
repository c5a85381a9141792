"""The commands of docs/treebanking.md, from raw text to a retrained model."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import arclab
from arclab.data import overlap, read, write
from arclab.data.raw import raw_text

PAGE = Path(__file__).parents[2] / "docs" / "treebanking.md"


def correct(path):
    """As an annotator might: change each first word's tag, and keep only the root's arc."""
    sentences = [
        s.with_columns(
            upos=["INTJ", *s.column("upos")[1:]],
            head=["0" if head == 0 else "_" for head in s.heads],
        )
        for s in read(path)
    ]
    write(sentences, path)
    return sentences


@pytest.mark.slow
def test_a_round_of_annotation(sample):
    write(sample.train, "seed.conllu")
    write(sample.dev, "dev.conllu")
    Path("text.txt").write_text(raw_text(sample.test), "utf-8")

    for command in re.findall(r"^\$ (.*)", PAGE.read_text("utf-8"), re.MULTILINE):
        if "--keep-heads" in command:
            edited = correct("batch.conllu")
        quick = ["learner.epochs=1"] * command.startswith("arclab run")
        subprocess.run([sys.executable, "-m", *shlex.split(command), *quick], check=True)

    corrected = list(read("corrected.conllu"))
    assert len(corrected) > 10
    for before, after in zip(edited, corrected, strict=True):
        assert after.column("upos") == before.column("upos")
        assert after.heads.index(0) == before.given_heads.index(0)
    assert "<svg" in Path("suspects.html").read_text("utf-8")
    assert Path("suspects.tsv").read_text("utf-8").startswith("sent_id\tword\t")
    assert overlap.among(corrected, arclab.load("round2/model").seen).all()
