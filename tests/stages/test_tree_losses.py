"""The losses and their gradients, against automatic differentiation over a list of all trees."""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from arclab.data.rows import packed
from arclab.scorers.parts import tree_parts
from arclab.scorers.products import ProductFeatures
from arclab.stages.products import ProductStage

from arclab.data.batches import Corpus
from arclab.decoders import Eisner2, Eisner3, Mst
from arclab.learners import sparse
from arclab.models.graph.losses import TreeLoss
from arclab.scorers import Biaffine

TREES = [[2, 0, 4, 2], [0, 1, 1]]
SCORER = Biaffine(arc_rank=16, label_rank=16, part_rank=16)


def corpus_of(trees):
    heads = np.concatenate(trees).astype(np.int32)
    none, cost = np.zeros((len(heads), 0), np.int32), np.ones(len(heads), np.float32)
    return Corpus((), np.int32(list(map(len, trees))), none, heads, heads, cost, none, none, none)


def vectors_for(layout, *shape):
    return np.random.default_rng(0).normal(0, 0.5, (*shape, layout.width)).astype(np.float32)


def all_trees(length, projective):
    def ancestors(heads, m):
        return [m := heads[m] for _ in range(length)]

    def fits(heads):
        words = range(1, length + 1)
        spans = [(heads[m], range(min(heads[m], m) + 1, max(heads[m], m))) for m in words]
        is_projective = all(h in ancestors(heads, i) for h, inside in spans for i in inside)
        is_tree = heads.count(0) == 2 and all(0 in ancestors(heads, m) for m in words)
        return is_tree and (is_projective or not projective)

    every = ((0, *heads) for heads in product(range(length + 1), repeat=length))
    return np.array(list(filter(fits, every)))


@pytest.mark.parametrize(
    ("decoder", "is_crf", "augment"),
    [
        (Mst(), True, 0.0),
        pytest.param(Eisner2(), True, 1.0, marks=pytest.mark.slow),
        pytest.param(Eisner3(), False, 1.0, marks=pytest.mark.slow),
    ],
)
def test_losses_and_gradients_agree_with_enumeration(decoder, is_crf, augment, monkeypatch):
    monkeypatch.setattr(sparse, "GRAIN", 1e-3)  # so that sampling loses almost nothing
    layout = SCORER.layout(decoder.parts)
    ((rows, _),) = packed(corpus_of(TREES), 56)

    def tree_score(vectors, heads):
        parts = tree_parts(heads, len(heads) - 1)
        each = [jax.vmap(partial(layout.score, vectors, k))(*parts[k][0].T) for k in decoder.parts]
        return jnp.concatenate(each).sum()

    def enumerated(vectors):
        total = 0
        for root, gold in zip([0, 5], TREES, strict=True):
            score, gold = partial(tree_score, vectors[0, root:]), jnp.array([0, *gold])
            trees = all_trees(len(gold) - 1, decoder.projective)
            scores = jax.vmap(score)(trees) + augment * (trees != gold).sum(1)
            total += (jax.nn.logsumexp(scores) if is_crf else scores.max()) - score(gold)
        return total

    vectors, loss = vectors_for(layout, 1, 56), TreeLoss(decoder, layout, None, is_crf, augment)
    value, gradient = jax.jit(jax.value_and_grad(loss))(vectors, rows)
    right_value, right_gradient = jax.jit(jax.value_and_grad(enumerated))(vectors)
    np.testing.assert_allclose(value, right_value, rtol=1e-4)
    assert np.abs(right_gradient).max() > 0.5
    np.testing.assert_allclose(gradient, right_gradient, atol=0.01)


def test_a_search_sees_the_scores_that_head_selection_learns_within_its_mask():
    layout = SCORER.layout(["arc"])
    stage, vectors = ProductStage(Mst(), layout), jnp.array(vectors_for(layout, 56))
    ((batch, _),) = corpus_of([[0] * 54]).batches()
    example = batch.example(0)._replace(words=vectors)
    table = jax.jit(layout.arc_table)(vectors, np.arange(56) == 0).T
    arcs = jax.jit(lambda example: stage.scores(stage.initial(0), example).arc)
    np.testing.assert_allclose(arcs(example)[:55, 1:55], table[:55, 1:55], atol=1e-5)
    masked = arcs(example._replace(candidates=jnp.tile(jnp.array([7, 0, -1]), (56, 1))))
    assert np.isfinite(masked).any(1).nonzero()[0].tolist() == [0, 7]


@pytest.mark.parametrize("part", [("arc", 3, 1), ("stop", 2, 2, 1), ("grandsibling", 0, 1, 2, 3)])
def test_a_perceptrons_score_is_its_weights_times_the_features(part):
    layout = SCORER.layout(Eisner3.parts)
    ((batch, _),) = corpus_of(TREES).batches()
    sentence = ProductFeatures(layout, batch.example(0)._replace(words=vectors_for(layout, 56)))
    weights = np.random.default_rng(1).normal(size=ProductStage(Eisner3(), layout).size)
    indices, values = sentence.indices(*part)
    np.testing.assert_allclose(sentence.score(weights, *part), weights[indices] @ values, atol=1e-5)
