"""All entry points go through one pipeline, and therefore agree."""

from dataclasses import dataclass

import numpy as np
import pytest

import harness
from harness import InputError, Skip
from harness.data.generator import generate
from harness.data.puzzles import Dataset
from tests.helpers.cli import make_small_dataset

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files", "executed_jobs")


@dataclass
class GlobalRandom(harness.Solver):
    """Uses NumPy's global generator in both steps, and the noisy PMFs."""

    def fit(self, train, val, runtime):
        self.bias = np.random.random(8) + train.answers.mean()

    def score(self, problems, runtime):
        pmfs = problems.pmfs(problems.channels[0]).candidates
        return self.bias + np.random.random(8) + 10 * pmfs.max(axis=-1)


@dataclass
class Darkest(harness.Solver):
    reads = "pixels"

    def score(self, problems, runtime):
        return -problems.images(8).candidates.mean(axis=(2, 3))


@pytest.mark.parametrize("task_id", ["id/center", "misread/0.2", "transfer/2x2/center"])
def test_run_evaluate_and_show_give_the_same_picks(task_id):
    options = {"data": make_small_dataset()}
    records = harness.run(GlobalRandom(), task_id, seeds=2, **options).records().query("seed == 1")
    fitted = harness.fit(GlobalRandom(), task_id, seed=1, **options)
    expected = harness.evaluate(fitted, task_id, seed=1, **options)
    assert records[expected.columns].reset_index(drop=True).equals(expected)
    puzzle_id, pick = expected.puzzle[5], expected.pick[5]
    assert f"picks {pick}" in harness.show(GlobalRandom(), task_id, puzzle_id, seed=1, **options)


def get_error(function, *args, **kwargs):
    with pytest.raises(InputError) as error:
        function(*args, **kwargs)
    return str(error.value)


@pytest.mark.parametrize(
    ("task_id", "options", "message"),
    [
        ("x/range-50", {"data": make_small_dataset()}, "cannot be used with --data"),
        ("id/3x3", {"data": make_small_dataset()}, "id/3x3: the data has only center, 2x2"),
        ("id/centre", {}, "unknown task"),
        ("id/center", {"device": "gpu"}, "unknown device 'gpu'"),
        ("id/center", {"data": 5}, "data must be"),
    ],
)
def test_invalid_request_gets_one_error_from_every_entry_point(task_id, options, message):
    functions = harness.run, harness.dry_run, harness.fit, harness.evaluate, harness.show
    (actual,) = {get_error(function, Darkest(), task_id, **options) for function in functions}
    assert message in actual


@pytest.mark.parametrize("limit", [-1, 0, 1.5, "3", True])
def test_invalid_limit_gets_one_error_from_every_entry_point(limit):
    functions = harness.run, harness.dry_run, harness.evaluate
    (actual,) = {get_error(function, Darkest(), "id/center", limit=limit) for function in functions}
    assert actual.startswith("limit must be")


@pytest.mark.parametrize("seed", [-1, 2**32, 0.5])
def test_invalid_seed_is_refused(seed):
    functions = harness.fit, harness.evaluate, harness.show
    (actual,) = {get_error(function, Darkest(), seed=seed) for function in functions}
    assert actual.startswith("seed must be")


TEST_ONLY = Dataset.from_puzzles("", "", {"center": generate("center", 20).get_split("test")})


@pytest.mark.parametrize(
    ("solver", "task_id", "data", "reason"),
    [
        (Darkest(), "x/range-50", None, "these puzzles have no images"),
        (Darkest(), "smooth/0.7", None, "an image cannot show a PMF"),
        (GlobalRandom(), "id/center", TEST_ONLY, "no training puzzles"),
    ],
)
def test_unsupported_task_is_skipped_by_every_entry_point(solver, task_id, data, reason, caplog):
    assert list(harness.dry_run(solver, task_id, data=data).status) == ["skipped"]
    (result,) = harness.run(solver, task_id, data=data).results
    assert result.status == "skipped" and reason in result.message
    caplog.clear()
    assert "picks" not in harness.show(solver, task_id, data=data)
    assert result.message in caplog.text
    for function in [harness.fit] if solver.learns else [harness.fit, harness.evaluate]:
        with pytest.raises(Skip, match=reason):
            function(solver, task_id, data=data)
