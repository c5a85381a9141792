"""The losses and their gradients, against automatic differentiation over a list of all trees."""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arclab.data.batches import Example, layouts
from arclab.data.trees import find_cycle, nonprojective_arcs
from arclab.decoders import Eisner1, Eisner2, Eisner3, Mst, Mst2, counts
from arclab.decoders.parts import tree_parts
from arclab.models.graph import losses
from arclab.models.graph.losses import TreeLoss
from arclab.models.graph.parser import GraphParser
from arclab.models.graph.pruner import Pruner
from arclab.models.graph.roles import NetworkParts, PerceptronParts
from arclab.scorers import Biaffine

TREES = [[2, 0, 4, 2], [0, 1, 1], [0]]
SIZE = 12
SCORER = Biaffine(arc_rank=16, part_rank=16)


def random_roles(parts, *shape):
    def roles(key):
        return SCORER.roles(SCORER.initial(4, parts, key), jnp.zeros((*shape, 4)), None)

    random, shapes = np.random.default_rng(0), jax.eval_shape(roles, jax.random.key(0))
    return jax.tree.map(lambda like: np.float32(random.normal(0, 0.5, like.shape)), shapes)


def all_trees(length, projective):
    every = (tree for tree in product(range(length + 1), repeat=length) if not find_cycle(tree))
    kept = (tree for tree in every if not (projective and any(nonprojective_arcs(tree))))
    return np.array([(0, *tree) for tree in kept if tree.count(0) == 1])


def tree_loss(decoder, is_crf, augment, vectorised, pruner=None):
    parser = GraphParser(NetworkParts(SCORER, decoder.parts), decoder, pruner is not None)
    return TreeLoss(parser, pruner, is_crf, augment, vectorised)


@pytest.mark.parametrize(
    ("decoder", "is_crf", "augment", "vectorised"),
    [
        (Mst(), True, 0.0, False),
        pytest.param(Eisner2(), True, 1.0, False, marks=pytest.mark.slow),
        pytest.param(Eisner2(), True, 0.0, True, marks=pytest.mark.slow),
        pytest.param(Eisner3(), False, 1.0, False, marks=pytest.mark.slow),
        pytest.param(Mst(), False, 1.0, True, marks=pytest.mark.slow),
    ],
)
def test_losses_and_gradients_agree_with_enumeration(
    decoder, is_crf, augment, vectorised, monkeypatch
):
    monkeypatch.setattr(counts, "GRAIN", 1e-3)  # so that sampling loses almost nothing
    monkeypatch.setattr(losses, "TOGETHER", 2)
    layout, target = minibatch()

    def enumerated(roles):
        total = 0
        for root in np.flatnonzero((layout.position == 0) & (layout.length > 0)):
            length = layout.length[0, root]
            own = {kind: rows[0, root:] for kind, rows in roles.items()}
            gold, trees = (
                target.heads[0, root:][: length + 1],
                all_trees(length, decoder.projective),
            )
            scores = augment * (trees != gold).sum(1)
            for kind, (rows, _) in jax.vmap(tree_parts, (0, None))(trees, length).items():
                if kind in decoder.parts:
                    score = jnp.vectorize(lambda *at, k=kind, own=own: SCORER.score(own, k, *at))
                    scores += score(*rows.T).sum(0)
            total += jax.nn.logsumexp(scores) if is_crf else scores.max()
            total -= scores[(trees == gold).all(1).argmax()]
        return total

    roles, loss = (
        random_roles(decoder.parts, 1, SIZE),
        tree_loss(decoder, is_crf, augment, vectorised),
    )
    traced = jax.jit(jax.value_and_grad(loss.of_rows)).trace(roles, layout, target)
    assert "callback" not in str(traced.jaxpr)
    value, gradient = traced.lower().compile()(roles, layout, target)
    right_value, right_gradient = jax.jit(jax.value_and_grad(enumerated))(roles)
    np.testing.assert_allclose(value, right_value, rtol=1e-4)
    assert np.abs(right_gradient["arc"]).max() > 0.5
    for kind in roles:
        np.testing.assert_allclose(gradient[kind], right_gradient[kind], atol=0.01)


def minibatch():
    [layout] = layouts(np.int32(list(map(len, TREES))), {SIZE: 1}, packed=True)
    heads = np.int32(np.concatenate(TREES))
    return layout, layout.gather(Example(None, heads=heads, cost=np.ones(len(heads), np.float32)))


@pytest.mark.slow
def test_a_search_with_no_vectorised_form_gives_the_same_loss_among_vectorised_scores():
    roles = random_roles(Mst2.parts, 1, SIZE)
    both = [partial(TreeLoss.of_rows, tree_loss(Mst2(), False, 1.0, v)) for v in (False, True)]
    sequential, vectorised = (float(jax.jit(f)(roles, *minibatch())) for f in both)
    assert sequential > 0
    assert vectorised == pytest.approx(sequential, rel=1e-5)


@pytest.mark.slow
def test_training_sees_the_parsers_scores_on_the_pruners_candidates_and_the_target():
    pruner = Pruner(GraphParser(NetworkParts(SCORER, Eisner2.parts), Eisner1()), 3, 0.5)
    loss, roles = tree_loss(Eisner2(), True, 0.0, False, pruner), random_roles(Eisner2.parts, SIZE)
    heads, cost = np.int32([0, *range(SIZE - 1)]), np.ones(SIZE, np.float32)
    example = Example(np.int32(9), roles=roles, heads=heads, cost=cost)

    @jax.jit
    def both(example):
        kept = jnp.column_stack([heads, pruner.candidates(example, pruner.training_threshold)])
        return loss.scores(example).arc, loss.parser.scores(example._replace(candidates=kept)).arc

    mine, parsers = (np.asarray(arc)[:10, 1:10] for arc in both(example))
    np.testing.assert_allclose(mine, parsers, atol=1e-5)
    assert 9 < np.isfinite(mine).sum() <= 9 * 4


@pytest.mark.parametrize("part", [("arc", 3, 1), ("stop", 2, 2, 1), ("grandsibling", 0, 1, 2, 3)])
def test_a_perceptrons_score_is_its_weights_times_the_features(part):
    scorer = PerceptronParts(SCORER, Eisner3.parts)
    sentence = scorer.sentence(Example(4, roles=random_roles(Eisner3.parts, SIZE)))
    weights = np.random.default_rng(1).normal(size=len(scorer.initial()))
    indices, values = sentence.indices(*part)
    np.testing.assert_allclose(sentence.score(weights, *part), weights[indices] @ values, atol=1e-5)
