"""Whole systems, from a treebank to a saved model that reads raw text."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from udtools.validator import Validator

import arclab
from arclab.cli import main
from arclab.data import write
from arclab.data.raw import raw_text
from arclab.evaluation import official_scores

pytestmark = pytest.mark.slow
ODD = " ?!\t下雨了。 https://a.b/c?d=e\xa0👩🏽‍🔬 _ # |\r\n\r\n" + "x" * 5000 + " don’t" * 200


def check_output(parser, sample):
    trees = parser.parse(raw_text(sample.test))
    write(parser.parse(raw_text(sample.test) + ODD), "out.conllu")
    assert Validator(lang="ud", level=2, output=None).validate_files(["out.conllu"]).passed()
    assert all(word.lemma != "_" for tree in trees for word in tree.words)
    assert parser.parse("") == parser.parse(" \n") == []
    return official_scores(sample.test, trees)


def test_the_fast_system(sample):
    command = ["run", "system=fast", "tags.folds=2"]
    assert main([*command, "hydra.run.dir=run"]) == 0
    parser = arclab.load("run/model")
    scores = check_output(parser, sample)
    assert min(scores[key] for key in ("words", "upos", "xpos", "ufeats", "lemmas")) > 75
    assert scores["las"] > 55
    assert Path("run/test.conllu").read_text() == "".join(
        map(str, parser.parse(raw_text(sample.test)))
    )

    assert main([*command, "start_from=run/model", "learner.epochs=1", "hydra.run.dir=more"]) == 0
    assert check_output(arclab.load("more/model"), sample)["upos"] > 75

    command = [sys.executable, "-m", "arclab", "parse", "run/model", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text in ("It rained.", "We left."):
            os.write(process.stdin.fileno(), f"{text}\n\n".encode())
            assert f"# text = {text}\n".encode() in list(iter(process.stdout.readline, b"\n"))
    assert process.returncode == 0


def test_the_accurate_system(sample, tiny_checkpoint):
    command = ["run", "system=accurate", f"encoder.name={tiny_checkpoint}"]
    assert main([*command, "learner.epochs=12", "hydra.run.dir=run"]) == 0
    parser = arclab.load("run/model")
    assert parser.writes == ("lemma", "upos", "xpos", "feats", "head", "deprel")
    assert check_output(parser, sample)["upos"] > 40
