import numpy as np
import pytest
from scipy.special import stdtr

from arclab.evaluation import significance
from arclab.evaluation.significance import Reduction, error_reduction, holm, mean_reduction

SENTENCES = 200
TRIALS = 500


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr(significance, "RESAMPLES", 400)
    significance._sentence_weights.cache_clear()
    yield
    significance._sentence_weights.cache_clear()


def simulate(random, seeds, *, seed_spread, sentence_spread, reduction=0.0):
    """Two systems on new sentences. Each has its lucky seeds and its own easy sentences."""
    difficulty = random.gamma(2, 1, SENTENCES)
    systems = []
    for numbers, scale in zip(seeds, [1, 1 - reduction], strict=True):
        rates = scale * difficulty * (1 + sentence_spread * random.choice([-1, 1], SENTENCES))
        systems.append(
            {seed: random.poisson(rates * random.normal(1, seed_spread)) for seed in numbers}
        )
    return systems


SAME, OTHER = [1, 2, 3], [4, 5, 6]
NOISE = pytest.mark.parametrize(
    ("seeds", "seed_spread", "sentence_spread"),
    [
        ((SAME, SAME), 0, 0),  # seeds only err on different words
        ((SAME, SAME), 0.1, 0),  # some seeds are better throughout
        ((SAME, SAME), 0, 0.6),  # the systems find different sentences hard
        ((SAME, SAME), 0.05, 0.4),
        ((SAME, OTHER), 0.1, 0),
        ((SAME, range(10)), 0.05, 0.4),
        (([1], [1]), 0, 0.4),
    ],
)


def trials(seeds, **noise):
    random = np.random.default_rng(1)
    return [error_reduction(*simulate(random, seeds, **noise)) for _ in range(TRIALS)]


@NOISE
def test_equal_systems_differ_at_about_the_nominal_rate(seeds, seed_spread, sentence_spread):
    found = trials(seeds, seed_spread=seed_spread, sentence_spread=sentence_spread)
    assert 0.02 <= np.mean([each.p_value < 0.05 for each in found]) <= 0.08


@NOISE
def test_the_interval_covers_a_known_reduction(seeds, seed_spread, sentence_spread):
    found = trials(seeds, seed_spread=seed_spread, sentence_spread=sentence_spread, reduction=0.2)
    covered = [low <= 20 <= high for low, high in (each.interval for each in found)]
    assert 0.92 <= np.mean(covered) <= 0.985


def test_a_real_difference_is_usually_found():
    found = trials((SAME, SAME), seed_spread=0.02, sentence_spread=0.3, reduction=0.25)
    assert np.mean([each.p_value < 0.05 for each in found]) > 0.8


def test_without_sentence_noise_it_is_students_paired_test():
    baseline = {seed: np.full(SENTENCES, 10) for seed in SAME}
    system = {
        seed: np.full(SENTENCES, errors) for seed, errors in zip(SAME, [7, 8, 9], strict=True)
    }
    found = error_reduction(baseline, system)
    assert found.value == pytest.approx(20)
    assert found.p_value == pytest.approx(2 * stdtr(2, -2 * np.sqrt(3)))


def test_luck_that_both_sides_share_cancels():
    difficulty = np.random.default_rng(0).integers(0, 9, SENTENCES)
    baseline = {seed: 10 * seed * difficulty for seed in SAME}
    system = {seed: 9 * seed * difficulty for seed in reversed(SAME)}
    # What is left is the least variance that the number of differing sentences allows.
    least = 10**2 / np.count_nonzero(difficulty)
    assert error_reduction(baseline, system).variance == pytest.approx(least)


def test_identical_predictions_do_not_differ():
    errors = {seed: np.arange(SENTENCES) % (seed + 1) for seed in SAME}
    found = error_reduction(errors, errors)
    assert (found.value, found.interval, found.p_value) == (0, (0, 0), 1)


def test_a_perfect_baseline_has_no_errors_to_remove():
    assert error_reduction({1: np.zeros(5, int)}, {1: np.ones(5, int)}) is None


def test_the_mean_of_reductions_pools_their_evidence():
    assert mean_reduction([Reduction(10, 4, 2), Reduction(20, 4, 2)]) == Reduction(15, 2, 4)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]
    assert holm([]) == []


def test_one_changed_sentence_is_not_significant():
    before, after = np.zeros((2, 20), int)
    before[0], after[0] = 3, 2
    reduction = error_reduction(dict.fromkeys(range(3), before), dict.fromkeys(range(3), after))
    assert reduction.p_value > 0.3
    assert reduction.interval[0] < 0
