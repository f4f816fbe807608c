"""Worker processes, as the process that starts them sees them."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import psutil

from harness.evaluation.environment import SINGLE_THREAD_ENV
from harness.runner.processes import supervisor
from harness.runner.processes.worker_loop import READY_LINE, serve_calls
from harness.utils.paths import get_cache_directory

Item = TypeVar("Item")

# Not multiprocessing, which imports the user's script again, and refuses a daemonic parent.
_WORKER_CODE = (
    "import json, sys; sys.path[:], sys.argv[:] = json.loads(sys.stdin.buffer.readline()); "
    f"from {serve_calls.__module__} import serve_calls; serve_calls()"
)


class WorkerCrashError(Exception):
    """A worker process exited during a call. The message says how."""


class WorkerTimeoutError(Exception):
    """A worker process was ended, because it exceeded the timeout."""


class PoolClosedError(Exception):
    """The pool was closed before or during a call."""


def _describe_exit(status: int) -> str:
    with suppress(ValueError):
        return f"signal {signal.Signals(status - supervisor.SIGNAL_STATUS_OFFSET).name}"
    return f"exit status {status}"


class _WorkerProcess:
    """A worker under its supervisor, with this process's directory, environment and sys.path."""

    def __init__(self) -> None:
        python = [sys.executable, "-P"]
        cache = {"RAVEN_HARNESS_CACHE": str(get_cache_directory())}  # absolute: a job may chdir
        self._supervisor = subprocess.Popen(
            [*python, supervisor.__file__, str(os.getpid()), *python, "-c", _WORKER_CODE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **SINGLE_THREAD_ENV, **cache},
            # Ctrl-C, or a SIGKILL of this process's group, must leave the supervisor to clean up.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._calls = cast(IO[bytes], self._supervisor.stdin)
        self._replies = cast(IO[bytes], self._supervisor.stdout)
        self.owner: str | None = None
        self._is_ready = self._is_terminated = False
        search_path = [str(Path(entry).absolute()) for entry in sys.path]
        self._send_bytes(json.dumps([search_path, list(map(str, sys.argv))]).encode() + b"\n")

    @property
    def is_usable(self) -> bool:
        return not self._is_terminated and self._supervisor.poll() is None

    def _send_bytes(self, data: bytes) -> None:
        with suppress(OSError):  # the next read reports that the worker is gone
            self._calls.write(data)
            self._calls.flush()

    def _read_reply(self, timeout: float | None) -> tuple[str, Any]:
        timer = threading.Timer(min(timeout or 0, threading.TIMEOUT_MAX), self.terminate)
        timer.daemon = True
        if timeout:
            timer.start()
        try:
            return pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            if self._is_terminated:
                raise WorkerTimeoutError from None
            raise WorkerCrashError(_describe_exit(self._supervisor.wait())) from None
        finally:
            timer.cancel()
            if timeout:
                timer.join()  # or it could end the worker during its next job

    def stream_call(self, call: bytes, timeout: float | None) -> Iterator[Any]:
        while not self._is_ready and (line := self._replies.readline()):
            self._is_ready = line.endswith(READY_LINE)  # sitecustomize may print before it
        self._send_bytes(call)
        current_timeout = None
        while True:
            kind, value = self._read_reply(current_timeout)
            if kind == "end":
                return
            if kind == "timer":
                current_timeout = timeout and max(timeout, value)
                continue
            if kind == "last item":
                self.close()
            yield value
            if self._is_terminated:
                return

    def terminate(self) -> None:
        """Make the supervisor end the worker and its descendants. Any thread can call this."""
        self._is_terminated = True
        if sys.platform == "win32":  # where SIGTERM has no handler
            with suppress(psutil.Error):
                descendants = supervisor.list_descendants(self._supervisor.pid)
                supervisor.signal_processes(descendants, signal.SIGTERM)
        self._supervisor.terminate()

    def wait(self) -> None:
        self._supervisor.wait()

    def close(self) -> None:
        self.terminate()
        self.wait()
        for pipe in self._calls, self._replies:
            with suppress(OSError):
                pipe.close()


class WorkerPool:
    """The workers of one run, of which `initial_count` start at once, and others on demand.

    Several threads can use it. Each call has a worker to itself. A worker serves only one owner,
    because a plugin can change a library in ways that cannot be undone.
    """

    def __init__(self, initial_count: int = 0) -> None:
        self._lock, self._is_closed = threading.Lock(), False
        self._idle = [_WorkerProcess() for _ in range(initial_count)]
        self._busy: set[_WorkerProcess] = set()

    def _acquire_worker(self, owner: str) -> _WorkerProcess:
        with self._lock:
            if self._is_closed:
                raise PoolClosedError
            matches = [w for w in self._idle if w.is_usable and w.owner in (None, owner)]
            worker = matches[-1] if matches else _WorkerProcess()
            if matches:
                self._idle.remove(worker)
            elif self._idle:  # the new worker replaces one, to bound the memory
                self._idle.pop(0).close()
            worker.owner = owner
            self._busy.add(worker)
            return worker

    def stream_call(
        self,
        function: Callable[..., Iterable[Item]],
        *arguments: object,
        timeout: float | None,
        owner: str = "",
    ) -> Iterator[Item]:
        """Yield the items of `function(*arguments)` from a worker of `owner`.

        Each item has `timeout` seconds, and the processes that were started for it end before it is
        yielded. If that takes ending the worker, the iteration stops after that item, and the
        caller requests the rest again.

        Raises:
            WorkerCrashError, WorkerTimeoutError, PoolClosedError: The next item is lost.
        """
        call, worker = pickle.dumps((function, arguments)), self._acquire_worker(owner)
        try:
            yield from worker.stream_call(call, timeout)
        except BaseException:
            worker.close()
            if self._is_closed:
                raise PoolClosedError from None
            raise
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)

    def close(self) -> None:
        """End every worker and its descendants, and wait for that."""
        with self._lock:
            self._is_closed, idle, busy = True, list(self._idle), list(self._busy)
        for worker in idle + busy:
            worker.terminate()
        for worker in idle:
            worker.close()
        for worker in busy:  # the threads that read their pipes close them
            worker.wait()
