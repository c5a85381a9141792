import json
import logging
import re
import shutil
from dataclasses import replace
from pathlib import Path

import conllu
import numpy as np
import pytest

import arclab
from arclab.cli import main
from arclab.data import Sentence, read, write
from arclab.data.trees import check_tree
from arclab.errors import ArclabError
from arclab.pipeline import parser as parsing

STORED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def parser():
    return arclab.load(STORED / "eisner3")


def blanked(sentences, column):
    return [replace(s, words=[w._replace(**{column: "_"}) for w in s.words]) for s in sentences]


def long_sentence(sample, length):
    words = [word for sentence in sample.train for word in sentence.words][:length]
    return Sentence([word._replace(id=str(i)) for i, word in enumerate(words, 1)], [])


@pytest.mark.parametrize("name", ["eisner3", "joint", "weiss", "zhang_nivre", "biaffine"])
def test_stored_models_still_give_their_trees(sample, name):
    """The first two were saved in format 1, the others in 2. They are never regenerated."""
    expected = json.loads((STORED / name / "trees.json").read_text())
    arclab.load(STORED / name).save("again")
    for model in (STORED / name, "again"):
        assert [[s.heads, s.labels] for s in arclab.load(model).parse(sample.test)] == expected


def test_only_heads_and_labels_change_and_those_in_the_input_are_ignored(parser, sample):
    parsed = parser.parse(sample.dev)
    assert [
        p.with_tree(s.heads, s.labels) for p, s in zip(parsed, sample.dev, strict=True)
    ] == sample.dev
    text = "".join(map(str, blanked(blanked(sample.dev, "head"), "deprel")))
    assert list(map(str, parser.parse(text))) == list(map(str, parsed))
    assert list(map(str, parser.parse(conllu.parse(text)))) == list(map(str, parsed))
    assert parser.parse(Path(sample.dev[0].source)) == parsed
    assert parser.parse("") == []
    with pytest.raises(ArclabError, match="give CoNLL-U text"):
        parser.parse(["Just", "words"])
    with pytest.raises(ArclabError, match="for the file, give Path"):
        parser.parse("dev.conllu")
    with pytest.raises(ArclabError, match=r"no .*UPOS.*tags=predicted"):
        parser.parse([["Just", "words"]])


def test_neighbours_and_chunks_do_not_change_a_parse(parser, sample, monkeypatch):
    expected = parser.parse(sample.dev)
    monkeypatch.setattr(parsing, "CHUNK_WORDS", 100)
    mixed = parser.parse([*sample.dev[:5], long_sentence(sample, 55), *sample.dev[5:]])
    check_tree(mixed.pop(5))
    assert mixed == expected


@pytest.mark.slow
def test_a_very_long_sentence_goes_to_a_cheaper_decoder(parser, sample, caplog):
    with caplog.at_level(logging.INFO, "arclab"):
        parsed = parser.parse(
            [long_sentence(sample, 200), long_sentence(sample, 503)], confidence=True
        )
    for sentence in parsed:
        check_tree(sentence)
    assert "eisner2 takes over from eisner3 for 1 sentence(s) of 503 words" in caplog.text


def test_k_best_lists_are_distinct_trees_in_order(parser, sample):
    sentences = [*sample.dev, long_sentence(sample, 1)]
    lists = parser.k_best(sentences, 4)
    assert [trees[0].words for trees in lists] == [s.words for s in parser.parse(sentences)]
    assert (len(lists[0]), len(lists[-1])) == (4, 1)
    for trees in lists:
        scores = [float(tree.comment("score")) for tree in trees]
        assert scores == sorted(scores, reverse=True)
        assert [int(tree.comment("rank")) for tree in trees] == list(range(1, len(trees) + 1))
        assert len({tuple(tree.heads) for tree in trees}) == len(trees)


def test_confidence_is_calibrated_and_lower_for_wrong_arcs(parser, sample):
    parsed = parser.parse(sample.dev, confidence=True)
    by_outcome = {True: [], False: []}
    for gold, tree in zip(sample.dev, parsed, strict=True):
        for right, word in zip(gold.words, tree.words, strict=True):
            by_outcome[right.head == word.head].append(
                float(re.search(r"HeadProb=([\d.]+)", word.misc)[1])
            )
    right, wrong = by_outcome.values()
    assert sum(right) / len(right) > sum(wrong) / len(wrong)
    assert sum(right + wrong) == pytest.approx(len(right), rel=0.02)


def test_the_command_gives_k_best_trees_with_confidence(parser, sample):
    write(sample.dev, "in.conllu")
    main(
        [
            "parse",
            str(STORED / "eisner3"),
            "in.conllu",
            "-o",
            "out",
            "--k-best",
            "4",
            "--confidence",
        ]
    )
    expected = [tree for trees in parser.k_best(sample.dev, 4, confidence=True) for tree in trees]
    assert list(map(str, read("out"))) == list(map(str, expected))


def test_a_lacking_column_is_never_silent(parser, sample, caplog):
    with pytest.raises(ArclabError, match=r"no LEMMA.*scorer.columns=\[form,upos,xpos,feats\]"):
        parser.parse(blanked(sample.train, "lemma"))
    with pytest.raises(
        ArclabError, match=f"line {sample.dev[1].first_line + 2}: this sentence has no UPOS"
    ):
        parser.parse([sample.dev[0], *blanked(sample.dev[1:], "upos")])
    assert len(parser.parse(blanked(sample.dev[:2], "lemma"))) == 2
    assert "this short input has no LEMMA" in caplog.text


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.npz", lambda content: content[:-500], "damaged"),
        ("weights.npz", lambda content: content[:2000] + b"flip" + content[2004:], "damaged"),
        ("model.json", lambda content: content[:100], "damaged"),
        ("model.json", lambda content: content.replace(b'"bits": 14', b'"bits": 15'), "damaged"),
        ("model.json", lambda content: content.replace(b'"format": 3', b'"format": 4'), "upgrade"),
        ("model.json", lambda content: content.replace(b'"pruner"', b'"lowering"'), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(parser, name, damage, message):
    parser.save("model")
    path = Path("model", name)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ArclabError, match=message):
        arclab.load("model")


def test_the_files_of_two_models_make_no_model(parser):
    parser.save("model")
    other = parser.search.having(2 * parser.search.weights)
    replace(parser, stages=(parser.stages[0], other, parser.stages[2])).save("other")
    shutil.copy("other/weights.npz", "model")
    with pytest.raises(ArclabError, match=r"damaged: model.json and weights.npz were not saved"):
        arclab.load("model")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model, arrays: arrays["parser.values"].put(0, np.nan), "damaged: .* NaN"),
        (lambda model, arrays: model["stages"].pop("labeller"), "damaged: .* a labeller"),
        (lambda model, arrays: model["stages"].pop("pruner"), "damaged: .* a pruner"),
        (lambda model, arrays: arrays.pop("parser.used"), "damaged: it lacks 'parser.used'"),
        (lambda model, _: model["stages"]["parser"]["decoder"].update(name="os.exit"), "decoder"),
    ],
)
def test_a_damaged_model_of_an_earlier_format_is_refused(damage, message):
    model = json.loads((STORED / "eisner3/model.json").read_text())
    arrays = dict(np.load(STORED / "eisner3/weights.npz"))
    damage(model, arrays)
    Path("model.json").write_text(json.dumps(model))
    np.savez("weights.npz", **arrays)
    with pytest.raises(ArclabError, match=message):
        arclab.load(".")


def test_a_column_that_is_lost_later_on_is_refused_too(parser, sample):
    lost = blanked(blanked(sample.train, "lemma"), "feats")
    line = lost[0].first_line + len(lost[0].other_lines)
    with pytest.raises(ArclabError, match=f"line {line}: from here on .* no LEMMA or FEATS"):
        parser.parse([*sample.train, *lost])
    with pytest.raises(ArclabError, match="no LEMMA or FEATS"):
        parser.parse(
            [s for _ in "ab" for pair in zip(sample.train, lost, strict=True) for s in pair]
        )
    few = [lost[i] if i % 20 == 0 else s for i, s in enumerate(sample.train)]
    assert len(parser.parse(few * 20)) == 20 * len(few)
    with pytest.raises(ArclabError, match="no FORM"):
        parser.parse(blanked(sample.train, "form"))


def test_parsing_again_leaves_no_note_on_the_old_tree(parser, sample):
    noted = [trees[-1] for trees in parser.k_best(sample.dev, 4, confidence=True)]
    assert list(map(str, parser.parse(noted))) == list(map(str, parser.parse(sample.dev)))


@pytest.mark.slow
def test_samples_follow_the_marginals_and_minimum_risk_maximises_them(sample):
    parser, sentence = arclab.load(STORED / "joint"), long_sentence(sample, 4)
    [every] = parser.k_best([sentence], 64)  # all the trees that four words can have
    odds = np.exp([float(tree.comment("score")) for tree in every])
    exact = dict(zip((tuple(tree.heads) for tree in every), odds / odds.sum(), strict=True))
    lists = parser.sample([sentence] * 20, 100)
    assert [tree.comment("sample") for tree in lists[0]] == list(map(str, range(1, 101)))
    assert (
        lists == parser.sample([sentence] * 20, 100) != parser.sample([sentence] * 20, 100, seed=2)
    )
    drawn = [tuple(tree.heads) for trees in lists for tree in trees]
    assert max(abs(drawn.count(heads) / len(drawn) - p) for heads, p in exact.items()) < 0.04

    def expected_right(heads):
        return sum(p * np.equal(heads, other).sum() for other, p in exact.items())

    [safest] = parser.parse([sentence], minimum_risk=True)
    assert tuple(safest.heads) == max(exact, key=expected_right)


def test_saving_replaces_a_model_but_nothing_else(parser, sample):
    arclab.load(STORED / "joint").save("model")
    parser.save("model")
    assert arclab.load("model").parse(sample.dev) == parser.parse(sample.dev)
    Path("model/notes.txt").write_text("mine")
    with pytest.raises(ArclabError, match="holds other files"):
        parser.save("model")
    assert Path("model/notes.txt").read_text() == "mine"
