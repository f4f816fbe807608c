"""A report shows the results of the current code, whatever ran before."""

from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness.results.schema import Result
from harness.results.store import Manifest, Store
from tests.helpers.cli import make_small_dataset, write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files", "executed_jobs")


TWO_TASKS = "id/center,id/2x2"


def run_small(solvers, tasks="id/center", out="o", **options):
    return harness.run(solvers, tasks, data=make_small_dataset(), out=out, jobs=1, **options)


def test_report_never_mixes_old_and_new_code(tmp_path, executed_jobs, disable_report_files):
    write_plugin(tmp_path / "a.py")
    harness.run("a.py,chance", TWO_TASKS, data=make_small_dataset(), out="o")
    write_plugin(tmp_path / "a.py", fields="panel: int = 6")
    harness.run("a.py", "id/center", data=make_small_dataset(), out="o")
    summary = harness.read_results("o").summary()
    assert sorted(summary.solver + " " + summary.task) == [
        "a id/center",
        "chance id/2x2",
        "chance id/center",
    ]


def test_edit_outdates_the_results_of_every_parameter(tmp_path):
    write_plugin(tmp_path / "a.py")
    run_small("a.py[panel=[5,6]]")
    run_small("a.py")
    assert len(harness.read_results("o").results) == 3
    write_plugin(tmp_path / "a.py", "pass")
    run_small("a.py")
    assert list(harness.read_results("o").summary().solver) == ["a"]


def test_comment_keeps_every_row_of_a_sweep(tmp_path, executed_jobs):
    write_plugin(tmp_path / "a.py")
    run_small("a.py[panel=[5,6]]")
    write_plugin(tmp_path / "a.py", "# A comment.")
    run_small("a.py[panel=[6,7]]")
    assert len(executed_jobs) == len(harness.read_results("o").results) == 3


def test_generated_data_shares_tables_with_an_equal_copy(executed_jobs):
    harness.run("chance", "id/center", limit=5, out="o")
    harness.run("chance,prae", "id/center", data=harness.generate_data(), limit=5, out="o")
    assert len(executed_jobs) == 2
    assert harness.read_results("o").summary().data_fingerprint.nunique() == 1


def test_files_with_one_name_get_a_row_each_unless_equal(tmp_path):
    for directory, panel in ("a", 6), ("b", 7), ("c", 7):
        run_small(
            write_plugin(tmp_path / directory / "m.py", fields=f"panel: int = {panel}"),
            out=directory,
        )
    rows = {r.job.solver: r.job.parameters for r in harness.read_results("a", "b", "c").results}
    assert rows == {"m (a)": {"panel": 6}, "m (b)": {"panel": 7}}


def test_limited_run_sorts_after_the_full_run():
    for limit in 5, None, 6:
        run_small("chance", limit=limit)
    assert list(harness.read_results("o").summary().n) == [20, 6, 5]


@pytest.mark.parametrize(
    "method",
    [
        "def describe(self): return Description(parameters='5k')",
        "def describe(self): return Description(weights={'w': [1, 2]})",
        "def preflight(self, runtime): open('absent')",
    ],
)
def test_error_outside_score_fails_only_its_solver(method, tmp_path):
    write_plugin(tmp_path / "p.py", fields=f"panel: int = 7\n    {method}")
    assert list(run_small("p.py,chance").summary().status) == ["failed", "done"]


def test_temporary_import_error_outdates_nothing(tmp_path):
    plugin = write_plugin(tmp_path / "p.py", top="assert not os.path.exists('outage')")
    run_small(plugin)
    (tmp_path / "outage").touch()
    run_small([plugin, "chance"], "id/2x2")
    summary = harness.read_results("o").summary().query("solver == 'p'")
    assert sorted(zip(summary.task, summary.status, strict=True)) == [
        ("id/2x2", "failed"),
        ("id/center", "done"),
    ]


def test_failure_does_not_replace_a_finished_result():
    (result,), store = run_small("chance").results, Store(Path("o"))
    store.write_result(Result(result.job, "failed", message="out of memory"))
    assert store.read_result(result.job).status == "done"


def test_records_identify_their_data():
    run_small("chance")
    run_small("chance", limit=3)
    records = harness.read_results("o").records()
    assert sorted(records.groupby(["data_fingerprint", "limit"], dropna=False).size()) == [3, 20]


def get_rows(*directories):
    return dict(harness.read_results(*directories).summary()[["solver", "message"]].to_numpy())


WEIGHTED = "return np.eye(8)[[int(pathlib.Path('w').read_text())] * len(problems)]"


@pytest.mark.parametrize("change", ["code", "file", "picks only", "none"])
def test_results_that_differ_between_directories_are_rows_named_by_directory(change):
    Path("w").write_text("1")
    run_small(write_plugin(Path("a.py"), WEIGHTED) + ",chance", out="old")
    write_plugin(Path("a.py"), "pass\n" * (change == "code") + WEIGHTED)
    Path("w").write_text("2" if change == "file" else "1")
    result = run_small("a.py,chance", out="new").results[0]
    if change == "picks only":
        records = replace(result.records, pick=result.records.pick + 1)
        Store(Path("new")).write_result(replace(result, records=records))
    expected = {"chance", *(["a"] if change == "none" else ["a (old)", "a (new)"])}
    assert get_rows("old", "new").keys() == get_rows("new", "old").keys() == expected
    assert ("differ between" in harness.read_results("old", "new").text()) == (change != "none")


def test_report_marks_a_changed_file_and_never_mixes_its_versions(tmp_path, monkeypatch):
    Path("w").write_text("1")
    run_small(write_plugin(Path("a.py"), WEIGHTED), TWO_TASKS)
    assert get_rows("o") == {"a": ""}
    Path("w").write_text("2")
    with monkeypatch.context() as patch:
        patch.chdir("o")
        assert get_rows(".") == {"a": "outdated: w has changed"}
    run_small("a.py")
    report = harness.read_results("o")
    assert set(report.records().pick) == {2} and "another version of w" in report.text()
    write_plugin(Path("a.py"))
    assert get_rows("o") == {"a": "outdated: a.py has changed"}


def test_outdated_result_is_hidden_but_kept_when_its_rerun_fails(executed_jobs):
    plugin = write_plugin(Path("a.py"), WEIGHTED)
    for text, status in ("1", "done"), ("broken", "failed"), ("1", "done"):
        Path("w").write_text(text)
        run_small(plugin)
        assert list(harness.read_results("o").summary().status) == [status]
    assert len(executed_jobs) == 2


def test_trial_after_an_edit_keeps_the_full_results():
    run_small(write_plugin(Path("a.py")))
    run_small(write_plugin(Path("a.py"), "pass"), limit=5)
    summary = harness.read_results("o").summary()
    assert list(summary.n) == [20, 5] and [bool(text) for text in summary.message] == [True, False]


def test_jobs_of_a_killed_run_are_unfinished_only_until_the_next_run(monkeypatch):
    write_result = Store.write_result

    def write_or_interrupt(store, result):
        if result.job.seed == 5:
            raise KeyboardInterrupt
        write_result(store, result)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "write_result", write_or_interrupt)
        run_small("chance", TWO_TASKS, seeds=200)
    assert "5/200 seeds" in harness.read_results("o").text()
    run_small("chance", TWO_TASKS, seeds=2)
    report = harness.read_results("o")
    assert list(report.summary().status) == ["done"] * 7
    assert not any(word in report.text() for word in ("/200", "/5", "incomplete", "Failed"))


def test_one_job_on_two_devices_is_two_rows():
    (result,), store = run_small("chance").results, Store(Path("o"))
    job = replace(result.job, device="cuda")
    store.write_result(replace(result, job=job))
    store.write_manifest(Manifest(store.read_manifests()[0].started + 1, [job]))
    assert get_rows("o").keys() == {"chance (cpu)", "chance (cuda)"}


def test_instance_and_spec_of_one_solver_do_not_outdate_each_other():
    run_small("chance", TWO_TASKS)
    run_small(harness.fit("chance"))
    assert len(harness.read_results("o").results) == 3


def test_user_file_among_the_manifests_is_ignored():
    run_small("chance")
    Path("o/runs/exp1.json").write_text("[1, 2]")
    run_small("chance", TWO_TASKS)
    assert get_rows("o") == {"chance": ""} and Path("o/runs/exp1.json").read_text() == "[1, 2]"


def test_fitted_solvers_of_one_name_each_keep_a_row():
    for seed in 0, 1:
        run_small(harness.fit("mlp[epochs=1]", data=make_small_dataset(), seed=seed))
    assert get_rows("o") == {"mlp[epochs=1]": "", "mlp[epochs=1] (2)": ""}
