"""A real Dask scheduler and worker processes on 127.0.0.1."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import harness
from harness.runner.dispatch import call_where_jobs_run
from harness.runner.settings import Settings
from tests.helpers.cli import (
    HARNESS,
    assert_same_results,
    make_small_dataset,
    wait_until,
    write_plugin,
)
from tests.helpers.processes import HOLD_GIL, START_CHILDREN, list_live_children, wait_for_exit

pytest.importorskip("distributed", reason="needs the `cluster` extra")
LOOPBACK = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"


class Cluster:
    """A scheduler, and workers that each have a directory of their own in `directory`."""

    def __init__(self, directory):
        self.directory, self.processes = directory, []
        path = directory / "scheduler.json"
        self.scheduler = self.start_process("scheduler", "--port", "0", "--scheduler-file", path)
        wait_until(lambda: path.exists() and path.read_text().strip().endswith("}"))
        self.address = json.loads(path.read_text())["address"]

    def start_process(self, *arguments):
        directory = self.directory / f"node{len(self.processes)}"
        directory.mkdir()
        environment = {**os.environ, "RAVEN_HARNESS_CACHE": str(directory)}
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        self.processes.append(psutil.Popen(command, cwd=directory, env=environment))
        return self.processes[-1]

    def start_worker(self, nanny="--no-nanny"):
        return self.start_process("worker", self.address, nanny, "--nthreads", "1")


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


@pytest.mark.usefixtures("disable_report_files")
def test_killed_worker_and_separate_disks_change_no_result(cluster, tmp_path, monkeypatch):
    address, workers = cluster.address, {w.pid: w for w in [cluster.start_worker() for _ in "ab"]}
    block, blocked = tmp_path / "block", tmp_path / "blocked"
    blocked.mkdir()
    body = (
        f"while os.path.exists({str(block)!r}):"
        f" pathlib.Path({str(blocked)!r}, str(os.getpid())).touch(); time.sleep(0.02)\n"
        "return np.random.random((len(problems), 8)) * settings.K"
    )
    plugin = Path(write_plugin(tmp_path / "mine" / "p.py", body, top="import settings"))
    plugin.with_name("settings.py").write_text("K = 2")
    options = {"tasks": "id/center,id/2x2", "limit": 50, "seeds": 3}
    harness.run(str(plugin), out=tmp_path / "local", **options)

    # Once the run is planned its plugin is on no disk, so the workers must be sent it.
    def delete_plugin(*_):
        for path in plugin.parent.glob("*.py"):
            path.unlink()

    monkeypatch.setattr(harness.Solver, "preflight", delete_plugin)
    block.touch()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(
            harness.run, str(plugin), out=tmp_path / "remote", scheduler=address, **options
        )
        try:
            wait_until(lambda: any(blocked.iterdir()) or run.done())
            job_process = psutil.Process(int(next(blocked.iterdir()).name))
            next(workers[p.pid] for p in job_process.parents() if p.pid in workers).kill()
        finally:
            block.unlink()
        assert set(run.result(120).summary().status) == {"done"}
    assert not plugin.exists()
    assert_same_results(tmp_path / "local", tmp_path / "remote")


def test_invalid_scheduler_address_is_refused(tmp_path):
    with pytest.raises(harness.InputError, match="no Dask scheduler"):
        harness.run("chance", "id/center", scheduler="nonsense://127.0.0.1:1", out=tmp_path)
    assert not (tmp_path / "runs").exists()


USE_POOL = """\
import multiprocessing
with multiprocessing.get_context('spawn').Pool(1) as pool: assert pool.map(double, [1]) == [2]
"""
DOUBLE = "def double(x): return 2 * x"


@pytest.mark.slow
def test_job_under_a_nanny_starts_children_that_end_with_a_killed_client(cluster, tmp_path):
    cluster.start_worker("--nanny")
    directory = tmp_path / "node1"
    plugin = write_plugin(tmp_path / "p.py", USE_POOL + START_CHILDREN + HOLD_GIL, top=DOUBLE)
    options = "--solvers", plugin, "--tasks", "id/center", "--scheduler", cluster.address
    client = psutil.Popen([*HARNESS, "run", *options], cwd=tmp_path)
    cluster.processes.append(client)
    wait_until((directory / "started").exists)
    children = list_live_children(directory)
    client.kill()
    wait_for_exit(children)
    settings = Settings([], scheduler=cluster.address)
    assert call_where_jobs_run(settings, os.path.abspath, "x") == str(directory / "x")


@pytest.mark.slow
@pytest.mark.usefixtures("disable_report_files", "in_empty_directory")
def test_threaded_cluster_runs_jobs_in_other_processes_with_a_timeout(tmp_path):
    from distributed import LocalCluster

    body = f"os.chdir('/')\nif runtime.seed: {HOLD_GIL}"
    plugin = write_plugin(tmp_path / "p.py", body)
    addresses = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    known_children = set(psutil.Process().children())
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", **addresses
    ) as cluster:
        options = {"seeds": 2, "timeout": 1, "scheduler": cluster.scheduler_address}
        first, second = harness.run(plugin, "id/2x2", data=make_small_dataset(), **options).results
        wait_for_exit(set(psutil.Process().children()) - known_children)
    assert first.status == "done" and "timeout" in second.message
    assert Path.cwd() == tmp_path


@pytest.mark.slow
@pytest.mark.usefixtures("disable_report_files")
def test_run_reports_lost_workers_and_ends_with_the_scheduler(cluster, tmp_path, caplog):
    worker = cluster.start_worker()
    plugin = write_plugin(tmp_path / "p.py", "pathlib.Path('started').touch(); time.sleep(600)")
    options = {"data": make_small_dataset(), "out": tmp_path / "o", "scheduler": cluster.address}
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(harness.run, plugin, "id/center", **options)
        try:
            wait_until((tmp_path / "node1" / "started").exists)
            worker.kill()
            wait_until(lambda: "has lost all its workers" in caplog.text)
            cluster.start_worker()
            wait_until((tmp_path / "node2" / "started").exists)
        finally:
            cluster.scheduler.kill()
        with pytest.raises(ConnectionError, match="lost the Dask scheduler"):
            run.result(60)


@pytest.mark.slow
@pytest.mark.usefixtures("disable_report_files")
def test_stored_result_is_verified_on_the_disk_of_a_worker(cluster, tmp_path, caplog):
    path = Path(cluster.start_worker().cwd(), "w")
    body = "return np.full((len(problems), 8), np.loadtxt('w'))"
    plugin = write_plugin(tmp_path / "p.py", body)
    options = {"limit": 5, "scheduler": cluster.address, "out": tmp_path / "o"}
    for value in 1, 1, 2:
        path.write_text(str(value))
        assert set(harness.run(plugin, "id/center", **options).records().score_0) == {value}
    assert caplog.text.count("0 jobs to run") == caplog.text.count("w has changed") == 1
