"""The main loop of a worker process. It reads calls from stdin, and writes replies to stdout."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, Literal

from harness.runner.processes.inheritance import install_spawn_hooks, reset_main_module
from harness.runner.processes.leftovers import LeftoverDetector
from harness.utils.process_state import ProcessState

READY_LINE = b"raven-harness worker is ready\n"
ReplyKind = Literal["timer", "item", "last item", "end"]
"""A "timer" restarts the timeout, with a minimum. After "last item", the worker is replaced."""

_MIN_IMPORT_TIMEOUT_SECONDS = 120.0
_replies: BinaryIO | None = None


def _send_reply(kind: ReplyKind, value: object = None) -> None:
    if _replies:
        _replies.write(pickle.dumps((kind, value)))
        _replies.flush()


@contextmanager
def exclude_from_timeout() -> Iterator[None]:
    """Give the block, which imports libraries, a timeout of its own, and then restart the job's."""
    _send_reply("timer", _MIN_IMPORT_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        _send_reply("timer", 0)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Return the pipes on stdin and stdout, as descriptors that no child process keeps."""
    calls, replies, null = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.dup2(2, 1)  # stdout is reserved for the tables

    def release_pipes() -> None:
        # Read-only, so a forked child that returns into this loop fails to reply, and exits.
        for descriptor in calls, replies:
            with suppress(OSError):
                os.dup2(null, descriptor, inheritable=False)

    if sys.platform != "win32":
        os.register_at_fork(after_in_child=release_pipes)
    return os.fdopen(calls, "rb"), os.fdopen(replies, "wb")


def _serve_call(
    detector: LeftoverDetector,
    function: Callable[..., Iterable[object]],
    arguments: tuple[Any, ...],
) -> None:
    """Send each item of `function(*arguments)`, and undo its effects on this process."""
    reset_main_module()
    state = ProcessState()
    _send_reply("timer", 0)
    for item in function(*arguments):
        is_reusable = not detector.has_imports_from_added_paths()
        is_reusable &= state.restore() and not detector.has_changed_streams()
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError, ValueError):
                stream.flush()
        is_reusable = is_reusable and detector.stop_idle_helpers()
        _send_reply("item" if is_reusable else "last item", item)
        if not is_reusable:
            return
        _send_reply("timer", 0)
    _send_reply("end")


def serve_calls() -> None:
    """Serve calls until stdin is closed."""
    global _replies
    calls, _replies = _take_pipes()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # even if the parent ignores it
    faulthandler.enable()
    gc.set_threshold(20_000)  # importing torch and compiling kernels allocate millions of objects
    install_spawn_hooks()
    detector = LeftoverDetector()
    try:
        _replies.write(READY_LINE)
        while True:
            _replies.flush()
            _serve_call(detector, *pickle.load(calls))
    except (EOFError, OSError):  # the other end of a pipe is closed
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # a normal exit would wait for a job's threads and processes
