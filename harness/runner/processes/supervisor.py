"""The parent of a worker. It ends the worker and all of its descendants.

It does so when the worker exits, on SIGTERM, and when the process that started it is gone. A thread
in the worker could not, because native code can hold the GIL or crash. This file runs as a script,
so that it imports neither the harness nor NumPy.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue

import psutil

SIGNAL_STATUS_OFFSET = 128  # as in a shell, the exit status for signal N is 128 + N
_PR_SET_CHILD_SUBREAPER = 36
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows, SIGTERM kills
_POLL_SECONDS = 0.2
_GRACE_SECONDS = 1.0


def is_alive(process: psutil.Process) -> bool:
    """Return whether `process` is running, and is not a zombie."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def list_descendants(pid: int) -> list[psutil.Process]:
    """Return the live descendants of the process `pid`."""
    return list(filter(is_alive, psutil.Process(pid).children(recursive=True)))


def signal_processes(processes: Iterable[psutil.Process], number: int) -> None:
    """Send the signal `number` to those of `processes` that still exist."""
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _wait_for_worker(worker: "subprocess.Popen[bytes]", statuses: "SimpleQueue[int]") -> None:
    if sys.platform == "win32":
        return statuses.put(worker.wait())
    with suppress(ChildProcessError):
        while True:  # also reaps the adopted orphans
            pid, status = os.wait()
            if pid == worker.pid:
                code = os.waitstatus_to_exitcode(status)
                statuses.put(code if code >= 0 else SIGNAL_STATUS_OFFSET - code)


def _end_descendants(worker: "subprocess.Popen[bytes]") -> None:
    descendants = list_descendants(os.getpid())
    signal_processes((item for item in descendants if item.pid == worker.pid), _KILL)
    # SIGTERM first: resource trackers ignore it, and remove shared memory when the others exit.
    signal_processes(descendants, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(is_alive, descendants)) and time.monotonic() < deadline:
        time.sleep(0.005)
    if sys.platform != "win32":
        with suppress(OSError):  # on macOS, only the group identifies orphans
            os.killpg(worker.pid, signal.SIGKILL)
    signal_processes(descendants, _KILL)
    deadline = time.monotonic() + _GRACE_SECONDS
    while (descendants := list_descendants(os.getpid())) and time.monotonic() < deadline:
        signal_processes(descendants, _KILL)


def supervise_worker(owner_pid: int, command: list[str]) -> int:
    """Run `command` while the process `owner_pid` lives, and return its exit status."""
    statuses: SimpleQueue[int] = SimpleQueue()
    owner = psutil.Process(owner_pid)
    signal.signal(signal.SIGTERM, lambda number, _: statuses.put(SIGNAL_STATUS_OFFSET + number))
    if sys.platform == "linux":  # adopt orphans, including those that start their own session
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    worker = subprocess.Popen(command, stdin=0, stdout=1, process_group=0)
    threading.Thread(target=_wait_for_worker, args=(worker, statuses), daemon=True).start()
    try:
        while is_alive(owner):
            with suppress(Empty):
                return statuses.get(timeout=_POLL_SECONDS)
        return 1
    finally:
        _end_descendants(worker)


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        os._exit(supervise_worker(int(sys.argv[1]), sys.argv[2:]))
