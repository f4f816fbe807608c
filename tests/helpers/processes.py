"""Plugins that start processes, and checks on what remains of them."""

from pathlib import Path

import psutil

from harness.runner.processes.supervisor import is_alive
from tests.helpers.cli import wait_until

START_CHILDREN = """\
import multiprocessing, subprocess
fork = multiprocessing.get_context('fork').Process(target=time.sleep, args=[600]); fork.start()
deaf = subprocess.Popen(['sh', '-c', 'trap "" TERM; exec sleep 600'])
orphan = subprocess.check_output('sleep 600 >&2 & echo $!', shell=True, start_new_session=True)
for pid in fork.pid, deaf.pid, int(orphan): pathlib.Path(f'{pid}.pid').touch()
pathlib.Path('started').touch()
"""
"""A plugin's body that leaves a fork, a process that ignores SIGTERM, and an orphan."""

HOLD_GIL = "import ctypes; ctypes.PyDLL(None).sleep(600)"
SEGFAULT = "import ctypes; ctypes.string_at(0)"


def list_live_children(directory="."):
    """Return the processes that START_CHILDREN recorded in `directory`, and that still run."""
    pids = {int(path.stem) for path in Path(directory).glob("*.pid")}
    assert pids
    return [item for item in psutil.process_iter() if item.pid in pids and is_alive(item)]


def wait_for_exit(processes):
    wait_until(lambda: not any(map(is_alive, processes)))
