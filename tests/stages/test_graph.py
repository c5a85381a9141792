"""What a stage hands to a learner must be the features of what its decoder scored."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
from arclab.models.graph.targets import reachable_heads
from arclab.scorers.parts import tree_parts
from arclab.stages.plan import plan

from arclab._support.loops import one_kernel
from arclab.data import Sentence, Word
from arclab.data.batches import Corpus
from arclab.data.trees import nonprojective_arcs
from arclab.decoders import Eisner1, Eisner2, Eisner3, Mh4, Mst
from arclab.learners import sparse
from arclab.models.graph.pruner import Pruning
from arclab.models.labeller import Labels
from arclab.pipeline.stage import Trained
from arclab.scorers import Linear

BITS = 14
WEIGHTS = np.float32(np.random.default_rng(0).normal(size=2**BITS) / 10)


def set_up(sentences, decoder, **pruning):
    scorer, labels = Linear(bits=BITS), Labels.seen_in(sentences)
    stages = plan(scorer.present(sentences), labels, decoder, scorer, Pruning(**pruning))
    heads = np.int32([head for sentence in sentences for head in sentence.heads])
    return stages, replace(Corpus.of(sentences, stages.attributes), heads=heads)


def first_example(stage, corpus):
    batch, _ = next(corpus.select(stage.attributes).batches())
    return jax.tree.map(lambda field: field[0], batch.examples)


def dense(differences):
    rows = zip(*map(np.asarray, differences), strict=True)
    return np.array([np.bincount(i[:n], values[:n], 2**BITS) for i, values, n in rows])


def target_score(stage, weights, example):
    scores, parts = stage.scores(weights, example), tree_parts(example.heads, example.length)
    total = 0
    for kind in stage.parts(example):
        rows, count = parts[kind]
        each = jax.lax.map(lambda row, kind=kind: scores.of({kind: tuple(row)}), rows)
        total += each.sum(where=np.arange(len(rows)) < count)
    return total


@pytest.mark.parametrize("decoder", [Mst(), Eisner3()], ids=repr)
def test_margins_are_differences_of_tree_scores(sample, decoder):
    stages, corpus = set_up(sample.train[:3], decoder)
    stage, example = stages.parser, first_example(stages.parser, corpus)
    differences, losses = jax.jit(one_kernel(partial(stage.rivals, k=3, augment=0)))(
        WEIGHTS, example
    )
    heads, totals = Trained(stage, WEIGHTS).run(corpus, "k_best", k=3)
    target = jax.jit(partial(target_score, stage))(WEIGHTS, example)
    np.testing.assert_allclose(dense(differences) @ WEIGHTS, target - totals[0], atol=1e-3)
    assert losses.tolist() == (heads != corpus.heads[:, None])[: example.length].sum(0).tolist()


@pytest.mark.parametrize("decoder", [Mst(), Eisner2()], ids=repr)
def test_the_expectation_is_the_gradient_of_the_log_likelihood(sample, decoder, monkeypatch):
    monkeypatch.setattr(sparse, "GRAIN", 0.001)
    stages, corpus = set_up([min(sample.train, key=lambda s: abs(len(s) - 5))], decoder)
    stage, example = stages.parser, first_example(stages.parser, corpus)
    differences, _ = jax.jit(partial(stage.expectation, augment=0))(WEIGHTS, example)
    [gradient] = dense(differences)

    @jax.jit
    def log_likelihood(weights):
        _, log_partition = decoder.marginals(stage.scores(weights, example))
        return target_score(stage, weights, example) - log_partition

    step = np.float32(1e-2 * gradient / np.linalg.norm(gradient))
    rise = (log_likelihood(WEIGHTS + step) - log_likelihood(WEIGHTS - step)) / 2
    assert rise == pytest.approx(gradient @ step, rel=0.01)


@pytest.mark.parametrize("decoder", [Eisner2(), Eisner3()], ids=repr)
def test_pruning_that_keeps_every_head_changes_nothing(sample, decoder):
    stages, corpus = set_up([s for s in sample.train if len(s) <= 10], decoder, threshold=0)
    kept = Trained(stages.pruner, WEIGHTS).run(corpus, "candidates", 0.0)
    assert ((kept >= 0).sum(1) == np.repeat(corpus.lengths, corpus.lengths)).all()
    parser = Trained(stages.parser, WEIGHTS)
    assert (parser.predict(replace(corpus, candidates=kept)) == parser.predict(corpus)).all()


def test_a_tree_survives_the_hardest_pruning(sample):
    stages, corpus = set_up(sample.train, Eisner2(), threshold=0)
    kept = Trained(stages.pruner, WEIGHTS).run(corpus, "candidates", 2.0)
    assert (kept[:, 1:] == -1).all()
    assert (
        Trained(stages.parser, WEIGHTS).predict(replace(corpus, candidates=kept)) == kept[:, 0]
    ).all()


def test_a_crossing_arc_is_lifted_and_other_trees_are_left_alone(sample):
    _, corpus = set_up(sample.train, Eisner1())
    for sentence, target in zip(
        sample.train, corpus.split(reachable_heads(Eisner1(), corpus)), strict=True
    ):
        changed = sum(a != b for a, b in zip(target, sentence.heads, strict=True))
        crossing = sum(nonprojective_arcs(sentence.heads))
        assert not any(nonprojective_arcs(target))
        assert min(crossing, 1) <= changed <= crossing


def test_mh4_learns_the_nearest_tree_of_its_class():
    trees = [[2, 3, 0, 2], [0, 3, 1, 1, 2]]
    words = [Word(str(m), "w") for m in range(1, 6)]
    corpus = Corpus.of([Sentence(words[: len(tree)], []) for tree in trees], ["form"])
    corpus = replace(corpus, heads=np.int32(np.concatenate(trees)))
    changed = corpus.split(reachable_heads(Mh4(), corpus) != corpus.heads)
    assert list(map(sum, changed)) == [0, 1]
