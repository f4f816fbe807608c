"""Interception of this process's accesses to files and environment variables."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial, wraps
from pathlib import Path
from types import FrameType
from typing import Any, Protocol

from harness.dependencies.native_io import wrap_native_functions
from harness.plugins.installation import is_library_path
from harness.utils.paths import PACKAGE_DIRECTORY

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_NO_READ_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
# These read source files and search sys.path on behalf of any code.
_IGNORED_CALLERS = ("importlib.metadata", "inspect", "linecache", "pkgutil", "tokenize")
_IGNORED_PACKAGES = ("harness.plugins.", "harness.runner.")


class Listener(Protocol):
    """The receiver of the accesses."""

    def add_path(self, kind: str, path: str) -> None:
        """Record that `path` was used as dependency `kind`, or is "written" or "appended" to."""

    def add_variable(self, name: str) -> None:
        """Record that the environment variable `name` was read."""


class _ThreadState(threading.local):
    is_paused = False
    copied_variables: frozenset[str] | set[str] = frozenset()


_thread = _ThreadState()
_listeners: list[Listener] = []


@cache
def is_user_file(path: str) -> bool:
    """Return whether `path` is a solver's, or else neither a library's nor the harness's."""
    if path.startswith(f"{PACKAGE_DIRECTORY.parent / 'solvers'}{os.sep}"):
        return True
    return not is_library_path(path) and not path.startswith(f"{PACKAGE_DIRECTORY}{os.sep}")


def _classify_caller(frame: FrameType | None) -> str:
    """Return "user", "library", "importer" or "ignored" for the code that caused an access."""
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(("importlib._bootstrap", "_frozen_importlib")):
            return "importer"
        if module in _IGNORED_CALLERS or module.startswith(_IGNORED_PACKAGES):
            return "ignored"
        if module.partition(".")[0] not in sys.stdlib_module_names:
            return "user" if is_user_file(frame.f_code.co_filename) else "library"
        frame = frame.f_back
    return "library"


@contextmanager
def pause_listener() -> Iterator[None]:
    """Ignore this thread's accesses during the block."""
    _thread.is_paused = True
    try:
        yield
    finally:
        _thread.is_paused = False


def _notify(handler: Callable[..., None], *arguments: Any) -> None:
    """Call `handler` with the listener and the caller's class, unless it is paused."""
    if _listeners and not _thread.is_paused:
        with pause_listener():
            handler(_listeners[0], _classify_caller(sys._getframe(1).f_back), *arguments)


def _decode_path(path: Any) -> str:
    """Return `path` as text, or "" for a file descriptor."""
    with suppress(TypeError):
        return os.fsdecode(path)
    return ""


def _handle_open(listener: Listener, caller: str, path: Any, _: Any, flags: int) -> None:
    if caller == "ignored" or not (path := _decode_path(path)):
        return
    if "__pycache__" in path:
        if caller == "importer" and not flags & _WRITE_FLAGS and is_user_file(path):
            raise FileNotFoundError(path)  # so that the importer reads the source instead
        return
    if not flags & _NO_READ_FLAGS:
        listener.add_path("file", path)
    if flags & _WRITE_FLAGS:
        listener.add_path("appended" if flags & os.O_APPEND else "written", path)


def _handle_rename(listener: Listener, _: str, source: Any, target: Any, *rest: Any) -> None:
    for path in source, target:
        listener.add_path("written", _decode_path(path))


def _handle_mkdir(listener: Listener, _: str, path: Any, *rest: Any) -> None:
    if not os.path.lexists(path := _decode_path(path)):
        listener.add_path("appended", path)


def _handle_listing(listener: Listener, caller: str, path: Any) -> None:
    path = "." if path is None else _decode_path(path)
    if caller == "user" or (caller == "library" and path not in (".", *sys.path)):
        listener.add_path("listing", path)


def _handle_native_read(listener: Listener, _: str, path: Any) -> None:
    listener.add_path("checked", _decode_path(path))


def _handle_native_call(listener: Listener, _: str, kind: str, path: str) -> None:
    listener.add_path(kind, path)


def _handle_import(listener: Listener, _: str, name: str, extension: Any, *rest: Any) -> None:
    listener.add_path("file", _decode_path(extension))


def _handle_process(listener: Listener, caller: str, _: Any, arguments: Any, *rest: Any) -> None:
    texts = map(_decode_path, arguments if isinstance(arguments, list | tuple) else [arguments])
    for word in (part for text in texts for part in (text, *text.split())):
        if caller == "user" and os.path.isfile(word):  # noqa: PTH113 (it never raises)
            listener.add_path("checked", word)


def _handle_stat(listener: Listener, caller: str, path: Any) -> None:
    # A library often tests a file before its native code reads it.
    path = _decode_path(path)
    is_data = caller == "library" and os.path.isfile(path)  # noqa: PTH113
    if (caller == "user" or is_data) and Path(path).suffix != ".py":
        listener.add_path("checked", path)


def _handle_variable(listener: Listener, caller: str, name: Any) -> None:
    if name in _thread.copied_variables:
        _thread.copied_variables -= {name}
    elif caller == "user" and isinstance(name, str):
        listener.add_variable(name)


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _handle_open,
    "os.mkdir": _handle_mkdir,
    "os.rename": _handle_rename,
    "os.listdir": _handle_listing,
    "os.scandir": _handle_listing,
    "sqlite3.connect": _handle_native_read,
    "ctypes.dlopen": _handle_native_read,
    "import": _handle_import,
    "subprocess.Popen": _handle_process,
}


@cache
def _install_hooks() -> None:
    """Add the audit hook, and wrap the functions that raise no audit event."""
    stat, environ_class = os.stat, os._Environ
    get_variable, iterate_variables = environ_class.__getitem__, environ_class.__iter__

    def audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _HANDLERS:
            _notify(_HANDLERS[event], *arguments)

    @wraps(stat)
    def record_stat(path: Any, **options: Any) -> os.stat_result:
        _notify(_handle_stat, path)
        return stat(path, **options)

    def record_variable(environ: Any, name: Any) -> Any:
        _notify(_handle_variable, name)
        return get_variable(environ, name)

    def record_iteration(environ: Any) -> Iterator[Any]:
        # A copy for a child process reads every variable, and depends on none in particular.
        _thread.copied_variables = set(iterate_variables(environ))
        return iterate_variables(environ)

    sys.addaudithook(audit_event)
    wrap_native_functions(partial(_notify, _handle_native_call))
    os.stat = record_stat
    for functions in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
        functions.update([record_stat] * (stat in functions))
    for name, method in ("__getitem__", record_variable), ("__iter__", record_iteration):
        setattr(environ_class, name, method)


def set_listener(listener: Listener | None) -> None:
    """Send all later accesses to `listener`, or to nothing if it is None."""
    _install_hooks()
    _thread.copied_variables = frozenset()
    _listeners[:] = [listener] if listener else []


def get_listener() -> Listener | None:
    """Return the receiver of this process's accesses, if any."""
    return _listeners[0] if _listeners else None
