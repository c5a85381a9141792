import logging
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from arclab.data import read
from arclab.data.trees import check_tree, nonprojective_arcs
from arclab.decoders import Cky, Cube, Dual3, Eisner1, Eisner2, Eisner2g, Eisner3, Mh4, Mst, Mst2
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.learners import Crf, Mira, Perceptron
from arclab.scorers import Linear
from arclab.training import Pruning, train

slow = pytest.mark.slow


def fit(sample, decoder=None, learner=None, scorer=None, **options):
    components = {"decoder": decoder or Eisner1(), "learner": learner or Mira()}
    return train(sample.train, sample.dev, scorer=scorer or Linear(), **components, **options)


@pytest.mark.parametrize(
    "components",
    [
        {"decoder": Eisner2()},
        {"decoder": Mst(), "learner": Perceptron()},
        pytest.param({"learner": Crf()}, marks=slow),
        pytest.param({"learner": Mira(k=5, loss="no_punctuation")}, marks=slow),
        pytest.param({"scorer": Linear(joint_labels=True)}, marks=slow),
        pytest.param({"decoder": Eisner3()}, marks=slow),
        pytest.param({"decoder": Cube()}, marks=slow),
        pytest.param({"decoder": Cky()}, marks=slow),
        pytest.param({"decoder": Mh4()}, marks=slow),
        pytest.param({"decoder": Mst2()}, marks=slow),
        pytest.param({"decoder": Eisner2g(), "learner": Crf()}, marks=slow),
        pytest.param({"decoder": Mst(), "learner": Crf(), "pruner": Pruning(True)}, marks=slow),
        pytest.param(
            {"decoder": Eisner2(), "learner": Mira(k=3), "pruner": Pruning(False)}, marks=slow
        ),
        pytest.param(
            {"decoder": Mst(), "learner": Mira(k=3), "scorer": Linear(joint_labels=True)},
            marks=slow,
        ),
    ],
    ids=lambda components: "-".join(type(c).__name__ for c in components.values()),
)
def test_components_learn_and_survive_saving(sample, components):
    parser, _ = fit(sample, **components)
    parsed = parser.parse(sample.test)
    for sentence in parsed:
        check_tree(sentence)
        assert [head == 0 for head in sentence.heads] == [
            label == "root" for label in sentence.labels
        ]
    assert score(sample.test, parsed).las > 70
    parser.save("model")
    assert parser.load("model").parse(sample.test) == parsed


@slow
def test_a_dual_decoder_reports_its_certificates(sample):
    parser, facts = fit(sample, Dual3(iterations=5), Perceptron(epochs=3))
    parser.save("model")
    plain, marked = (
        parser.parse(sample.dev),
        parser.load("model").parse(sample.dev, certificate=True),
    )
    answers = [sentence.comment("certified") for sentence in marked]
    assert set(answers) == {"yes", "no"}
    assert facts["dev_certified"] == pytest.approx(100 * answers.count("yes") / len(answers))
    assert 1 < facts["dev_iterations"] < 5
    assert [s.other_lines for s in plain] == [s.other_lines for s in sample.dev]
    assert [s.words for s in plain] == [s.words for s in marked]
    assert score(sample.dev, plain).las > 70


@slow
def test_lifting_lets_a_projective_decoder_learn_crossing_arcs(sample):
    crossing = [s for s in sample.train if any(nonprojective_arcs(s.heads))]
    components = {"decoder": Eisner1(), "scorer": Linear(), "learner": Mira()}
    parser, facts = train(sample.train, crossing, pseudo_projective=True, **components)
    parser.save("model")
    assert (facts["unreachable_trees"], len(crossing) > 0) == (0, True)
    parsed = parser.load("model").parse(crossing)
    assert [(s.heads, s.labels) for s in parsed] == [(s.heads, s.labels) for s in crossing]
    with pytest.raises(ArclabError, match="eisner1 gives no certificates"):
        parser.parse(crossing, certificate=True)


def test_the_seed_decides_the_model(sample):
    first, again, other = (fit(sample, learner=Mira(epochs=2), seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first.search.weights, again.search.weights)
    assert np.array_equal(first.stages[-1].weights, again.stages[-1].weights)
    assert not np.array_equal(first.search.weights, other.search.weights)


@pytest.mark.parametrize("punctuation", [True, False])
def test_the_best_epoch_on_dev_is_kept(sample, punctuation):
    logged = []
    options = {"punctuation": punctuation, "log": lambda metrics, _: logged.append(metrics)}
    parser, _ = fit(sample, learner=Mira(average=False), **options)
    scores = score(sample.dev, parser.parse(sample.dev), punctuation)
    assert scores.uas == pytest.approx(max(m.get("parser/dev_uas", 0) for m in logged))
    assert scores.las == pytest.approx(max(m.get("labeller/dev_las", 0) for m in logged))


def test_crossing_trees_are_counted_and_trained_on(sample, caplog):
    with caplog.at_level(logging.INFO, "arclab"):
        _, facts = fit(sample, learner=Mira(epochs=1))
    assert (facts["train_sentences"], facts["unreachable_trees"]) == (150, 10)
    assert "cannot build 10 of the 150" in caplog.text


def test_a_treebank_without_its_words_is_refused_if_the_model_would_use_them(sample):
    hidden = [s.without_columns("form", "lemma") for s in sample.train]
    with pytest.raises(ArclabError, match=r"train.conllu: its words are missing \(FORM is _\)"):
        fit(replace(sample, train=hidden))


@slow
def test_several_roots_need_the_option(sample):
    def detached(sentence):
        heads = [0 if word.upos == "PUNCT" else int(word.head) for word in sentence.words]
        return sentence.with_tree(heads, sentence.labels)

    forest = SimpleNamespace(
        train=list(map(detached, sample.train)), dev=list(map(detached, sample.dev))
    )
    with pytest.raises(ArclabError, match=r"roots; decoder\.single_root=false"):
        fit(forest)
    parser, _ = fit(forest, Mst(single_root=False), Mira(epochs=2))
    assert parser.parse(forest.dev)[0].heads.count(0) == forest.dev[0].heads.count(0) > 1


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ({"decoder": Cky(), "learner": Crf()}, "no marginals.*choose from eisner1"),
        ({"decoder": Cube(), "learner": Mira(k=2)}, "no k-best trees"),
        ({"decoder": Eisner2(), "scorer": Linear(joint_labels=True)}, "first-order"),
    ],
)
def test_combinations_that_cannot_work_are_refused(sample, components, message):
    with pytest.raises(ArclabError, match=message):
        fit(sample, **components)


@slow
def test_accuracy_pruning_and_calibration_on_a_real_treebank(treebanks):
    folder = treebanks / "UD_French-Sequoia"
    training, dev, test = (
        list(read(folder / f"fr_sequoia-ud-{s}.conllu")) for s in ("train", "dev", "test")
    )
    parser, facts = train(training, dev, decoder=Eisner2(), scorer=Linear(), learner=Mira())
    scores = score(dev, parser.parse(dev))
    assert scores.uas > 90.2
    assert scores.las > 88.5
    assert facts["pruner_recall"] > 99.3

    words = [word for sentence in parser.parse(test, confidence=True) for word in sentence.words]
    confidence = np.array([float(re.search(r"HeadProb=([\d.]+)", word.misc)[1]) for word in words])
    right = np.array([int(word.head) for word in words]) == [h for s in test for h in s.heads]
    for band in (confidence < 0.6, (confidence >= 0.6) & (confidence < 0.9), confidence >= 0.9):
        assert confidence[band].mean() == pytest.approx(right[band].mean(), abs=0.06)
