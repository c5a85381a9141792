import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import arclab
from arclab.data import Sentence
from arclab.data.corpus import Corpus
from arclab.data.trees import check_tree
from arclab.decoders import Eisner2, Mst
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.learners import Crf, Neural, NeuralPerceptron
from arclab.scorers import Biaffine
from arclab.training import train

STORED = Path(__file__).parents[2] / "released/biaffine"
TINY = Biaffine(
    word_width=16, tag_width=16, layers=1, units=32, arc_rank=32, label_rank=16, part_rank=16
)


@pytest.fixture(scope="module")
def parser():
    """A `TINY` network with a perceptron, under eisner2."""
    return arclab.load(STORED)


def joined(sentences, length):
    words = [word for sentence in sentences for word in sentence.words][:length]
    return Sentence([word._replace(id=str(i)) for i, word in enumerate(words, 1)], [])


def test_a_sentences_vectors_do_not_depend_on_its_neighbours(parser, sample):
    def vectors(sentences):
        return parser.stages[0](Corpus.of(sentences)).vectors

    alone = np.concatenate([vectors([sentence]) for sentence in sample.dev])
    assert (vectors([*sample.train, *sample.dev])[-len(alone) :] == alone).all()


@pytest.mark.slow
def test_k_best_confidence_and_given_heads(parser, sample):
    best, lists = parser.parse(sample.dev), parser.k_best(sample.dev, 3, confidence=True)
    assert [(trees[0].heads, trees[0].labels) for trees in lists] == [
        (tree.heads, tree.labels) for tree in best
    ]
    assert all(len({tuple(tree.heads) for tree in trees}) == len(trees) for trees in lists)
    sure = [
        float(re.search(r"HeadProb=([\d.]+)", w.misc)[1]) for trees in lists for w in trees[0].words
    ]
    assert 100 * np.mean(sure) == pytest.approx(score(sample.dev, best).uas, abs=2)
    kept = parser.parse(sample.dev, keep_heads=True)
    assert [tree.heads for tree in kept] == [gold.heads for gold in sample.dev]


@pytest.mark.slow
def test_the_shortest_and_a_long_sentence_get_trees(parser, sample):
    for tree in parser.parse([joined(sample.train, 1), joined(sample.train, 503)]):
        check_tree(tree)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("decoder", "learner", "columns", "least"),
    [
        (Mst(), Neural(epochs=40, rate=0.02), ("form",), 50),
        (Mst(), Crf(epochs=40, rate=0.02), TINY.columns, 65),
        (Eisner2(), NeuralPerceptron(epochs=40, rate=0.02), TINY.columns, 65),
    ],
)
def test_it_learns_and_survives_saving(sample, decoder, learner, columns, least):
    scorer = replace(TINY, columns=columns)
    parser, _ = train(sample.train, sample.dev, decoder=decoder, scorer=scorer, learner=learner)
    parsed = parser.parse(sample.test)
    assert score(sample.test, parsed).las > least
    assert set(parser.columns) <= set(columns)
    parser.save("model")
    assert arclab.load("model").parse(sample.test) == parsed


@pytest.mark.parametrize("setting", [{"arc_rank": 100}, {"layers": 0}, {"dropout": 1.0}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ArclabError, match=f"scorer.{next(iter(setting))}"):
        Biaffine(**setting)
