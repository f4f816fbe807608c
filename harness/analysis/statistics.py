"""Confidence intervals over puzzles, and paired tests over puzzles and seeds."""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
_LOG_LEVELS = -(np.linspace(0, 8, 800) ** 2)  # from 1 to 1e-28, densest where p matters

FloatArray = NDArray[np.float64]


class SeedVariance(NamedTuple):
    """The estimated `variance` of a mean over `seed_count` seeds, of which there are at least 2."""

    variance: float
    seed_count: int


class Sample:
    """The puzzles of one accuracy: those of one task, or of several tasks with equal weights.

    `keys` has an array of puzzle keys for each task. A puzzle that is in several tasks has the same
    key in each, and is one observation with the sum of its weights.
    """

    def __init__(self, keys: Sequence[NDArray[np.int64]]) -> None:
        self._weights = np.concatenate([np.full(len(k), 1 / len(k) / len(keys)) for k in keys])
        unique_keys, self._indices = np.unique(np.concatenate(keys), return_inverse=True)
        self.size = len(unique_keys)
        # Kish's effective sample size: `size` for one task, and less with unequal weights.
        self.effective_size = float(1 / np.square(np.bincount(self._indices, self._weights)).sum())

    def compute_contributions(self, correct: Sequence[NDArray[np.bool_]]) -> FloatArray:
        """Return each puzzle's term of the accuracy, (size,). `correct` is (seed, n) per task."""
        terms = np.hstack([task.mean(axis=0) for task in correct]) * self._weights
        return np.bincount(self._indices, terms).astype(np.float64)


def compute_wilson_interval(accuracy: float, count: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for an `accuracy` from 0 to 1 on `count` puzzles.

    It also holds for several seeds: a puzzle's mean has at most the variance of a single trial.
    """
    prior = _Z**2 / count
    center = accuracy + prior / 2
    radius = (prior * accuracy * (1 - accuracy) + prior**2 / 4) ** 0.5
    return max(0.0, (center - radius) / (1 + prior)), min(1.0, (center + radius) / (1 + prior))


def compute_paired_p_value(
    differences: FloatArray, seed_variances: Sequence[SeedVariance] = ()
) -> float:
    """Return the two-sided p-value for equal accuracies, from two solvers' paired `differences`.

    `seed_variances` has an item for each seed-dependent solver. They enter by Banerjee's test: the
    margins of error of the puzzles and of each solver's seeds add in quadrature, each with its own
    degrees of freedom. Welch's test, which pools them, exceeds its level with 2 or 3 seeds.
    """
    p = _compute_sign_test_p_value(differences)
    if not any(variance for variance, _ in seed_variances):
        return p
    terms = [(np.square(differences).sum(), np.inf), *seed_variances]
    margins = np.sqrt(sum(variance * _compute_t_quantiles(n - 1) ** 2 for variance, n in terms))
    return max(p, float(np.exp(np.interp(abs(differences.sum()), margins, _LOG_LEVELS))))


@cache
def _compute_t_quantiles(degrees_of_freedom: float) -> FloatArray:
    """Return the two-sided critical value of Student's t at each of _LOG_LEVELS."""
    from scipy.special import stdtrit

    return np.abs(stdtrit(degrees_of_freedom, np.exp(_LOG_LEVELS) / 2), dtype=np.float64)


def _compute_sign_test_p_value(differences: FloatArray) -> float:
    """Return the p-value of the paired `differences` for the variation between puzzles alone.

    With one seed and one task this is McNemar's exact test. Otherwise the differences have several
    magnitudes, and are counted in a unit that gives the binomial the variance of random sign flips.
    That approximation is conservative.
    """
    from scipy.special import betainc

    sizes = np.abs(differences)
    if not sizes.any():
        return 1.0
    unit = np.square(sizes).sum() / sizes.sum()
    low, high = sorted(sizes[side].sum() / unit for side in (differences > 0, differences < 0))
    return min(1.0, 2 * float(betainc(high, low + 1, 0.5)))


def apply_holm_correction(p_values: Sequence[float]) -> FloatArray:
    """Return `p_values` adjusted by Holm's method, which bounds the family-wise error rate.

    NaN stands for a test that was not made. It is not counted, and stays NaN.
    """
    adjusted = np.array(p_values, np.float64)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
