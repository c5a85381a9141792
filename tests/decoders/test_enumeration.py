"""Every decoder against a list of all trees."""

from functools import cache, partial
from itertools import product

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from arclab import decoders
from arclab.data.trees import find_cycle, nonprojective_arcs
from arclab.decoders import Cky, Cube, Eisner1, Eisner2, Eisner2g, Eisner3, Mst
from arclab.scorers.parts import tree_parts

SIZE, K = 7, 12
SHAPES = {
    "arc": (SIZE,) * 2,
    "sibling": (SIZE,) * 3,
    "stop": (SIZE, SIZE, 2),
    "grandparent": (SIZE,) * 3,
    "grandsibling": (SIZE,) * 4,
    "trisibling": (SIZE,) * 4,
}


def both_ways(*kinds):
    options = [kind(single_root=single) for kind in kinds for single in (True, False)]
    return pytest.mark.parametrize("decoder", options, ids=repr)


@cache
def all_trees(length, projective, single_root):
    return [
        heads
        for heads in product(range(length + 1), repeat=length)
        if not find_cycle(heads)
        and (heads.count(0) == 1 or not single_root)
        and not (projective and any(nonprojective_arcs(heads)))
    ]


@cache
def parts_of(tree):
    heads, parts = (0, *tree), []
    for h, g in enumerate(heads):
        for side, outwards in enumerate([range(h - 1, 0, -1), range(h + 1, len(heads))]):
            t = s = h
            for m in (m for m in outwards if heads[m] == h):
                parts += [("arc", h, m), ("sibling", h, s, m), ("trisibling", h, t, s, m)]
                parts += [("grandparent", g, h, m), ("grandsibling", g, h, s, m)]
                t, s = s, m
            if (h, side) != (0, 0):
                parts.append(("stop", h, s, side))
    return parts


@st.composite
def problems(draw, decoder, scales=(1e-20, 1, 1e6, 1e30)):
    """Arguments for one padded sentence, and the score of each tree that they allow."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    length, scale = draw(st.sampled_from([5, 4, 3, 2, 1])), draw(st.sampled_from(scales))
    ties, density = draw(st.booleans()), draw(st.sampled_from([1, 0.8, 0.5]))
    scores = {}
    for part in decoder.parts:
        values = rng.integers(-1, 2, SHAPES[part]) if ties else rng.normal(size=SHAPES[part])
        scores[part] = np.float32(values * scale)
        scores[part][length + 1 :] = scores[part][:, length + 1 :] = np.nan
    allowed = rng.random(SHAPES["arc"]) < density
    totals = {
        tree: sum(float(scores[name][*at]) for name, *at in parts_of(tree) if name in scores)
        for tree in all_trees(length, not isinstance(decoder, Mst), decoder.single_root)
        if allowed[tree, range(1, length + 1)].all()
    }
    arguments = {part: values[None] for part, values in scores.items()}
    return arguments | {"lengths": [length], "allowed": allowed[None]}, totals, scale


def tree_in(heads, arguments):
    [length] = arguments["lengths"]
    heads = heads.tolist()
    assert {heads[0], *heads[length + 1 :]} == {-1}
    return tuple(heads[1 : length + 1])


# A beam of 64 holds every partial tree of these sentences, so cube pruning is exact.
@both_ways(Eisner1, Eisner2, Eisner2g, Eisner3, Cky, Mst, partial(Cube, beam=64))
@given(data=st.data())
def test_best_tree(decoder, data):
    arguments, totals, scale = data.draw(problems(decoder))
    tree = tree_in(np.asarray(decoders.best(decoder, **arguments))[0], arguments)
    if totals:
        assert totals[tree] == pytest.approx(max(totals.values()), abs=1e-5 * scale)
    else:
        assert set(tree) == {-1}


@both_ways(Eisner1, Eisner2, Eisner2g, Eisner3, Mst)
@given(data=st.data())
def test_k_best_trees(decoder, data):
    arguments, totals, scale = data.draw(problems(decoder))
    [heads], [scores] = map(np.asarray, decoders.k_best(decoder, k=K, **arguments))
    expected = sorted(totals.values(), reverse=True)[:K]
    trees = [tree_in(row, arguments) for row in heads[: len(expected)]]
    assert len(set(trees)) == len(trees)
    assert [totals[tree] for tree in trees] == pytest.approx(expected, abs=1e-5 * scale)
    assert scores[: len(trees)] == pytest.approx(expected, abs=1e-5 * scale)
    assert (scores[len(trees) :] == -np.inf).all()
    assert (heads[len(trees) :] == -1).all()


@both_ways(Eisner1, Eisner2, Eisner2g, Eisner3, Mst)
@settings(max_examples=60)
@given(data=st.data())
def test_marginals(decoder, data):
    arguments, totals, scale = data.draw(problems(decoder, scales=(1, 10, 1024)))
    [table], [log_partition] = map(np.asarray, decoders.marginals(decoder, **arguments))
    log_total = logsumexp([-np.inf, *totals.values()])
    expected = np.zeros((SIZE, SIZE))
    for tree, score in totals.items():
        expected[tree, range(1, len(tree) + 1)] += np.exp(score - log_total)
    assert log_partition == pytest.approx(log_total, abs=1e-5 * scale)
    np.testing.assert_allclose(table, expected, atol=1e-5 + 1e-6 * scale)


@both_ways(Eisner1, Eisner2, Eisner3, Mst)
@settings(max_examples=30)
@given(data=st.data())
def test_marginals_stay_probabilities_at_huge_scores(decoder, data):
    arguments, totals, _ = data.draw(problems(decoder, scales=(1e6, 1e30)))
    [table], _ = map(np.asarray, decoders.marginals(decoder, **arguments))
    [length] = arguments["lengths"]
    assert (table >= 0).all()
    np.testing.assert_allclose(table.sum(0)[1 : length + 1], bool(totals), atol=1e-4)


@given(data=st.data())
def test_a_narrow_cube_still_gives_an_allowed_tree(data):
    arguments, totals, _ = data.draw(problems(Cube(beam=2)))
    tree = tree_in(np.asarray(decoders.best(Cube(beam=2), **arguments))[0], arguments)
    assert tree in totals if totals else set(tree) == {-1}


@pytest.mark.parametrize("tree", [(0,), (2, 0, 2, 2, 2), (4, 4, 4, 0), (3, 0, 2, 1, 0)])
def test_the_scorer_finds_the_same_parts_in_a_tree(tree):
    heads = np.array([0, *tree] + [0] * (SIZE - len(tree) - 1))
    kinds = jax.jit(tree_parts)(heads, len(tree))
    found = [(kind, *row) for kind, (rows, n) in kinds.items() for row in rows.tolist()[: int(n)]]
    assert sorted(found) == sorted(parts_of(tree))
