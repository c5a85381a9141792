"""The learners' sparse updates, against the same arithmetic on dense vectors."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from arclab.decoders.counts import GRAIN, PartCounts
from arclab.learners import Crf, Mira, Perceptron
from arclab.learners.online import State
from arclab.learners.sparse import Differences

SIZE, ROOM = 12, 20  # so that features repeat and cancel
update = jax.jit(lambda learner, *arguments: learner.update(*arguments), static_argnums=0)
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def random_step(rng, k=1):
    """Sparse differences, the same as dense rows, and losses."""
    indices, values = rng.integers(SIZE, size=(k, ROOM)), rng.choice([-1.0, 1.0], (k, ROOM))
    counts, dense = rng.integers(ROOM // 2, ROOM, size=k), np.zeros((k, SIZE))
    for i, count in enumerate(counts):
        np.add.at(dense[i], indices[i, :count], values[i, :count])
    sparse = Differences(np.uint32(indices), np.float32(values), np.int32(counts))
    return sparse, dense, np.float32(rng.integers(1, 6, size=k))


def random_state(rng):
    return State.start(SIZE)._replace(weights=np.float32(rng.normal(size=SIZE) / 4))


@given(seeds, st.sampled_from([1e9, 0.1]))
def test_mira_meets_the_margin_exactly_unless_clipped(rng, max_step):
    before, (sparse, [dense], [loss]) = random_state(rng), random_step(rng)
    after = update(Mira(max_step=max_step), before, sparse, loss[None])
    weights, shortfall = np.asarray(after.weights), loss - dense @ before.weights
    if shortfall <= 0 or not dense.any():
        np.testing.assert_array_equal(weights, before.weights)
    elif shortfall / (dense @ dense) > max_step:
        np.testing.assert_allclose(weights, before.weights + max_step * dense, atol=1e-5)
    else:
        assert dense @ weights == pytest.approx(loss, abs=1e-4)
    assert not np.any(after.zeros)


@given(seeds)
def test_hildreth_equals_a_general_solver(rng):
    before, (sparse, dense, losses) = random_state(rng), random_step(rng, k=5)
    solved = minimize(
        lambda w: ((w - before.weights) ** 2).sum(),
        np.zeros(SIZE),
        constraints={"type": "ineq", "fun": lambda w: dense @ w - losses},
        tol=1e-12,
    )
    after = update(Mira(k=5, max_step=1e9), before, sparse, losses)
    np.testing.assert_allclose(after.weights, solved.x, atol=2e-3)


def test_mira_skips_a_rival_with_the_same_features():
    same = Differences(np.uint32([[3, 3]]), np.float32([[1, -1]]), np.int32([2]))
    assert not np.any(update(Mira(), State.start(SIZE), same, np.float32([1])).weights)


@pytest.mark.parametrize(
    ("learner", "loss", "step"),
    [(Perceptron(), 2, 1), (Perceptron(), 0, 0), (Crf(rate=0.5), 2, 0.5)],
)
def test_fixed_steps(learner, loss, step):
    sparse, [dense], _ = random_step(np.random.default_rng(0))
    after = update(learner, State.start(SIZE), sparse, np.float32([loss]))
    np.testing.assert_array_equal(after.weights, step * dense)


@pytest.mark.parametrize("recency", [0, 3])
def test_the_average_is_a_mean_over_all_steps(recency):
    learner = Mira(recency=recency)
    rng, state, history = np.random.default_rng(0), State.start(SIZE), []
    for _ in range(30):
        sparse, _, losses = random_step(rng)
        state = update(learner, state, sparse, losses)
        history.append(state.weights)
    expected = np.average(history, axis=0, weights=np.diff(np.arange(31) ** (recency + 1)))
    np.testing.assert_allclose(learner.averaged(state), expected, atol=1e-5)


def test_counts_list_likely_parts_and_keep_the_mass_of_the_rest():
    probabilities = np.float32([0.6, *[0.001] * 300, 0.1])
    counts = PartCounts.of_target(np.zeros((1, 1), int), np.int32(1))
    subtract = jax.jit(lambda counts, part, probability: counts.minus([part], probability))
    for part, probability in enumerate(probabilities, 1):
        counts = subtract(counts, part, probability)
    expected = [1, -0.6, *[-GRAIN] * round(0.3 / GRAIN), -0.1]
    assert counts.weights[: counts.used].tolist() == pytest.approx(expected)
