"""`check`, on broken plugins and on every solver of the project."""

import pytest

import harness
from tests.helpers.cli import ROOT, SOLVER_CASES, write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory", "check_in_process")


def test_check_detects_a_description_that_cannot_be_stored(tmp_path):
    fields = "panel = 7; describe = lambda self: Description(usage={'dollars': 0.25})"
    with pytest.raises(AssertionError, match="usage must be a valid integer"):
        harness.check(write_plugin(tmp_path / "p.py", fields=fields))


BUGS = {
    "shape": "return np.zeros((len(problems), 7))",
    "NaN": "return np.full((len(problems), 8), np.nan)",
    "not repeatable": "return np.random.random((len(problems), 8))",
    "order of the candidates": "return np.zeros((len(problems), 8)) + np.arange(8)",
    "other puzzles": "x = problems.candidates[..., 0, 0, 0]; return x - x.mean()",
    "changes its inputs: ValueError": "problems.context[0] = 0",
    "changes its inputs: work": "x = problems.context.base; x.flags.writeable = True; x[0] = 0",
    r"ZeroDivisionError.*\(p.py:10\)": "1 / 0",
}


@pytest.mark.parametrize("bug", BUGS)
def test_check_detects_each_bug(bug, tmp_path):
    with pytest.raises(AssertionError, match=bug):
        harness.check(write_plugin(tmp_path / "p.py", BUGS[bug]))


@pytest.mark.parametrize("name", SOLVER_CASES)
def test_solver_passes_check(name):
    harness.check(name)


@pytest.mark.parametrize(("name", "min_accuracy"), [("row_rules.py", 95), ("neighbours.py", 60)])
def test_examples_solve_puzzles(name, min_accuracy):
    solver = harness.fit(str(ROOT / "examples" / name))
    assert 100 * harness.evaluate(solver, limit=300).correct.mean() > min_accuracy
