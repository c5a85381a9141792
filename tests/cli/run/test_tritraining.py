import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import arclab
from arclab.data import read, write
from arclab.data.raw import raw_text
from arclab.data.text import of_words
from arclab.data.treebanks import Files, Sample
from arclab.evaluation import official_scores
from arclab.training.tritraining import agreed


def labelling_with(label):
    def stream(sentences):
        return (s.with_tree(range(len(s)), map(label, s.forms)) for s in sentences)

    return SimpleNamespace(stream=stream)


def test_only_new_sentences_with_equal_trees_are_kept_and_the_text_is_streamed():
    lines = ["a b", "a B", "do n't GO", "a b", "c d e", "never read"]
    text, teachers = (
        (of_words(line.split()) for line in lines),
        map(labelling_with, (str, str.lower)),
    )
    sentences, facts = agreed(*teachers, text, [of_words(["Don't", "go", "!"])], max_words=5)
    assert [s.forms for s in sentences] == [["a", "b"], ["c", "d", "e"]]
    assert (facts["agreement_rate"], facts["kept_out_sentences"]) == (75, 1)
    assert next(text).forms == ["never", "read"]


def test_a_test_sentence_is_kept_out_however_the_text_was_cut():
    line = "The committee approved the new budget after a long debate on Monday ."
    test = line.split()
    text = map(of_words, [test[:-1], test[2:], [*test, "Next", "item"], test[:3]])
    sentences, _ = agreed(*map(labelling_with, (str, str)), text, [of_words(test)], max_words=99)
    assert [s.forms for s in sentences] == [test[:3]]


def test_a_fraction_by_document_takes_whole_documents(sample):
    marked = [
        s.with_comments(**{"newdoc id": str(i)}) if i % 10 == 0 else s
        for i, s in enumerate(sample.train)
    ]
    write(marked, "train")
    treebank = Files("train", "train", train_fraction=0.2, by_document=True).load()
    numbers = [treebank.dev.index(sentence) for sentence in treebank.train]
    assert (len(numbers), len({number // 10 for number in numbers})) == (30, 3)
    assert len(treebank.unused) == 120


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("tritraining.text=missing", "no such file"),
        ("tritraining.text=unused", "holds no sentences"),
        ("tritraining.text=words", "tags=predicted"),
        ("tritraining.first=['seed=2']", "a teacher sets decoder"),
        ("tritraining.first=['decoder=nope']", "no decoder 'nope'"),
        ("tritraining.second=['decoder=eisner2sg']", "should differ"),
    ],
)
def test_faults_are_found_before_any_training(run, capsys, override, message):
    Path("words").write_text("No tags here .\n")
    assert run("tritraining.text=words", override) == 1
    assert message in capsys.readouterr().err
    assert not Path("mlflow.db").exists()


@pytest.mark.slow
def test_each_step_is_a_run_under_the_final_one(run, recorded, sample):
    unused = Sample(train_fraction=0.7).load().unused
    Path("words").write_text("".join(f"{' '.join(s.forms)}\n" for s in unused + sample.test))
    teachers = ["tritraining.first=['decoder=eisner1']", "tritraining.second=['decoder=mst']"]
    options = ["data.train_fraction=0.7", "tags=predicted", "decoder=eisner1", "hydra.run.dir=out"]
    assert run("tritraining.text=words", *teachers, *options) == 0

    [final], steps = recorded(), recorded("step")
    assert [step.data.tags["mlflow.parentRunId"] for step in steps] == [final.info.run_id] * 3
    assert {step.info.status for step in steps} == {"FINISHED"}
    metrics, added = (
        json.loads(Path("out/metrics.json").read_text()),
        list(read("out/tritraining/agreed.conllu.gz")),
    )
    assert 0 < steps[2].data.metrics["agreement_rate"] == metrics["agreement_rate"] < 100
    assert (metrics["kept_out_sentences"], metrics["train_sentences"]) == (25, 105 + len(added))
    assert metrics["test_upos"] < 100


@pytest.mark.slow
def test_a_model_with_a_segmenter_learns_from_raw_text_and_is_scored_on_it(run, sample):
    Path("raw.txt").write_text(raw_text(Sample(train_fraction=0.7).load().unused))
    teachers = ["tritraining.first=['decoder=eisner1']", "tritraining.second=['decoder=mst']"]
    options = ["data.train_fraction=0.7", "tags=predicted", "decoder=eisner1", "hydra.run.dir=out"]
    assert run("tritraining.text=raw.txt", "tokens=predicted", *teachers, *options) == 0
    metrics = json.loads(Path("out/metrics.json").read_text())
    assert metrics["agreed_sentences"] > 0
    predicted = arclab.load("out/model").parse(raw_text(sample.test))
    assert list(map(str, predicted)) == list(map(str, read("out/test.conllu")))
    scores = official_scores(sample.test, predicted)
    for name in ("words", "sentences", "upos", "las", "mlas"):
        assert metrics[f"test_{name}"] == scores[name]
