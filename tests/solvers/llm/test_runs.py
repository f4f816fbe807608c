"""The solver in the harness: checks, saving, dry runs and runs, against the stub server."""

import csv

import pytest

import harness
from harness import Runtime
from harness.data.synthetic import get_default_dataset
from harness.tasks.registry import load_task
from solvers.llm import Llm
from tests.helpers.cli import read_summary, run_harness
from tests.helpers.llm_stub import FAKE_KEY, handle_echo, make_echo_handler, make_problems


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAVEN_HARNESS_CACHE", str(tmp_path / "cache"))


def test_saved_solver_keeps_its_examples(stub, tmp_path):
    task = load_task("id/center", get_default_dataset(count=20))
    solver = Llm("m", base_url=stub.url, shots=2)
    solver.fit(task.make_examples(task.train), task.make_examples(task.val), Runtime())
    harness.save(solver, tmp_path / "llm.npz")
    for instance in (solver, harness.load(tmp_path / "llm.npz")):
        instance.score(make_problems(count=1), Runtime(cache=tmp_path))
    assert instance.describe().usage["cached"] == len(stub.puzzle_requests) > 0
    assert instance.describe().usage["requests"] == 0


def test_dry_run_counts_requests_shared_by_seeds_once(stub, tmp_path):
    jobs = harness.dry_run(
        f"llm[model=m,mode=entangled,base_url={stub.url},shots=[0,1]]",
        "id/center",
        data=get_default_dataset(count=20),
        seeds=2,
        out=tmp_path,
    )
    assert jobs.requests.tolist() == [32, 0, 32, 32]  # each seed samples its own examples
    assert not stub.requests


@pytest.mark.slow
def test_llm_passes_the_plugin_check(stub):
    harness.check(f"llm[model=m,base_url={stub.url},shots=1]")
    assert stub.puzzle_requests


@pytest.mark.slow
def test_run_writes_table_a3_at_the_estimated_cost_and_stores_no_key(stub, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", FAKE_KEY)
    command = ["run", "--solvers", f"llm[model=m,mode=entangled,base_url={stub.url},shots=[0,3]]"]
    command += ["--tasks", "ood/size-arithmetic,ood/color-arithmetic", "--limit", 2]
    command += ["--jobs", 2, "--out", "out"]
    estimate = run_harness(*command, "--dry-run", cwd=tmp_path).stdout
    assert not stub.requests
    run_harness(*command, cwd=tmp_path)
    assert f"4 jobs to run, {len(stub.puzzle_requests)} requests" in estimate
    assert len(stub.puzzle_requests) == len({body["prompt"] for body in stub.puzzle_requests})
    [table] = (tmp_path / "out").rglob("tableA3*.csv")
    rows = csv.DictReader(table.read_text(encoding="utf-8").splitlines())
    assert [row["Examples"] for row in rows] == ["0", "3"]
    assert stub.authorization == f"Bearer {FAKE_KEY}"
    assert not any(FAKE_KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.slow
def test_failing_server_gives_no_accuracy(stub, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", FAKE_KEY)
    command = ["run", "--solvers", f"llm[model=m,base_url={stub.url},retries=0]"]
    command += ["--tasks", "x/range-50", "--limit", 1, "--out", "out"]
    stub.handler = make_echo_handler(lambda logprobs: [*logprobs[1:], -0.01])
    assert "does not score" in run_harness(*command, cwd=tmp_path, status=2).stderr
    stub.handler = handle_echo
    stub.set_puzzle_handler(lambda path, body: (500, {"error": stub.authorization}))
    process = run_harness(*command, cwd=tmp_path, status=1)
    assert "returned HTTP 500" in process.stderr and FAKE_KEY not in process.stdout + process.stderr
    assert not any(row["accuracy"] for row in read_summary(tmp_path / "out"))
    assert not any(FAKE_KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
