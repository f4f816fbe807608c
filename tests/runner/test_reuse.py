"""Which stored results a run reuses, and the reason that it gives for the others."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness.results.store import Store
from tests.helpers.cli import make_small_dataset, write_plugin
from tests.helpers.llm_stub import make_echo_handler, run_stub_server

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files", "executed_jobs")


def run_small(solvers, data=None, **options):
    return harness.run(solvers, "id/2x2", data=data or make_small_dataset(), out="o", **options)


@pytest.mark.parametrize(
    "reason",
    [
        "helper.py has changed",
        "the puzzles have changed",
        "--force is given",
        "its file is corrupt",
        "it failed",
        "an earlier release stored it",
    ],
)
def test_run_and_dry_run_say_why_a_job_is_redone(reason, caplog, executed_jobs):
    Path("helper.py").write_text("K = 1")
    body = "assert helper.K" if "failed" not in reason else "1 / 0"
    (result,) = run_small(write_plugin(Path("p.py"), body, top="import helper")).results
    assert "Redoing" not in caplog.text
    options = {"data": make_small_dataset("puzzles" in reason), "force": "force" in reason}
    Path("helper.py").write_text("K = 2" if "helper" in reason else "K = 1  # unchanged")
    if "corrupt" in reason:
        Store(Path("o")).get_result_path(result.job).write_bytes(b"")
    if "release" in reason:
        Store(Path("o")).write_result(replace(result, dependencies=None))
    assert reason in harness.dry_run("p.py", "id/2x2", out="o", **options)["redone because"][0]
    run_small("p.py", **options)
    assert f"Redoing 1 job of p (id/2x2): {reason}" in caplog.text and len(executed_jobs) == 2


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pass", False),
        ("np.random.default_rng(0).random(), runtime.device", False),
        ("runtime.seed", True),
        ("np.random.random()", True),
        ("import random; random.random()", True),
        ("import pickle; pickle.dumps(runtime)", True),
    ],
)
def test_result_records_whether_it_depends_on_the_seed(body, expected):
    (result,) = run_small(write_plugin(Path("p.py"), body)).results
    assert result.is_seed_dependent == expected


@pytest.fixture
def server():
    with run_stub_server() as server:
        server.spec = f"llm[model=m,base_url={server.url}]"
        yield server


def negate_unless_probe(logprobs):
    return logprobs if len(logprobs) < 40 else [-20 - logprob for logprob in logprobs]


def test_served_model_is_part_of_the_identity_of_a_job(server, executed_jobs, caplog):
    first = run_small(server.spec, limit=2).records()
    assert run_small(server.spec, limit=2).records().equals(first) and len(executed_jobs) == 1
    server.handler = make_echo_handler(negate_unless_probe, model="successor")
    second = run_small(server.spec, limit=2, seeds=2).records()
    assert "has changed from stub to successor" in caplog.text
    assert set(second.score_0).isdisjoint(first.score_0) and second.seed.nunique() == 2
    assert harness.read_results("o").records().equals(second)


def test_row_never_averages_two_served_models(server, monkeypatch):
    write_result = Store.write_result

    def write_and_replace_model(store, result):
        write_result(store, result)
        server.handler = make_echo_handler(negate_unless_probe, model="successor")

    monkeypatch.setattr(Store, "write_result", write_and_replace_model)
    assert list(run_small(server.spec, limit=2, seeds=2).summary().status) == ["failed", "done"]
    assert list(harness.read_results("o").summary().seed) == [1]
    assert set(run_small(server.spec, limit=2, seeds=2).summary().status) == {"done"}


def test_force_replaces_cached_replies(server):
    first = run_small(server.spec, limit=2).records()
    request_count = len(server.puzzle_requests)
    server.handler = make_echo_handler(negate_unless_probe)  # under the same name
    forced = run_small(server.spec, limit=2, force=True).records()
    shutil.rmtree("o")
    assert run_small(server.spec, limit=2).records().equals(forced) and not forced.equals(first)
    assert len(server.puzzle_requests) == 2 * request_count


@pytest.mark.slow
def test_replaced_weights_of_a_local_model_redo_the_job():
    from tests.helpers.tiny_llm import save_tiny_model

    save_tiny_model(Path("model"))
    first = run_small("llm[backend=local,model=model]", limit=2).records()
    assert "stored" in set(
        harness.dry_run(
            "llm[backend=local,model=model]", "id/2x2", data=make_small_dataset(), limit=2, out="o"
        ).status
    )
    weights = Path("model/model.safetensors")
    status, data = weights.stat(), bytearray(weights.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    assert json.loads(data[8:start])
    data[start + 3 :: 4] = bytes(byte ^ 0x80 for byte in data[start + 3 :: 4])  # each float's sign
    Path("new").write_bytes(data)
    os.utime("new", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("new").replace(weights)
    assert not run_small("llm[backend=local,model=model]", limit=2).records().equals(first)
