"""Whole runs: what is stored, what is rerun, and what survives an error."""

import resource
import signal
import subprocess
from dataclasses import dataclass

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

import harness
from harness import InputError, Solver
from harness.data.generator import generate
from harness.data.puzzles import Dataset
from tests.helpers.cli import (
    HARNESS,
    assert_same_results,
    make_small_dataset,
    read_job_files,
    read_summary,
    run_harness,
    wait_until,
    write_plugin,
)

pytestmark = pytest.mark.usefixtures("in_empty_directory")


TWO_TASKS = "id/center,id/2x2"


def test_change_reruns_only_the_affected_jobs(
    tmp_path, executed_jobs, disable_report_files, caplog
):
    def get_rerun_jobs(solvers="a.py,b.py", data=None):
        executed_jobs.clear()
        harness.run(solvers, TWO_TASKS, data=data or make_small_dataset(), out="o")
        return set(executed_jobs)

    write_plugin(tmp_path / "a.py", top="import settings")
    write_plugin(tmp_path / "b.py")
    (tmp_path / "settings.py").write_text("K = 1")
    assert len(get_rerun_jobs()) == 4
    assert get_rerun_jobs() == get_rerun_jobs("a.py[panel=7]") == set()
    assert {solver for solver, _ in get_rerun_jobs("a.py[panel=6],b.py")} == {"a[panel=6]"}
    assert {task for _, task in get_rerun_jobs(data=make_small_dataset(seed_of_2x2=1))} == {
        "id/2x2"
    }
    (tmp_path / "settings.py").write_text("K = 2")
    assert {solver for solver, _ in get_rerun_jobs()} == {"a"}


@pytest.mark.parametrize("corruption", ["cut", "empty", "edit"])
def test_corrupt_result_is_reported_and_rerun(
    corruption, tmp_path, executed_jobs, disable_report_files, caplog
):
    first = harness.run("chance", TWO_TASKS, data=make_small_dataset(), out="o").summary()
    path = next((tmp_path / "o" / "jobs").iterdir())
    if corruption == "edit":
        table = pq.read_table(path)
        pq.write_table(table.set_column(2, "pick", table["answer"]), path)
    else:
        path.write_bytes(path.read_bytes()[: 900 if corruption == "cut" else 0])
    for puzzles in (tmp_path / "o" / "puzzles").iterdir():
        puzzles.write_bytes(b"")
    executed_jobs.clear()
    harness.run("chance", TWO_TASKS, data=make_small_dataset(), out="o")
    assert path.name in caplog.text and len(executed_jobs) == 1
    assert harness.read_results("o").summary().accuracy.equals(first.accuracy)


def test_failures_are_stored_and_do_not_stop_other_jobs(tmp_path):
    write_plugin(tmp_path / "raises.py", "1 / 0")
    write_plugin(tmp_path / "crashes.py", "os.kill(os.getpid(), 9)")
    write_plugin(tmp_path / "unreadable.py", top="def (")
    write_plugin(tmp_path / "flaky.py", "if not os.path.exists('x'): open('x', 'w'); os._exit(1)")
    write_plugin(tmp_path / "skips.py", "raise Skip('not for me')")
    solvers = "raises.py,crashes.py,unreadable.py,flaky.py,skips.py,chance"
    command = "run", "--solvers", solvers, "--tasks", "id/center", "--limit", 20, "--out", "o"
    process = run_harness(*command, cwd=tmp_path, status=1)
    rows = read_summary(tmp_path / "o")
    assert [row["status"] for row in rows] == [*["failed"] * 3, "done", "skipped", "done"]
    assert [bool(row["accuracy"]) for row in rows] == [row["status"] == "done" for row in rows]
    assert "failed" in process.stdout
    assert all(text in process.stderr for text in ("raises.py:10", "unreadable.py:5", "not for me"))
    assert any("1 / 0" in path.read_text() for path in (tmp_path / "o" / "failures").iterdir())


UNSEEDED_BODY = """\
while runtime.seed == 2 and os.path.exists('block'):
    pathlib.Path('blocked').touch(); time.sleep(0.02)
return np.random.random((len(problems), 8))"""


def make_run_arguments(out, jobs):
    return [
        *("run", "--solvers", "p.py", "--tasks", "id/center", "--limit", "50"),
        *("--seeds", "4", "--jobs", str(jobs), "--out", out),
    ]


def has_exited(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    "stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_killed_run_resumes_to_the_same_results(stop, tmp_path, disable_report_files):
    write_plugin(tmp_path / "p.py", UNSEEDED_BODY)
    (tmp_path / "block").touch()
    process = psutil.Popen(
        [*HARNESS, *make_run_arguments("resumed", 1)],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((tmp_path / "blocked").exists)
    workers = process.children(recursive=True)
    process.send_signal(stop)
    assert process.wait(60) != 0
    wait_until(lambda: all(map(has_exited, workers)))
    assert b"Traceback" not in process.communicate()[1]
    modified_times = {
        path: path.stat().st_mtime_ns for path in (tmp_path / "resumed" / "jobs").iterdir()
    }
    assert len(modified_times) == 2
    assert list(harness.read_results("resumed").summary().status).count("done") == 2

    (tmp_path / "block").unlink()
    for out, jobs in (("resumed", 1), ("uninterrupted", 2)):
        harness.run("p.py", "id/center", limit=50, seeds=4, jobs=jobs, out=out)
    assert modified_times == {path: path.stat().st_mtime_ns for path in modified_times}
    assert_same_results(tmp_path / "resumed", tmp_path / "uninterrupted")


@pytest.mark.slow
def test_full_disk_leaves_finished_jobs_intact(tmp_path, disable_report_files):
    write_plugin(tmp_path / "p.py", "return np.random.random((len(problems), 8))")
    harness.run("chance", "id/center", out="o")
    before = read_job_files(tmp_path / "o")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    command = "run", "--solvers", "chance,p.py", "--tasks", "id/center", "--out", "o"
    process = run_harness(*command, cwd=tmp_path, status=1, preexec_fn=limit_file_size)
    assert "Finished jobs are kept" in process.stderr and "Traceback" not in process.stderr
    assert {path.name for path in (tmp_path / "o" / "jobs").iterdir()} == before.keys()
    for out in ("o", "uninterrupted"):
        harness.run("chance,p.py", "id/center", out=out)
    assert_same_results(tmp_path / "o", tmp_path / "uninterrupted")


@pytest.mark.slow
def test_concurrent_runs_in_one_directory_lose_nothing(tmp_path):
    # Each waits for the other, so that they are sure to overlap.
    barrier = (
        "pathlib.Path(str(self.panel)).touch()\n"
        "while not os.path.exists(str(13 - self.panel)): time.sleep(0.02)"
    )
    write_plugin(tmp_path / "p.py", barrier)
    common = "--tasks", "id/center", "--limit", "20", "--out", "o"
    runs = [
        subprocess.Popen([*HARNESS, "run", "--solvers", f"chance,p.py[panel={panel}]", *common])
        for panel in (6, 7)
    ]
    assert [run.wait(120) for run in runs] == [0, 0]
    summary = harness.read_results("o").summary()
    assert sorted(summary.solver) == ["chance", "p[panel=6]", "p[panel=7]"]
    assert set(summary.status) == {"done"}


def test_instances_of_local_classes_run_and_resume_until_they_change(disable_report_files, caplog):
    def make_solver(level):
        @dataclass
        class LevelMatcher(Solver):
            attribute: int = 0

            def score(self, problems, runtime):
                return problems.candidates[:, :, 0, 0, self.attribute] == level

        return LevelMatcher(attribute=1)

    def get_scores(level):
        report = harness.run(make_solver(level), "id/center", data=make_small_dataset(), out="o")
        assert list(report.summary().solver) == ["LevelMatcher[attribute=1]"]
        return report.records().filter(like="score_").to_numpy()

    sizes = make_small_dataset().load("center").get_split("test").panels[:, 8:, 0, 0, 1]
    for level in (2, 2, 3):
        assert np.array_equal(get_scores(level), sizes == level)
    assert caplog.text.count("0 jobs to run") == 1


def test_result_records_its_provenance(executed_jobs, disable_report_files):
    (result,) = harness.run("chance", "id/center", data=make_small_dataset(), out="o").results
    (reread,) = harness.read_results("o").results
    assert reread.provenance == result.provenance
    assert (result.provenance["numpy"], result.provenance["device"]) == (np.__version__, "cpu")
    assert reread.job.data_fingerprint == make_small_dataset().fingerprint


def test_unsupported_tasks_are_omitted_and_unsupported_solvers_skip(
    executed_jobs, disable_report_files, caplog
):
    data = Dataset.from_puzzles(
        "tests only", "unknown", {"2x2": generate("2x2", 50).get_split("test")}
    )
    summary = harness.run("chance,mlp", data=data, out="o").summary()
    assert list(summary.task + " " + summary.status) == ["id/2x2 done", "id/2x2 skipped"]
    assert "no training puzzles" in caplog.text and "has only 2x2" in caplog.text
    with pytest.raises(InputError, match="has only 2x2"):
        harness.run("chance", "id/center", data=data)


@pytest.mark.usefixtures("disable_report_files")
def test_job_inherits_neither_globals_nor_random_state(tmp_path):
    body = "import torch; seen.append(1); return torch.rand(len(problems), 8).numpy() * len(seen)"
    plugin = write_plugin(tmp_path / "p.py", body, top="seen = []")
    report = harness.run(plugin, TWO_TASKS, data=make_small_dataset(), jobs=1)
    scores = report.records().set_index("task").score_0
    assert list(scores["id/center"]) == list(scores["id/2x2"])


def test_new_protocol_version_reruns_every_job(executed_jobs, disable_report_files, monkeypatch):
    for version in 1, 1, 2:
        monkeypatch.setattr("harness.runner.plan.PROTOCOL_VERSION", version)
        harness.run("chance", "id/center", data=make_small_dataset())
    assert len(executed_jobs) == 2
    assert len(harness.read_results("results/run").results) == 1


def test_worker_with_another_protocol_version_fails(
    executed_jobs, monkeypatch, disable_report_files
):
    monkeypatch.setattr("harness.runner.worker.PROTOCOL_VERSION", 0)
    (result,) = harness.run("chance", "id/center", data=make_small_dataset()).results
    assert result.status == "failed" and "another version" in result.message
