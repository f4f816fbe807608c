"""Score validation and tie-breaking."""

import numpy as np
import pytest

from harness.data.generator import generate
from harness.evaluation.predictions import grade_scores, validate_scores


def test_tie_break_is_independent_of_the_answer_index():
    puzzles = generate("2x2", 4000)
    records = grade_scores(np.zeros((len(puzzles), 8)), puzzles)
    picks, tied = records.pick, records.tied
    assert tied.all()
    assert 0.11 < (picks == puzzles.answers).mean() < 0.14
    puzzles.panels[:, 8:] = puzzles.panels[:, :7:-1].copy()
    assert np.array_equal(grade_scores(np.zeros((len(puzzles), 8)), puzzles).pick, 7 - picks)


def test_highest_score_wins_and_minus_infinity_abstains():
    scores = np.full((3, 8), -np.inf)
    scores[1, 5] = -1e30
    scores[2, [2, 6]] = np.inf
    records = grade_scores(scores, generate("center", 3))
    picks, tied = records.pick, records.tied
    assert picks.tolist() in ([-1, 5, 2], [-1, 5, 6])
    assert tied.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("scores", "cause"),
    [(None, "shape"), (np.zeros(8), "shape"), ([[np.nan] * 8], "NaN"), ([["1"] * 8], "real")],
)
def test_invalid_scores_are_refused(scores, cause):
    with pytest.raises(ValueError, match=cause):
        validate_scores(scores, 1)
