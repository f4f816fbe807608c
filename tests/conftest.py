import os
from collections import defaultdict

import pytest
from hypothesis import settings

from harness.dependencies import tracker
from harness.runner.executors import process_pool
from harness.runner.executors.request_runner import run_request
from harness.utils.process_state import ProcessState

pytest_plugins = ["tests.helpers.loopback_only"]

settings.register_profile("deterministic", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("deterministic")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor write the user's cache."""
    os.environ["RAVEN_HARNESS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def disable_report_files(monkeypatch):
    """Skip the report files, whose plots take longer than the small runs of the tests."""
    monkeypatch.setattr("harness.report.Report.write", lambda *_: [])


class InProcessPool:
    """A WorkerPool that starts no process."""

    def __init__(self, initial_count=0):
        pass

    def stream_call(self, function, *arguments, timeout, owner=""):
        state = ProcessState()
        for item in function(*arguments):
            state.restore()
            yield item

    def close(self):
        pass


@pytest.fixture
def check_in_process(monkeypatch):
    """Run `check` in this process, which has imported the libraries already."""
    monkeypatch.setattr("harness.runner.check.WorkerPool", InProcessPool)


@pytest.fixture
def executed_jobs(monkeypatch):
    """Run jobs in this process, and list each as (solver, task)."""
    jobs = []

    def run_in_process(requests, load_tasks, worker_count, timeout):
        monkeypatch.setattr(tracker, "_imported_modules", defaultdict(set))
        monkeypatch.setattr(tracker, "_opened_files", defaultdict(dict))
        for request in requests:
            jobs.extend((job.solver, job.task) for job in request.jobs)
            yield from run_request(InProcessPool(), request, load_tasks(request.task_ids), timeout)

    monkeypatch.setattr(process_pool, "run_locally", run_in_process)
    return jobs
