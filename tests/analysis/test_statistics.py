"""Intervals and paired tests, against SciPy and against simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.analysis.statistics import (
    Sample,
    SeedVariance,
    apply_holm_correction,
    compute_paired_p_value,
    compute_wilson_interval,
)


@given(st.integers(1, 3000), st.floats(0, 1))
def test_interval_equals_wilsons(count, share):
    correct_count = round(share * count)
    expected = stats.binomtest(correct_count, count).proportion_ci(0.95, "wilson")
    assert compute_wilson_interval(correct_count / count, count) == pytest.approx(
        tuple(expected), abs=1e-9
    )


@given(st.integers(0, 80), st.integers(1, 80), st.integers(0, 500))
def test_paired_test_equals_mcnemars_exact_test_with_one_seed(wins, losses, draws):
    differences = np.repeat([1, -1, 0], [wins, losses, draws]) / (wins + losses + draws)
    assert compute_paired_p_value(differences) == pytest.approx(
        stats.binomtest(wins, wins + losses).pvalue
    )


@pytest.mark.parametrize("advantage", [0.0, 0.03, 0.06])
def test_p_value_is_slightly_above_that_of_sign_flips_with_several_seeds(advantage):
    rng = np.random.default_rng(0)
    differences = (rng.binomial(5, 0.7 + advantage, 150) - rng.binomial(5, 0.7, 150)) / 5
    flipped = np.abs(rng.choice([-1, 1], (20_000, 150)) @ differences)
    expected = (flipped >= abs(differences.sum()) - 1e-9).mean()
    assert 0.98 * expected <= compute_paired_p_value(differences) <= 1.4 * expected


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12), st.floats(0.001, 0.5))
def test_holm_rejects_what_the_step_down_procedure_rejects(p_values, alpha):
    rejected = set()
    for rank, index in enumerate(np.argsort(p_values)):
        if p_values[index] * (len(p_values) - rank) > alpha:
            break
        rejected.add(index)
    assert set(np.flatnonzero(apply_holm_correction(p_values) <= alpha)) == rejected


PUZZLE_KEYS = {
    "one task": [np.arange(200)],
    "unequal tasks": [np.arange(30), np.arange(30, 330)],
    "tasks that share puzzles": [np.arange(200), np.arange(200), np.arange(100, 200)],
}


def sample_trials(rng, probabilities, keys, seed_count):
    return [rng.random((seed_count, len(k))) < probabilities[k] for k in keys]


@pytest.mark.parametrize("keys", PUZZLE_KEYS.values(), ids=PUZZLE_KEYS)
@pytest.mark.parametrize("concentration", [0.01, 1.0], ids=["seeds agree", "seeds differ"])
def test_interval_covers_the_true_accuracy(keys, concentration):
    rng, sample, covered = np.random.default_rng(1), Sample(keys), []
    for _ in range(1000):
        probabilities = rng.beta(4 * concentration, concentration, 330)  # 0.8 on average
        accuracy = sample.compute_contributions(sample_trials(rng, probabilities, keys, 5)).sum()
        low, high = compute_wilson_interval(accuracy, sample.effective_size)
        covered.append(low <= 0.8 <= high)
    # If the seeds agree on every puzzle, the coverage is close to the nominal 95%.
    assert 0.93 <= np.mean(covered) <= (0.97 if concentration < 1 else 1)


@pytest.mark.parametrize("keys", PUZZLE_KEYS.values(), ids=PUZZLE_KEYS)
def test_false_positive_rate_is_at_most_5_percent(keys):
    rng, sample, rejected = np.random.default_rng(2), Sample(keys), []
    for _ in range(1000):
        first, second = (
            sample_trials(rng, rng.beta(0.4, 0.1, 330), keys, seeds) for seeds in (5, 2)
        )
        differences = sample.compute_contributions(first) - sample.compute_contributions(second)
        rejected.append(compute_paired_p_value(differences) < 0.05)
    assert 0.02 <= np.mean(rejected) <= 0.06


def compute_rejection_rate(means, sds, seed_counts, trial_count):
    """Return how often two solvers with these `means` and `sds` over seeds differ at 5%."""
    rng, sample, rejected = np.random.default_rng(3), Sample([np.arange(400)]), []
    for _ in range(trial_count):
        difficulties, contributions, variances = rng.random(400), [], []
        for mean, sd, count in zip(means, sds, seed_counts, strict=True):
            # Half of the outcomes follow the puzzle's difficulty, and half are independent.
            draws = np.where(rng.random(400) < 0.5, difficulties, rng.random((count, 400)))
            correct = draws < rng.normal(mean, sd, (count, 1))
            contributions.append(sample.compute_contributions([correct]))
            variances.append(SeedVariance(correct.mean(axis=1).var(ddof=1) / count, count))
        rejected.append(compute_paired_p_value(np.subtract(*contributions), variances) < 0.05)
    return np.mean(rejected)


@pytest.mark.parametrize("seed_counts", [(2, 2), (3, 3), (5, 5), (2, 20)], ids=str)
@pytest.mark.parametrize("sd", [0.02, 0.1])
def test_seed_dependent_solver_differs_from_itself_in_at_most_5_percent(seed_counts, sd):
    assert compute_rejection_rate((0.5, 0.5), (sd, sd), seed_counts, 400) <= 0.05


@pytest.mark.parametrize(("seed_count", "gap"), [(2, 0.6), (3, 0.2), (5, 0.12)])
def test_clear_difference_between_seed_dependent_solvers_is_found(seed_count, gap):
    assert compute_rejection_rate((0.3, 0.3 + gap), (0.02, 0.02), [seed_count] * 2, 200) >= 0.9


@pytest.mark.parametrize("seed_count", [2, 3, 5, 150])
@pytest.mark.parametrize("t", [0.5, 3, 6])
def test_p_value_equals_students_if_only_one_solvers_seeds_vary(seed_count, t):
    differences = np.full(100_000, 1e-6)
    p = compute_paired_p_value(differences, [SeedVariance((0.1 / t) ** 2, seed_count)])
    assert p == pytest.approx(2 * stats.t.sf(t, seed_count - 1), rel=0.02)


def test_holm_does_not_count_untested_pairs():
    adjusted = apply_holm_correction([np.nan, 0.03, 0.01, np.nan])
    assert adjusted == pytest.approx([np.nan, 0.03, 0.02, np.nan], nan_ok=True)
