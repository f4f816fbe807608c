"""A job can start processes, and they end with it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import harness
from tests.helpers.cli import HARNESS, make_small_dataset, wait_until, write_plugin
from tests.helpers.processes import (
    HOLD_GIL,
    SEGFAULT,
    START_CHILDREN,
    list_live_children,
    wait_for_exit,
)

pytestmark = [
    pytest.mark.usefixtures("in_empty_directory", "disable_report_files"),
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports every orphan"),
]
slow = pytest.mark.slow
USE_POOL = "with multiprocessing.get_context({!r}).Pool(1) as pool: x = pool.map(add, [1])"
POOLS = {
    "spawn": "multiprocessing.set_start_method('spawn')\n" + USE_POOL.format(None),
    "fork": USE_POOL.format("fork"),
    "forkserver": USE_POOL.format("forkserver"),
    "executor": "with futures.ProcessPoolExecutor(1) as pool: x = [*pool.map(add, [1])]",
    "joblib": "x = joblib.Parallel(2)([joblib.delayed(add)(1)])",
    "DataLoader": "import torch; x = [*torch.utils.data.DataLoader(Sums(), num_workers=1)]",
}
DEFINITIONS = """\
import joblib, multiprocessing, sibling
from concurrent import futures
def add(x): return sibling.double(x) + 1
class Sums:
    def __len__(self): return 1
    def __getitem__(self, index): return add(1)
"""


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[slow] * (kind != "spawn")) for kind in POOLS]
)
def test_consecutive_jobs_of_one_worker_use_process_pools(kind, tmp_path):
    body = f"{POOLS[kind]}\nassert x == [3]; pathlib.Path(f'{{os.getpid()}}.worker').touch()"
    plugin = write_plugin(tmp_path / "code" / "p.py", body, top=DEFINITIONS)
    (tmp_path / "code" / "sibling.py").write_text("def double(x): return 2 * x")
    report = harness.run(plugin, "id/center", data=make_small_dataset(), seeds=2, jobs=1)
    assert [result.message for result in report.results] == ["", ""]
    assert len([*tmp_path.glob("*.worker")]) == 1


UNGUARDED_SCRIPT = """
import multiprocessing
import numpy as np
import harness
import harness.report
harness.report.Report.write = lambda *_: []

print("started")
offset = None

def initialize(value):
    global offset
    offset = value

class Item:
    value = 1

def add(item):
    return item.value + offset, item

class Mine(harness.Solver):
    def fit(self, train, val, runtime):
        self.item = Item()

    def score(self, problems, runtime):
        for method in "fork", "spawn":
            with multiprocessing.get_context(method).Pool(1, initialize, [2]) as pool:
                total, item = pool.apply(add, [self.item])
            assert total == 3 and type(item) is Item
        return np.zeros((len(problems), 8))

data = harness.generate_data(count=20)
for result in harness.run(Mine(), "id/center,transfer/center/2x2", data=data).results:
    print(result.status, result.is_fit_reused, result.message)
"""


@slow
def test_pool_runs_the_definitions_of_a_script_without_a_main_guard():
    Path("script.py").write_text(UNGUARDED_SCRIPT)
    output = subprocess.check_output([sys.executable, "script.py"], text=True, timeout=120)
    assert output.split() == ["started", "done", "False", "done", "True"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        pytest.param(SEGFAULT, "SIGSEGV", marks=slow),
        pytest.param(HOLD_GIL, "timeout of 2 s", marks=slow),
    ],
    ids=["exception", "segfault", "timeout"],
)
def test_children_end_with_a_failed_job(statement, message, tmp_path):
    plugin = write_plugin(tmp_path / "p.py", START_CHILDREN + statement)
    timeout = 2 if statement == HOLD_GIL else None
    (result,) = harness.run(plugin, "id/center", data=make_small_dataset(), timeout=timeout).results
    assert message in result.message
    assert not list_live_children()


@slow
def test_children_end_before_the_next_job(tmp_path):
    body = f"""\
import psutil
assert not any(psutil.pid_exists(int(path.stem)) for path in pathlib.Path().glob('*.pid'))
{START_CHILDREN}"""
    plugin = write_plugin(tmp_path / "p.py", body)
    report = harness.run(plugin, "id/center", data=make_small_dataset(), seeds=2, jobs=1)
    assert [result.status for result in report.results] == ["done"] * 2


@slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_children_end_with_a_killed_run_whose_job_holds_the_gil(number, tmp_path):
    write_plugin(tmp_path / "p.py", START_CHILDREN + HOLD_GIL)
    run = psutil.Popen(
        [*HARNESS, "run", "--solvers", "p.py", "--tasks", "id/center", "--limit", "5"],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(Path("started").exists)
    descendants = run.children(recursive=True)
    os.killpg(run.pid, number)
    assert run.wait(60) != 0
    wait_for_exit([*descendants, *list_live_children()])
