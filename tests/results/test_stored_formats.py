"""Files that a release wrote still open. Never rewrite those in fixtures/: add a version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from harness import InputError
from harness.tasks.registry import load_task

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_version_1_results_open_whole():
    report = harness.read_results(FIXTURES / "results_v1")
    accuracies = report.summary().set_index("solver").accuracy.to_dict()
    assert accuracies == {"nvsa": 100, "vrf[epochs=1,restarts=1]": 25}
    assert len(report.records()) == 40
    assert len(report.results[1].description.rules) == 5
    assert "Table A1" in report.text()


@pytest.mark.parametrize("name", ["vrf", "arlc", "induce", "mlp", "candidates-only"])
def test_version_1_solver_gives_its_stored_scores(name):
    directory = FIXTURES / "solvers_v1"
    records = harness.evaluate(
        harness.load(directory / f"{name}.npz"), data=directory / "puzzles.npz"
    )
    with np.load(directory / "scores.npz") as expected:
        assert np.allclose(records.filter(like="score_"), expected[name], atol=1e-3)


def test_results_of_a_later_version_are_refused(tmp_path):
    directory = shutil.copytree(FIXTURES / "results_v1", tmp_path / "results")
    (run,) = directory.glob("runs/*.json")
    run.write_text(json.dumps(json.loads(run.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="version 99 needs a later release"):
        harness.read_results(directory)


@pytest.mark.parametrize(
    ("name", "task_id"), [("scl", "id/center"), ("induce_all_formulas", "id/2x2")]
)
def test_version_1_stored_names_restore_the_scores(name, task_id):
    directory = FIXTURES / "solvers_v1"
    solver = harness.load(directory / f"{name}.npz")
    records = harness.evaluate(solver, task_id, data=directory / "grid_puzzles.npz")
    with np.load(directory / "grid_scores.npz") as expected:
        assert np.ptp(expected[name]) > 0.01
        assert np.allclose(records.filter(like="score_"), expected[name], atol=1e-4)


def test_version_1_formulas_and_examples_are_restored():
    directory = FIXTURES / "solvers_v1"
    expected = json.loads((directory / "expected.json").read_bytes())
    rules = harness.load(directory / "induce_all_formulas.npz").describe().rules
    assert [rule.formula for rule in rules] == expected["formulas"]
    llm = harness.load(directory / "llm.npz")
    assert (llm.mode, llm.shots, llm.examples) == ("entangled", 2, expected["llm_examples"])


def test_noisy_tasks_keep_their_version_1_fingerprints():
    dataset = harness.open_data(FIXTURES / "solvers_v1" / "grid_puzzles.npz")
    results = harness.read_results(FIXTURES / "results_v1_roles_noise").results
    jobs = [result.job for result in results if result.job.data == "grid_puzzles.npz"]
    assert len(jobs) == 3
    for job in jobs:
        assert load_task(job.task, dataset).fingerprint == job.task_fingerprint


def test_version_1_results_get_their_roles():
    report = harness.read_results(FIXTURES / "results_v1_roles_noise")
    assert [result.status for result in report.results] == ["done"] * 8
    text = report.text()
    assert all(
        label in text
        for label in ("prae (ceiling)", "chance (control)", "candidates-only (control)")
    )
    (few_shot,) = [table for name, table in report.tables().items() if "tableA3" in name]
    assert few_shot[["Mode", "Examples"]].to_numpy().tolist() == [["entangled", "1"]]


@pytest.mark.usefixtures("executed_jobs", "disable_report_files")
def test_version_1_results_share_tables_with_new_results_on_equal_puzzles(tmp_path):
    directory = shutil.copytree(FIXTURES / "results_v1_roles_noise", tmp_path / "results")
    harness.run("nvsa", "ood/size-constant,x/range-50", limit=4, out=directory)
    summary = harness.read_results(directory).summary()
    assert len(summary) == 10
    assert summary.groupby("data").data_fingerprint.nunique().tolist() == [1, 1, 1]


def test_version_2_results_open_whole():
    report = harness.read_results(FIXTURES / "results_v2")
    assert list(report.summary().accuracy) == [100] * 4
    assert [result.job.role for result in report.results] == ["reasoner"] * 2 + ["ceiling"] * 2
    assert [result.is_fit_reused for result in report.results] == [False, True, False, False]
    assert len(report.records()) == 32


def test_version_3_results_open_whole():
    report = harness.read_results(FIXTURES / "results_v3")
    assert [result.job.construction for result in report.results] == ["spec", "fitted"]
    assert [result.is_seed_dependent for result in report.results] == [True, False]
    assert [result.message for result in report.results] == ["", ""]
    assert all("file:offset.txt" in result.dependencies for result in report.results)
    assert len(report.records()) == 16 and report.summary().accuracy.nunique() == 1
