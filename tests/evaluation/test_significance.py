import numpy as np
import pytest
from scipy.special import stdtr

from arclab.evaluation import significance
from arclab.evaluation.significance import Errors, Term, error_reductions

SENTENCES = 200
TRIALS = 300


@pytest.fixture(autouse=True)
def _fewer_draws(monkeypatch):
    monkeypatch.setattr(significance, "DRAWS", 399)


def against_the_first(*systems):
    errors = Errors(dict(enumerate(systems)))
    return error_reductions([[Term(errors, [0], [n])] for n in range(1, len(systems))])


def error_reduction(baseline, system):
    return against_the_first(baseline, system)[0]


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
    assert 0.01 <= np.mean([each.p_value < 0.05 for each in found]) <= 0.08


@NOISE
def test_the_interval_covers_a_known_reduction(seeds, seed_spread, sentence_spread):
    found = trials(seeds, seed_spread=seed_spread, sentence_spread=sentence_spread, reduction=0.2)
    covered = [low <= 20 <= high for low, high in (each.interval for each in found)]
    assert 0.92 <= np.mean(covered) <= 0.99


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
    assert found.p_alone == pytest.approx(2 * stdtr(2, -2 * np.sqrt(3)))


def test_luck_that_both_sides_share_cancels():
    difficulty = np.random.default_rng(0).integers(0, 9, SENTENCES)
    baseline = {seed: 10 * seed * difficulty for seed in SAME}
    system = {seed: 9 * seed * difficulty for seed in reversed(SAME)}
    # What is left is the least variance that the number of differing sentences allows.
    low, high = error_reduction(baseline, system).interval
    assert (high - low) / 2 == pytest.approx(2 * 10 / np.sqrt(np.count_nonzero(difficulty)), 0.02)


def test_identical_predictions_do_not_differ():
    errors = {seed: np.arange(SENTENCES) % (seed + 1) for seed in SAME}
    found = error_reduction(errors, errors)
    assert (found.value, found.interval, found.p_value) == (0, (0, 0), 1)


def test_a_perfect_baseline_has_no_errors_to_remove():
    assert error_reduction({1: np.zeros(5, int)}, {1: np.ones(5, int)}) is None


def test_the_mean_over_treebanks_pools_their_evidence():
    random, noise = np.random.default_rng(0), {"seed_spread": 0.1, "sentence_spread": 0.3}
    sets = [Errors(dict(enumerate(simulate(random, (SAME, SAME), **noise)))) for _ in range(4)]
    alone = [error_reductions([[Term(each, [0], [1])]])[0] for each in sets]
    terms = [Term(each, [0], [1], 1 / 4) for each in sets]
    [mean], [of_one_model] = error_reductions([terms]), error_reductions([terms], 4)
    assert mean.value == pytest.approx(np.mean([each.value for each in alone]))
    assert np.ptp(mean.interval) < 0.6 * np.mean([np.ptp(each.interval) for each in alone])
    assert np.ptp(of_one_model.interval) > 1.5 * np.ptp(mean.interval)


@pytest.mark.parametrize("luck", [[0.06] + [0.01] * 7, np.geomspace(0.01, 0.1, 8), [0.1] * 8])
def test_a_family_rarely_errs_and_its_intervals_agree_with_p(luck):
    random, false_claims = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        rates = random.gamma(2, 1, SENTENCES)
        systems = [
            {seed: random.poisson(rates * random.normal(1, spread)) for seed in SAME}
            for spread in luck
        ]
        found = against_the_first(*systems)
        false_claims += any(each.is_significant for each in found)
        for each in found:
            assert each.is_significant == (each.interval[0] > 0 or each.interval[1] < 0)
            assert each.p_value >= each.p_alone
    assert 0 < false_claims <= 0.07 * TRIALS


def test_whether_seeds_could_settle_a_comparison():
    ten = np.full(SENTENCES, 10)
    lucky = error_reduction(dict.fromkeys(SAME, ten), {1: ten - 4, 2: ten - 1, 3: ten + 1})
    uneven = ten + np.resize([-5, 5], SENTENCES) - (np.arange(SENTENCES) < 20)
    steady = error_reduction(dict.fromkeys(SAME, ten), dict.fromkeys(SAME, uneven))
    assert (lucky.is_significant, lucky.seeds_could_settle) == (False, True)
    assert error_reduction({1: ten}, {1: uneven}).seeds_could_settle
    assert (steady.is_significant, steady.seeds_could_settle) == (False, False)


def test_one_changed_sentence_is_not_significant():
    before, after = np.zeros((2, 20), int)
    before[0], after[0] = 3, 2
    reduction = error_reduction(dict.fromkeys(range(3), before), dict.fromkeys(range(3), after))
    assert reduction.p_value > 0.3
    assert reduction.interval[0] < 0
