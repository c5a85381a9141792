"""`arclab review` and `arclab parse --least-sure`."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from arclab.cli import main
from arclab.data import read, write

MODEL = str(Path(__file__).parents[1] / "released" / "joint")


def test_a_sheet_and_a_page_of_a_folder(sample, capsys):
    write(sample.train[:100], "bank/a.conllu")
    write([replace(s, other_lines=[]) for s in sample.train[100:]], "bank/b.conllu")
    before = {path: path.read_bytes() for path in Path("bank").iterdir()}
    assert main(["review", "bank"]) == main(["review", "bank", "-o", "out/page.html"]) == 0
    header, *rows = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert header[:3] == ["sent_id", "word", "form"]
    assert any(row[0].startswith("bank/b.conllu:") for row in rows)
    assert Path("out/page.html").read_text("utf-8").count("<svg") == 2 * min(len(rows), 200)
    assert {path: path.read_bytes() for path in Path("bank").iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("review bank.conllu -o bank.conllu", "overwrite the treebank"),
        ("review bank.conllu -o link.tsv", "overwrite the treebank"),
        ("review bank.conllu -o hard.tsv", "overwrite the treebank"),
        ("review bank.conllu -o empty.conllu", "give a .tsv file"),
        ("review bank.conllu -o folder.tsv", "give a .tsv file"),
        ("review empty.conllu", "no sentences"),
        ("review folder.tsv", "no .conllu file"),
        ("review absent.conllu", "absent.conllu"),
        ("parse model bank.conllu --least-sure 2 -o link.tsv", "overwrite all the others"),
        ("parse model bank.conllu --least-sure 2 --k-best 2", "one tree a sentence"),
    ],
)
def test_refusals(sample, capsys, arguments, message):
    write(sample.dev, "bank.conllu")
    os.symlink("bank.conllu", "link.tsv")
    os.link("bank.conllu", "hard.tsv")
    Path("empty.conllu").touch()
    Path("folder.tsv").mkdir()
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert list(map(str, read("bank.conllu"))) == list(map(str, sample.dev))


@pytest.mark.slow
def test_the_least_sure_sentences_are_parsed_as_usual(sample):
    write([*sample.dev, *sample.dev], "input.conllu")
    command = ["parse", MODEL, "input.conllu", "-o"]
    assert main([*command, "all"]) == main([*command, "some", "--least-sure", "5"]) == 0
    some = set(map(str, read("some")))
    assert len(some) == 5
    assert some <= set(map(str, read("all")))
