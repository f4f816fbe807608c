"""Whatever a job changes, raises or waits for affects no other job."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.utils.paths import get_cache_directory
from tests.helpers.cli import make_small_dataset, write_plugin
from tests.helpers.processes import HOLD_GIL
from tests.runner.test_worker import SHARING_TASKS, WRITE_CHECKPOINT, read_fits, write_learner

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files")
IMPORTS = "import multiprocessing, signal, sys, threading, warnings"
OBSERVE_STATE = """\
print('text'); os.write(2, b'text'); np.log(np.zeros(1))
assert os.path.exists('observer.py') and 'CHANGED' not in os.environ
assert threading.active_count() == 1 and not multiprocessing.get_start_method(True)
assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL and 'helper' not in sys.modules
pathlib.Path(f'{os.getpid()}.worker').touch()"""


def run_before_observer(statements):
    """Return the results of one job per statement, each followed by an observer in its worker."""
    bodies = [body for statement in statements for body in (statement, OBSERVE_STATE)]
    fields = "panel: int = 7; index: int = 0"
    plugin = write_plugin(Path("observer.py"), f"exec({bodies!r}[self.index])", fields, IMPORTS)
    solvers = [f"{plugin}[index={index}]" for index in range(len(bodies))]
    results = harness.run(solvers, "id/center", data=make_small_dataset(), jobs=1).results
    assert [result.message for result in results[1::2]] == [""] * len(statements)
    return results[::2]


def test_changed_process_state_is_restored_in_the_same_worker():
    results = run_before_observer(
        [
            "os.chdir('/'); os.environ['CHANGED'] = '1'; sys.path.reverse(); sys.stdout = None",
            "np.seterr(all='raise'); warnings.simplefilter('error')",
            "multiprocessing.set_start_method('spawn'); signal.signal(signal.SIGTERM, print)",
        ]
    )
    assert {result.status for result in results} == {"done"}
    assert len([*Path().glob("*.worker")]) == 1


@pytest.mark.slow
def test_worker_is_replaced_after_a_change_that_cannot_be_undone():
    Path("library").mkdir()
    Path("library/helper.py").touch()
    results = run_before_observer(
        [
            "sys.stdout.close()",
            "os.close(2)",
            "threading.Thread(target=time.sleep, args=[600]).start()",
            "sys.path.append('library'); __import__('helper')",
        ]
    )
    assert {result.status for result in results} == {"done"}


def test_patched_library_affects_no_other_solver():
    write_plugin(Path("patch.py"), "np.linalg.norm = lambda x: 0")
    write_plugin(Path("other.py"), "assert np.linalg.norm([1])")
    report = harness.run("patch.py,other.py", "id/center", data=make_small_dataset(), jobs=1)
    assert list(report.summary().status) == ["done", "done"]


def test_any_exception_fails_only_its_job_with_safe_text():
    expected = {
        "raise KeyboardInterrupt": "KeyboardInterrupt",
        "os.kill(os.getpid(), signal.SIGINT); time.sleep(60)": "KeyboardInterrupt",
        "raise GeneratorExit": "GeneratorExit",
        "raise type('Odd', (Exception,), {'__str__': lambda self: 1 / 0})": "Odd",
        "raise ValueError('\\udc80 \\x1b[2J')": "\\udc80 \\x1b[2J",
    }
    results = run_before_observer(expected)
    for result, text in zip(results, expected.values(), strict=True):
        assert result.status == "failed" and text in result.message
        assert "in score" in result.traceback
        assert not re.search("[\x1b\udc80]", result.message + result.traceback)


@pytest.mark.usefixtures("executed_jobs")
def test_job_that_reuses_a_fit_gets_the_process_state_of_that_fit():
    score = "value = len(os.environ['SET_BY_FIT']); os.environ['SET_BY_FIT'] += 'x'"
    plugin = write_learner("os.environ['SET_BY_FIT'] = 'x'", score)
    first, second = harness.run(plugin, SHARING_TASKS, data=make_small_dataset()).results
    assert second.is_fit_reused and np.array_equal(first.records.scores, second.records.scores)


def test_timeout_fails_one_job_of_a_shared_fit_and_keeps_its_checkpoints(monkeypatch, tmp_path):
    monkeypatch.setenv("RAVEN_HARNESS_CACHE", str(tmp_path / "cache"))
    fit = "runtime.checkpoints.exists() or " + f"[{WRITE_CHECKPOINT.replace(';', ',')}]"
    hang = f"import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); {HOLD_GIL}"
    plugin = write_learner(fit, f"if problems.layout.name == 'center': {hang}")
    first, second = harness.run(plugin, SHARING_TASKS, data=make_small_dataset(), timeout=1).results
    assert (first.status, second.status) == ("failed", "done")
    assert first.message == "it ran longer than the timeout of 1 s"
    assert len(read_fits()) == 2  # one per job, so the first was not retried
    assert len([*get_cache_directory().glob("checkpoints/*/a")]) == 1


@pytest.mark.slow
def test_imports_do_not_count_toward_the_timeout(tmp_path):
    top = f"time.sleep(2 * (os.getpid() != {os.getpid()}))"
    plugin = write_plugin(tmp_path / "p.py", top=top)
    (result,) = harness.run(plugin, "id/center", data=make_small_dataset(), timeout=1).results
    assert result.status == "done"
