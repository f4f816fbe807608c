"""Tasks with equal training data share a fit, and get the results that separate fits would give."""

from pathlib import Path

import numpy as np
import pytest

import harness
from tests.helpers.cli import ROOT, make_small_dataset, read_job_files

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files")
SHARING_TASKS = ["id/center", "transfer/center/2x2"]


def write_learner(fit="pass", score="pass"):
    """Write a plugin that logs each fit to fits.txt, and whose scores depend on `value`."""
    Path("p.py").write_text(f"""
import functools, os, threading
import numpy as np
import harness

calls = []
rng = np.random.default_rng(0)

@functools.cache
def get_rng():
    return np.random.default_rng(0)

def count_calls(calls=[]):
    calls.append(1)
    return len(calls)

class Learner(harness.Solver):
    counts = []

    def fit(self, train, val, runtime):
        with open("fits.txt", "a") as file:
            print(train.problems.layout.name, runtime.seed, file=file)
        self.calls = []
        {fit}

    def score(self, problems, runtime):
        value = 0
        {score}
        return np.random.random((len(problems), 8)) + value
""")
    return "p.py"


def read_fits():
    return Path("fits.txt").read_text().splitlines()


def test_49_id_and_transfer_tasks_need_7_fits_per_seed():
    data = harness.generate_data(count=20)
    results = harness.run(write_learner(), "id,transfer", data=data, seeds=2).results
    assert [result.status for result in results] == ["done"] * 98
    assert len(read_fits()) == len(set(read_fits())) == 14
    assert sum(not result.is_fit_reused for result in results) == 14


@pytest.mark.usefixtures("executed_jobs")
def test_tasks_with_other_noise_or_training_puzzles_share_no_fit():
    task_ids = "id/center,smooth/0.7,smooth/0.9,curve/center/30,unseen/size"
    harness.run(write_learner(), task_ids, data=make_small_dataset())
    assert len(read_fits()) == 5


WRITE_CHECKPOINT = "runtime.checkpoints.mkdir(parents=True); (runtime.checkpoints / 'a').touch()"
COUNT_CHECKPOINTS = "value = len(os.listdir(d := runtime.checkpoints)); (d / 'b').touch()"


@pytest.mark.usefixtures("executed_jobs")
@pytest.mark.parametrize(
    ("fit", "score", "fit_count"),
    [
        ("np.random.random()", "pass", 1),
        ("pass", "self.calls.append(1); value = len(self.calls)", 1),
        (WRITE_CHECKPOINT, COUNT_CHECKPOINTS, 1),
        ("pass", "calls.append(1); value = len(calls)", 2),
        ("pass", "value = get_rng().random()", 2),
        ("pass", "value = count_calls()", 2),
        ("Learner.__getstate__ = lambda self: {}", "value = len(self.calls)", 2),
        ("global numbers; numbers = (n for n in range(9))", "value = next(numbers)", 2),
        ("pass", "value = rng.random()", 2),
        ("pass", "self.counts.append(1); value = len(self.counts)", 2),
        ("self.f = lambda: self.calls.append(1) or len(self.calls)", "value = self.f()", 1),
        ("self.hook = lambda: self.calls.append(1)", "self.hook(); value = len(self.calls)", 1),
        ("self.lock = threading.Lock()", "self.calls.append(1); value = len(self.calls)", 2),
    ],
)
def test_shared_fit_gives_the_results_of_separate_runs(fit, score, fit_count, tmp_path):
    plugin, data = write_learner(fit, score), make_small_dataset()
    assert set(harness.run(plugin, SHARING_TASKS, data=data, out="a").summary().status) == {"done"}
    assert len(read_fits()) == fit_count
    for task_id in SHARING_TASKS:
        harness.run(plugin, task_id, data=data, out="b")
    shared, separate = read_job_files(tmp_path / "a"), read_job_files(tmp_path / "b")
    assert len(shared) == 2 and all(shared[name].equals(separate[name]) for name in shared)


@pytest.mark.parametrize(
    ("statement", "status"),
    [("1 / 0", "failed"), ("os._exit(1)", "failed"), ("raise harness.Skip('no')", "skipped")],
)
def test_error_in_one_evaluation_does_not_affect_the_other(statement, status):
    plugin = write_learner(score=f"if problems.layout.name == 'center': {statement}")
    summary = harness.run(plugin, SHARING_TASKS, data=make_small_dataset()).summary()
    assert list(summary.status) == [status, "done"]


@pytest.mark.usefixtures("executed_jobs")
def test_failed_fit_is_attempted_once_and_keeps_its_checkpoints():
    fit = f"assert runtime.checkpoints.exists() or [{WRITE_CHECKPOINT.replace(';', ',')}][0]"
    for status in "failed", "done":
        report = harness.run(write_learner(fit), SHARING_TASKS, data=make_small_dataset())
        assert list(report.summary().status) == [status] * 2
    assert len(read_fits()) == 2


@pytest.mark.usefixtures("executed_jobs")
@pytest.mark.parametrize(
    "solver",
    [
        "vrf[restarts=1]",
        "mlp[epochs=1]",
        "induce",
        "candidates-only",
        str(ROOT / "examples/torch_net.py"),
    ],
    ids=lambda spec: Path(spec).name,
)
def test_real_solvers_share_a_fit(solver):
    results = harness.run(solver, "id/center,curve/center/60", data=make_small_dataset()).results
    assert [result.is_fit_reused for result in results] == [False, True]
    assert np.array_equal(results[0].records.scores, results[1].records.scores)
