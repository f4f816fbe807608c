"""Detection of what a job leaves in its worker and ProcessState cannot undo."""

import gc
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from harness.plugins.installation import get_module_file
from harness.plugins.snapshot_importer import FINDER
from harness.runner.processes.supervisor import list_descendants

_THREAD_EXIT_SECONDS = 0.2


def _is_resource_tracker(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return ".resource_tracker import main" in " ".join(process.cmdline())
    return False


def _identify_streams() -> list[object]:
    """Return a value that changes if a standard stream is closed or its descriptor is replaced."""
    try:
        files = [os.fstat(descriptor) for descriptor in range(3)]
        return [sys.stdout.closed, sys.stderr.closed, *((f.st_dev, f.st_ino) for f in files)]
    except (OSError, ValueError):
        return []


class LeftoverDetector:
    """Compares this worker with its state at construction, before any job."""

    def __init__(self) -> None:
        self._supervisor_pid = os.getppid()  # it adopts the orphans
        self._processes = set(list_descendants(self._supervisor_pid))
        self._threads = set(threading.enumerate())
        self._streams = _identify_streams()
        self._search_path = set(sys.path)

    def _list_new_processes(self) -> list[psutil.Process]:
        processes = set(list_descendants(self._supervisor_pid)) - self._processes
        # A resource tracker holds no state of a job, and the next job needs it.
        return [process for process in processes if not _is_resource_tracker(process)]

    def _list_new_threads(self) -> list[threading.Thread]:
        threads = set(threading.enumerate()) - self._threads
        # A _DummyThread stands for a native thread, and tqdm's monitor only redraws progress bars.
        return [item for item in threads if type(item).__name__ not in ("_DummyThread", "TMonitor")]

    def has_changed_streams(self) -> bool:
        """Return whether a standard stream is closed, or leads to another file."""
        return _identify_streams() != self._streams

    def has_imports_from_added_paths(self) -> bool:
        """Return whether a module is loaded from an entry that a job added to sys.path.

        It would shadow another solver's module of that name, unless a snapshot has it.
        """
        added = {Path(str(entry)).absolute() for entry in sys.path}
        added -= set(map(Path, self._search_path))
        for name in list(sys.modules) if added else ():
            if name not in FINDER.files and (file := get_module_file(name)):
                depth = name.count(".") + (Path(file).stem == "__init__")
                if added.intersection(Path(file).absolute().parents[depth : depth + 1]):
                    return True
        return False

    def stop_idle_helpers(self) -> bool:
        """Stop what libraries keep for reuse, and return whether no new process or thread is left.

        No other process is killed here: a pool whose processes die restarts them, or deadlocks.
        """
        loky = sys.modules.get("joblib.externals.loky.reusable_executor")
        if executor := getattr(loky, "_executor", None):
            # joblib starts another on its next use. Its `terminate` also removes temporary files.
            getattr(executor, "terminate", executor.shutdown)(kill_workers=True)
        if processes := self._list_new_processes():
            gc.collect()  # an unreachable pool or DataLoader ends its own processes
            processes = self._list_new_processes()
        forkserver = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
        if forkserver and [process.pid for process in processes] == [forkserver._forkserver_pid]:
            forkserver._stop()
        elif processes:
            return False
        deadline = time.monotonic() + _THREAD_EXIT_SECONDS
        while self._list_new_threads() and time.monotonic() < deadline:
            time.sleep(0.005)
        return not self._list_new_threads()
