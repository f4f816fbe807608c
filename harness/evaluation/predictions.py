"""Validation of a solver's scores, and the choice of a candidate from them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.core.layout import CANDIDATE_COUNT
from harness.data.puzzles import Puzzles
from harness.data.tie_break import compute_tie_priorities
from harness.results.schema import ABSTAINED, Records


def validate_scores(returned: ArrayLike, count: int) -> NDArray[np.float64]:
    """Return the `returned` scores of `count` puzzles as (count, 8) floats, or raise ValueError."""
    scores = np.asarray(returned)
    if scores.shape != (count, CANDIDATE_COUNT):
        raise ValueError(f"score() returned shape {scores.shape}, not {(count, CANDIDATE_COUNT)}")
    if scores.dtype.kind not in "biuf":
        raise ValueError(f"score() returned {scores.dtype}, not real numbers")
    if nan_count := np.isnan(scores).any(axis=1).sum():
        raise ValueError(f"score() returned NaN for {nan_count} of {count} puzzles")
    return scores.astype(np.float64)


def grade_scores(scores: NDArray[np.float64], puzzles: Puzzles) -> Records:
    """Return the records of `puzzles`, picking the candidate with the highest of `scores`."""
    max_scores = scores.max(axis=1, keepdims=True)
    is_max = (scores == max_scores) & (max_scores > -np.inf)
    picks = np.where(is_max, compute_tie_priorities(puzzles) | np.uint64(1), 0).argmax(axis=1)
    picks = np.where(is_max.any(axis=1), picks, ABSTAINED)
    return Records(puzzles.ids, puzzles.answers, picks, is_max.sum(axis=1) > 1, scores)
