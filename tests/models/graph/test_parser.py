"""What a stage hands to a learner must be the features of what its decoder scored."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arclab._support.programs import as_kernel, compiled
from arclab.data.batches import layouts
from arclab.data.corpus import Corpus
from arclab.data.text import of_words
from arclab.data.trees import nonprojective_arcs
from arclab.decoders import Decoder, Eisner1, Eisner2, Eisner3, Mh4, Mst, counts
from arclab.errors import ArclabError
from arclab.models.graph import GraphParser, Pruner
from arclab.models.graph.linear import TemplateParts
from arclab.models.graph.steps import reachable
from arclab.scorers import Linear

BITS = 14
WEIGHTS = np.float32(np.random.default_rng(0).normal(size=2**BITS) / 10)
slow = pytest.mark.slow


def set_up(sentences, decoder):
    scorer = Linear(bits=BITS)
    features = scorer.features(scorer.templates(decoder.parts), scorer.present(sentences))
    corpus = Corpus.of(sentences).with_targets(())
    corpus = replace(corpus, cost=np.ones(len(corpus.heads), np.float32))
    return GraphParser(TemplateParts(features), decoder).having(WEIGHTS), corpus


def first_example(stage, corpus):
    batch = next(layouts(corpus.lengths[:1])).batch(stage.words(corpus, "heads", "cost"))
    return jax.tree.map(lambda field: field[0], batch.examples)


def dense(differences):
    rows = zip(*map(np.asarray, differences), strict=True)
    return np.array([np.bincount(i[:n], values[:n], 2**BITS) for i, values, n in rows])


def target_score(stage, example):
    return stage.scores(example).of_tree(example.heads)


run = compiled(as_kernel)


@pytest.mark.parametrize("decoder", [Mst(), pytest.param(Eisner3(), marks=slow)], ids=repr)
def test_margins_are_differences_of_tree_scores(sample, decoder):
    stage, corpus = set_up(sample.train[:1], decoder)
    example = first_example(stage, corpus)
    differences, losses = run(stage.rivals, example, 3, 0)
    trees, totals = zip(*stage.ranked(corpus, 3), strict=True)
    margins = run(target_score, stage, example) - np.ravel(totals)
    np.testing.assert_allclose(dense(differences) @ WEIGHTS, margins, atol=1e-3)
    assert losses.tolist() == [(tree.heads != corpus.heads).sum() for tree in trees]


@pytest.mark.parametrize("decoder", [Mst(), pytest.param(Eisner2(), marks=slow)], ids=repr)
def test_the_expectation_is_the_gradient_of_the_log_likelihood(sample, decoder, monkeypatch):
    monkeypatch.setattr(counts, "GRAIN", 0.001)
    stage, corpus = set_up([min(sample.train, key=lambda s: abs(len(s) - 5))], decoder)
    example = first_example(stage, corpus)
    [gradient] = dense(run(stage.expectation, example, 0)[0])

    def log_likelihood(stage, example):
        return target_score(stage, example) - decoder.marginals(stage.scores(example))[1]

    step = np.float32(1e-2 * gradient / np.linalg.norm(gradient))
    above, below = (run(log_likelihood, stage.having(WEIGHTS + s), example) for s in (step, -step))
    assert (above - below) / 2 == pytest.approx(gradient @ step, rel=0.01)


@slow
@pytest.mark.parametrize("decoder", [Eisner2(), Eisner3()], ids=repr)
def test_pruning_that_keeps_every_head_changes_nothing(sample, decoder):
    short = [s for s in sample.train if len(s) <= 10]
    parser, corpus = set_up(short, decoder)
    pruned = Pruner(set_up(short, Eisner1())[0], heads=10, threshold=0.0)(corpus)
    assert ((pruned.candidates >= 0).sum(1) == np.repeat(corpus.lengths, corpus.lengths)).all()
    assert (replace(parser, is_pruned=True)(pruned).heads == parser(corpus).heads).all()


@slow
def test_a_tree_survives_the_hardest_pruning(sample):
    parser, corpus = set_up(sample.train, Eisner2())
    pruned = Pruner(set_up(sample.train, Eisner1())[0], heads=10, threshold=2.0)(corpus)
    assert (pruned.candidates[:, 1:] == -1).all()
    assert (replace(parser, is_pruned=True)(pruned).heads == pruned.candidates[:, 0]).all()


@dataclass(frozen=True)
class Broken(Decoder):
    heads: tuple[int, ...] = ()

    name = "broken"

    def best(self, scores):
        return jnp.pad(jnp.array([-1, *self.heads]), (0, scores.size - 4))


@pytest.mark.parametrize("heads", [(0, 3, 2), (0, 0, 2), (0, 1, 4), (-1, -1, -1)])
def test_heads_that_form_no_tree_are_no_result(heads):
    stage, corpus = set_up([of_words("abc", "mine", 7).with_tree([0, 1, 1], "xyz")], Broken())
    with pytest.raises(ArclabError, match="mine, line 7: the decoder broken gave heads that form"):
        stage.checked(replace(corpus, heads=np.array(heads)))


def test_a_decoders_cycle_stops_the_stage():
    stage, corpus = set_up([of_words("abc").with_tree([0, 1, 1], "xyz")], Broken(heads=(0, 3, 2)))
    with pytest.raises(ArclabError, match=r"no tree: \[0, 3, 2\]"):
        stage(corpus)


def test_a_crossing_arc_is_lifted_and_other_trees_are_left_alone(sample):
    corpus = Corpus.of(sample.train).with_targets(())
    targets = corpus.split(reachable(Eisner1(), corpus).heads)
    for sentence, target in zip(sample.train, targets, strict=True):
        changed = sum(a != b for a, b in zip(target, sentence.heads, strict=True))
        crossing = sum(nonprojective_arcs(sentence.heads))
        assert not any(nonprojective_arcs(target))
        assert min(crossing, 1) <= changed <= crossing


def test_mh4_learns_the_nearest_tree_of_its_class():
    trees = [[2, 3, 0, 2], [0, 3, 1, 1, 2]]
    sentences = [of_words("w" * len(tree)).with_tree(tree, "x" * len(tree)) for tree in trees]
    corpus = Corpus.of(sentences).with_targets(())
    changed = corpus.split(reachable(Mh4(), corpus).heads != corpus.heads)
    assert list(map(sum, changed)) == [0, 1]
