"""Every decoder against a list of all trees."""

from functools import cache, partial

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from arclab import decoders
from arclab.data.trees import nonprojective_arcs
from arclab.decoders import (
    Cky,
    Cube,
    Dual2,
    Dual3,
    Eisner1,
    Eisner2,
    Eisner2g,
    Eisner3,
    Mh4,
    Mst,
    Mst2,
)
from arclab.decoders.parts import PARTS, tree_parts

from .enumeration import all_trees, parts_of

SIZE, K = 7, 12
QUICK = (Eisner1, Eisner3, Mst)
SHAPES = {kind: part.shape(SIZE) for kind, part in PARTS.items()}


def both_ways(*kinds):
    """With one root and with several. Only the three main decoders, with one, are quick."""
    options = [
        pytest.param(
            kind(single_root=single), marks=[pytest.mark.slow] * (not single or kind not in QUICK)
        )
        for kind in kinds
        for single in (True, False)
    ]
    return pytest.mark.parametrize("decoder", options, ids=repr)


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
        for tree in all_trees(length, decoder.projective, decoder.single_root)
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


@pytest.mark.slow
@given(data=st.data())
def test_a_narrow_cube_still_gives_an_allowed_tree(data):
    arguments, totals, _ = data.draw(problems(Cube(beam=2)))
    tree = tree_in(np.asarray(decoders.best(Cube(beam=2), **arguments))[0], arguments)
    assert tree in totals if totals else set(tree) == {-1}


def solved(decoder, arguments):
    solution = jax.tree.map(lambda a: np.asarray(a)[0], decoders.solve(decoder, **arguments))
    return tree_in(solution.heads, arguments), solution


@pytest.mark.parametrize(
    "decoder",
    [
        Dual3(),
        pytest.param(Dual2(), marks=pytest.mark.slow),
        pytest.param(Dual3(single_root=False), marks=pytest.mark.slow),
        pytest.param(Dual2(iterations=3), marks=pytest.mark.slow),
    ],
    ids=repr,
)
@given(data=st.data())
def test_a_certified_tree_is_the_best_and_no_tree_beats_the_bound(decoder, data):
    arguments, totals, scale = data.draw(problems(decoder))
    tree, solution = solved(decoder, arguments)
    assert solution.iterations <= decoder.iterations
    if not totals:
        assert set(tree) == {-1}
        assert not solution.certified
        return
    best = max(totals.values())
    assert solution.score == pytest.approx(totals[tree], abs=1e-5 * scale)
    assert solution.bound >= best - 1e-5 * scale
    assert solution.certified or decoder.iterations == 3
    if solution.certified:
        assert totals[tree] == pytest.approx(best, abs=1e-5 * scale)


@given(data=st.data())
def test_dual_decomposition_avoids_a_part_that_scores_minus_infinity(data):
    arguments, totals, scale = data.draw(problems(Dual3()))
    arguments["grandparent"][0, 0, 1, 2] = -np.inf
    totals = {tree: score for tree, score in totals.items() if tree[:2] != (0, 1)}
    tree, _ = solved(Dual3(), arguments)
    if totals:
        assert totals[tree] == pytest.approx(max(totals.values()), abs=1e-5 * scale)


@both_ways(Mst2)
@given(data=st.data())
def test_hill_climbing_ends_on_a_peak_no_lower_than_its_start(decoder, data):
    arguments, totals, scale = data.draw(problems(decoder))
    tree = tree_in(np.asarray(decoders.best(decoder, **arguments))[0], arguments)
    if not totals:
        assert set(tree) == {-1}
        return
    projective = [other for other in totals if not any(nonprojective_arcs(other))]
    neighbours = [other for other in totals if np.not_equal(other, tree).sum() <= 1]
    assert totals[tree] >= max(totals[other] for other in projective + neighbours) - 1e-5 * scale


@both_ways(Eisner1, Eisner3, Cky, Mh4, Mst, Mst2, partial(Cube, beam=64))
@pytest.mark.parametrize("spoilt", [np.nan, np.inf])
def test_nan_in_the_best_tree_is_not_taken_for_a_mask(decoder, spoilt):
    refuses_nan(partial(decoders.best, decoder), decoder, spoilt)


def test_nan_gets_no_certificate():
    refuses_nan(lambda **arguments: decoders.solve(Dual3(), **arguments).heads, Dual3(), np.nan)


def refuses_nan(search, decoder, spoilt):
    random = np.random.default_rng(0)
    tables = {kind: np.float32(random.normal(size=(1, *SHAPES[kind]))) for kind in decoder.parts}
    rest = {"lengths": [5], "allowed": np.ones((1, SIZE, SIZE), bool)}
    tree = tree_in(np.asarray(search(**tables, **rest))[0], rest)
    for kind, *at in parts_of(tree):
        if kind in tables:
            table = tables[kind].copy()
            table[0, *at] = spoilt
            with pytest.raises(ValueError, match="NaN or plus infinity"):
                search(**tables | {kind: table}, **rest)


@cache
def is_mh4(tree):
    """Whether the deduction system of Gómez-Rodríguez et al. 2018 derives it, using its arcs."""
    end = len(tree) + 1
    items, new = set(), {(i, i + 1) for i in range(end)}
    while new:
        items |= new
        combined = {a + b[1:] for a in items for b in items if a[-1] == b[0] and len(a + b) <= 5}
        linked = {
            tuple(word for word in item if word != m)
            for item in items
            for m in item[1:-1]
            if tree[m - 1] in item
        }
        new = (combined | linked) - items
    return (0, end) in items


@both_ways(Mh4)
@given(data=st.data())
def test_mh4_finds_the_best_tree_of_its_class(decoder, data):
    arguments, totals, scale = data.draw(problems(decoder))
    totals = {tree: score for tree, score in totals.items() if is_mh4(tree)}
    tree = tree_in(np.asarray(decoders.best(decoder, **arguments))[0], arguments)
    if totals:
        assert totals[tree] == pytest.approx(max(totals.values()), abs=1e-5 * scale)
    else:
        assert set(tree) == {-1}


@both_ways(Mh4)
def test_mh4_builds_exactly_the_trees_of_its_class(decoder):
    trees = all_trees(5, False, decoder.single_root)
    heads = np.array([(-1, *tree, -1) for tree in trees])
    arc = np.float32(np.arange(SIZE)[:, None] == heads[:, None])
    is_built = (decoders.best(decoder, arc, [5] * len(trees)) == heads).all(1).tolist()
    assert is_built == list(map(is_mh4, trees))
    assert len(all_trees(5, True, decoder.single_root)) < sum(is_built) < len(trees)


@pytest.mark.parametrize("tree", [(0,), (2, 0, 2, 2, 2), (4, 4, 4, 0), (3, 0, 2, 1, 0)])
def test_the_scorer_finds_the_same_parts_in_a_tree(tree):
    heads = np.array([0, *tree] + [0] * (SIZE - len(tree) - 1))
    kinds = jax.jit(tree_parts)(heads, len(tree))
    found = [(kind, *row) for kind, (rows, n) in kinds.items() for row in rows.tolist()[: int(n)]]
    assert sorted(found) == sorted(parts_of(tree))
