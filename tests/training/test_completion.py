import logging
import random
from dataclasses import replace
from itertools import product
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy.special import logsumexp

import arclab
from arclab._support.programs import as_kernel, compiled
from arclab.data import write
from arclab.data.batches import layouts
from arclab.data.corpus import Corpus
from arclab.data.treebanks import Files
from arclab.data.trees import check_tree, find_cycle, nonprojective_arcs
from arclab.decoders import Eisner1
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.learners import Mira
from arclab.learners.trainer import Trainer
from arclab.models.graph.linear import GraphParser, TemplateParts
from arclab.models.task import Task
from arclab.scorers import Linear
from arclab.training import train
from arclab.training.completion import LatentCrf, completed

LINEAR = {"decoder": Eisner1(), "scorer": Linear(), "learner": Mira()}


def complete(sentences, model=None):
    corpus = replace(Corpus.of(sentences), cost=Mira().costs(sentences))
    task = Task(corpus, None, None, Linear().columns, earlier=model)
    return completed(Trainer(), task, sentences, Linear(), True).train


def thinned(sentences, share=0.5):
    rng = random.Random(0)
    return [
        s.with_tree(*([x if rng.random() < share else "_" for x in c] for c in (s.heads, s.labels)))
        for s in sentences
    ]


@pytest.mark.slow
def test_the_latent_loss_is_minus_the_log_probability_of_the_given_arcs(sample):
    sentence = replace(sample.train[0], words=sample.train[0].words[:4])
    scorer = Linear(bits=12)
    features = scorer.features(scorer.templates(["arc"]), scorer.present(sample.train))
    weights = np.float32(np.random.default_rng(0).normal(size=4096) / 20)
    stage = GraphParser(TemplateParts(features), Eisner1()).having(weights)
    corpus = replace(Corpus.of([sentence]), given=np.int32([-1, 4, -1, -1]))
    example = next(layouts(corpus.lengths)).batch(stage.words(corpus)).example(0)

    def run(stage, example):
        differences, loss = LatentCrf().search(stage, example)
        arc = stage.scores(example._replace(given=None)).arc
        return arc, loss[0], differences.dot(0, stage.weights)

    arc, loss, margin = jax.device_get(compiled(as_kernel)(run, stage, example))
    trees = np.array([t for t in product(range(5), repeat=4) if t.count(0) == 1])
    trees = np.array(
        [t for t in trees.tolist() if not (find_cycle(t) or any(nonprojective_arcs(t)))]
    )
    every = arc[trees, np.arange(1, 5)].sum(1)
    given = every[trees[:, 1] == 4]
    assert loss == pytest.approx(logsumexp(every) - logsumexp(given), abs=1e-3)
    means = [np.exp(scores - logsumexp(scores)) @ scores for scores in (given, every)]
    assert margin == pytest.approx(means[0] - means[1], abs=0.15)  # unlikely arcs are sampled


@pytest.mark.slow
def test_completion_keeps_what_is_given_and_its_guesses_cost_nothing(sample, caplog):
    used = [s for s in [*sample.train[:5], *thinned(sample.train[5:])] if max(s.given_heads) >= 0]
    sentences = [*thinned(sample.dev[:2], share=0), *used]
    with caplog.at_level(logging.INFO, "arclab"):
        whole = complete(sentences)
    assert "2 with no head at all are left out" in caplog.text
    assert whole.cost.tolist() == [word.head != "_" for s in used for word in s.words]
    for sentence, tree in zip(used, whole.sentences, strict=True):
        check_tree(tree)
        for given, word in zip(sentence.words, tree.words, strict=True):
            assert given.head in ("_", word.head)
            assert word.deprel != "_"
            assert (word.head == "0") == (word.deprel == "root")
            assert given.deprel in ("_", word.deprel) or "root" in (given.deprel, word.deprel)


@pytest.mark.slow
def test_partial_sentences_teach_more_than_none(sample):
    whole = sample.train[:8]
    with_them, without = (
        score(sample.test, train(sentences, sample.dev, **LINEAR)[0].parse(sample.test)).las
        for sentences in ([*whole, *thinned(sample.train[8:])], whole)
    )
    assert with_them > without + 5


def test_a_model_that_goes_on_completes_the_trees_itself(sample):
    model = arclab.load(Path(__file__).parents[1] / "released/joint")
    unlabelled = [s.with_tree(s.heads, "_" * len(s)) for s in sample.dev]
    whole = complete(unlabelled, model)
    assert whole.sentences == model.parse(unlabelled, keep_heads=True)
    assert whole.cost.all()


def test_a_treebank_with_no_labels_is_not_partial(sample):
    bare = [s.with_tree(s.heads, "_" * len(s)) for s in sample.train]
    parser, facts = train(bare, sample.dev, **LINEAR | {"learner": Mira(epochs=1)})
    assert "partial_sentences" not in facts
    assert {label for s in parser.parse(sample.dev) for label in s.labels} == {"_"}


def test_dev_is_lent_by_the_whole_sentences(sample):
    write([*thinned(sample.train[:100], share=0.1), *sample.train[100:]], "train")
    treebank = Files("train").load()
    assert [s.words for s in treebank.dev] == [s.words for s in sample.train[100::10]]
    assert len(treebank.train) == 145
    write(thinned(sample.train, share=0), "train")
    with pytest.raises(ArclabError, match=r"no sentence has all its heads.*data\.dev=FILE"):
        Files("train").load()


def test_training_needs_some_heads_that_agree_and_dev_needs_all(sample):
    with pytest.raises(ArclabError, match=r"train\.conllu: no word has a HEAD"):
        train(thinned(sample.train, share=0), sample.dev, **LINEAR)
    first = sample.train[0]
    cycle = first.with_tree([2, 1, *"_" * (len(first) - 2)], first.labels)
    with pytest.raises(ArclabError, match=r"train\.conllu, line \d+: words 1 and 2 head each"):
        train([cycle], sample.dev, **LINEAR)
    with pytest.raises(ArclabError, match=r"dev\.conllu, line \d+: HEAD is '_'"):
        train(sample.train, thinned(sample.dev), **LINEAR)
