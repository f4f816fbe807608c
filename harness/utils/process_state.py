"""Saving and restoring the process-wide settings that a solver's code can change."""

import builtins
import decimal
import gc
import locale
import logging
import multiprocessing
import os
import random
import signal
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np


class _Setting(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], object]
    default: Any = None  # the value after import, for a library that is imported on use


def _make_attribute_setting(owner: object, name: str, default: Any = None) -> _Setting:
    return _Setting(partial(getattr, owner, name, None), partial(setattr, owner, name), default)


def _make_list_setting(owner: object, name: str) -> _Setting:
    def write_list(items: list[Any]) -> None:
        getattr(owner, name)[:] = items

    return _Setting(lambda: list(getattr(owner, name)), write_list)


def _make_functions_setting(module: object) -> _Setting:
    """Return the setting that undoes monkeypatching of the functions of `module`."""
    namespace = vars(module)
    names = [name for name, value in namespace.items() if callable(value) and name[0] != "_"]
    return _Setting(lambda: {n: namespace[n] for n in names if n in namespace}, namespace.update)


def _write_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _read_umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


def _write_warning_filters(filters: list[Any]) -> None:
    warnings.resetwarnings()  # invalidates the cached decisions
    warnings.filters[:] = filters  # type: ignore[index]


def _read_signal_handlers() -> dict[int, Any]:
    return {number: signal.getsignal(number) for number in signal.valid_signals()}


def _write_signal_handlers(handlers: dict[int, Any]) -> None:
    if threading.current_thread() is threading.main_thread():
        for number, handler in handlers.items():
            if handler is not None and handler != signal.getsignal(number):
                signal.signal(number, handler)


def _list_python_settings() -> list[_Setting]:
    attributes = "stdin", "stdout", "stderr", "excepthook"
    return [
        _Setting(os.getcwd, os.chdir),
        _Setting(lambda: dict(os.environ), _write_environment),
        _Setting(_read_umask, os.umask),
        *(_make_attribute_setting(sys, name) for name in attributes),
        *(_make_list_setting(sys, name) for name in ("path", "argv")),
        *map(_make_functions_setting, (builtins, random, np, np.random)),
        _Setting(sys.getrecursionlimit, sys.setrecursionlimit),
        _Setting(gc.isenabled, lambda is_enabled: gc.enable() if is_enabled else gc.disable()),
        _Setting(lambda: list(warnings.filters), _write_warning_filters),
        _Setting(_read_signal_handlers, _write_signal_handlers),
        _Setting(
            partial(multiprocessing.get_start_method, allow_none=True),
            partial(multiprocessing.set_start_method, force=True),
        ),
        _Setting(*[partial(locale.setlocale, locale.LC_ALL)] * 2),
        _Setting(lambda: decimal.getcontext().copy(), lambda c: decimal.setcontext(c.copy())),
        _Setting(socket.getdefaulttimeout, socket.setdefaulttimeout),
        _make_attribute_setting(tempfile, "tempdir"),
        _make_list_setting(logging.root, "handlers"),
        _Setting(lambda: logging.root.level, logging.root.setLevel),
        _Setting(lambda: logging.root.manager.disable, logging.disable),
        _Setting(np.geterr, lambda modes: np.seterr(**modes)),
        _Setting(np.get_printoptions, lambda options: np.set_printoptions(**options)),
    ]


def _list_posix_settings() -> list[_Setting]:
    import resource

    limits = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]
    return [
        *(
            _Setting(partial(resource.getrlimit, limit), partial(resource.setrlimit, limit))
            for limit in limits
        ),
        _Setting(
            partial(signal.pthread_sigmask, signal.SIG_BLOCK, []),
            partial(signal.pthread_sigmask, signal.SIG_SETMASK),
        ),
        _Setting(
            lambda: signal.getitimer(signal.ITIMER_REAL)[0] > 0,
            lambda is_pending: is_pending or signal.alarm(0),
        ),
    ]


def _list_torch_settings(torch: Any) -> list[_Setting]:
    cudnn, cpu = torch.backends.cudnn, torch.device("cpu")
    return [
        _Setting(torch.get_default_dtype, torch.set_default_dtype, torch.float32),
        _Setting(
            torch.get_default_device,
            lambda device: torch.set_default_device(None if device == cpu else device),
            cpu,
        ),
        _Setting(torch.is_grad_enabled, torch.set_grad_enabled, True),
        _Setting(torch.is_anomaly_enabled, torch.set_anomaly_enabled, False),
        _Setting(
            lambda: (
                torch.are_deterministic_algorithms_enabled(),
                torch.is_deterministic_algorithms_warn_only_enabled(),
            ),
            lambda flags: torch.use_deterministic_algorithms(flags[0], warn_only=flags[1]),
            (False, False),
        ),
        _Setting(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
        _Setting(lambda: sys.float_info.min / 2 == 0, torch.set_flush_denormal, False),
        *(
            _Setting(
                partial(torch.is_autocast_enabled, device),
                partial(torch.set_autocast_enabled, device),
                False,
            )
            for device in ("cpu", "cuda")
        ),
        _make_attribute_setting(cudnn, "enabled", True),
        _make_attribute_setting(cudnn, "benchmark", False),
        _make_attribute_setting(cudnn, "deterministic", False),
        _make_attribute_setting(cudnn, "allow_tf32", True),
        _make_attribute_setting(torch.backends.mkldnn, "enabled", True),
    ]


def _list_sklearn_settings(sklearn: Any) -> list[_Setting]:
    default = dict(sklearn._config._global_config)
    return [_Setting(sklearn.get_config, lambda config: sklearn.set_config(**config), default)]


_BASE_SETTINGS = _list_python_settings() + (_list_posix_settings() if os.name == "posix" else [])
_LIBRARY_SETTINGS = {"torch": cache(_list_torch_settings), "sklearn": cache(_list_sklearn_settings)}


def _iterate_settings() -> Iterator[_Setting]:
    yield from _BASE_SETTINGS
    for name, list_settings in _LIBRARY_SETTINGS.items():
        if library := sys.modules.get(name):
            yield from list_settings(library)


def _read_setting(setting: _Setting) -> Any:
    try:
        return setting.read()
    except (OSError, RuntimeError):  # the working directory is deleted; torch's flags conflict
        return None


class ProcessState:
    """The settings of Python, NumPy, torch and scikit-learn at the time of construction."""

    def __init__(self) -> None:
        self._values = {id(setting): _read_setting(setting) for setting in _iterate_settings()}

    def restore(self) -> bool:
        """Write back each changed setting, and return whether all could be written.

        A library that was imported since the construction gets its defaults.
        """
        failure_count = 0
        for setting in _iterate_settings():
            value = self._values.get(id(setting), setting.default)
            if _read_setting(setting) != value:
                failure_count += 1
                with suppress(Exception):  # such as a hard resource limit that was lowered
                    setting.write(value)
                    failure_count -= 1
        return not failure_count


@contextmanager
def preserve_process_state() -> Iterator[None]:
    """Undo the block's changes to the settings of ProcessState."""
    state = ProcessState()
    try:
        yield
    finally:
        state.restore()
