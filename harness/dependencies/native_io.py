"""Wrappers for the library functions that open files in native code, without an audit event."""

import importlib.abc
import importlib.machinery
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import reduce, wraps
from types import ModuleType
from typing import Any

# By module and function: the dependency kind of the paths among its arguments.
_FUNCTIONS = {
    "cv2": {"imread": "file", "imwrite": "written"},
    "h5py": {"File.__init__": "checked"},  # which also writes
    "onnxruntime": {"InferenceSession.__init__": "file"},
    "polars": dict.fromkeys(("read_csv", "read_parquet", "scan_csv", "scan_parquet"), "named"),
    "pyarrow.csv": {"read_csv": "file"},
    "pyarrow.feather": {"read_table": "file"},
    "pyarrow.parquet": {"read_table": "named", "ParquetFile.__init__": "file"},
    "safetensors": {"safe_open": "file", "serialize_file": "written"},
    "torch.serialization": {"_open_zipfile_writer": "written"},
}
PathCallback = Callable[[str, str], None]


def _wrap_function(function: Any, kind: str, on_path: PathCallback) -> Callable[..., Any]:
    @wraps(function, updated=())
    def report_paths(*arguments: Any, **options: Any) -> Any:
        paths = (
            item for item in [*arguments, *options.values()] if isinstance(item, str | os.PathLike)
        )
        if path := next(paths, None):
            on_path(kind, os.fsdecode(path))
        return function(*arguments, **options)

    return report_paths


def _wrap_module(module: ModuleType, on_path: PathCallback) -> None:
    for qualified_name, kind in _FUNCTIONS[module.__name__].items():
        *owners, name = qualified_name.split(".")
        with suppress(AttributeError, TypeError):  # another version of the library
            owner = reduce(getattr, owners, module)
            setattr(owner, name, _wrap_function(getattr(owner, name), kind, on_path))


class _WrappingFinder(importlib.abc.MetaPathFinder):
    def __init__(self, on_path: PathCallback) -> None:
        self._on_path = on_path

    def find_spec(self, name: str, path: Any, *_: Any) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in _FUNCTIONS else None
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            execute = spec.loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                _wrap_module(sys.modules[name], self._on_path)

            vars(spec.loader)["exec_module"] = execute_and_wrap
        return spec


def wrap_native_functions(on_path: PathCallback) -> None:
    """Make the known functions pass their kind and their path to `on_path`, once imported."""
    for name in _FUNCTIONS.keys() & sys.modules.keys():
        _wrap_module(sys.modules[name], on_path)
    sys.meta_path.insert(0, _WrappingFinder(on_path))
