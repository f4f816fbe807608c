"""What the processes that a job spawns are given, and that a forked process inherits by itself."""

import io
import multiprocessing.spawn
import pickle
import sys
from collections.abc import Callable
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from harness.dependencies.hooks import Listener, get_listener, set_listener
from harness.plugins.pickling import SolverPickler
from harness.plugins.snapshot_importer import FINDER, SourceFile, register_files

_pickled_definitions = b""


class _Call:
    """Calls `function` with `arguments` in the process that unpickles it."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._reduction = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduction


class _Inheritance(NamedTuple):
    """A spawned child's input: snapshot `files`, script `definitions`, the job's `listener`."""

    files: dict[str, SourceFile]
    definitions: bytes
    listener: Listener | None


def _collect_inheritance() -> _Inheritance:
    return _Inheritance(FINDER.files, _pickled_definitions, get_listener())


def _initialize_child(inheritance: _Inheritance) -> None:
    """Run in a spawned child, before it unpickles its target."""
    global _pickled_definitions
    register_files(inheritance.files)
    set_listener(inheritance.listener)
    if _pickled_definitions := inheritance.definitions:
        vars(sys.modules["__main__"]).update(pickle.loads(_pickled_definitions))
    install_spawn_hooks()


def _extend_preparation(get_data: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    # The child unpickles this before it sets sys.path, which may be how it finds the harness.
    set_path = _Call(exec, f"import sys; sys.path[:] = {list(map(str, sys.path))!r}", {})
    calls = set_path, _Call(_initialize_child, _collect_inheritance())
    return get_data(*arguments, **options) | {"raven_harness": calls}


def install_spawn_hooks() -> None:
    """Initialize each child that multiprocessing or joblib spawns from this process."""
    from joblib.externals.loky.backend import spawn as loky_spawn

    modules: list[Any] = [multiprocessing.spawn, loky_spawn]
    for module in modules:
        if not isinstance(module.get_preparation_data, partial):
            module.get_preparation_data = partial(_extend_preparation, module.get_preparation_data)


def _find_script_definitions(solver: object) -> dict[str, object]:
    definitions: dict[str, object] = {}

    class DefinitionFinder(SolverPickler):
        def reducer_override(self, part: Any) -> Any:
            is_definition = isinstance(part, type | FunctionType) or hasattr(
                type(part), "cache_info"
            )
            if is_definition and part.__module__ == "__main__" and "." not in part.__qualname__:
                definitions.setdefault(part.__qualname__, part)  # a cache, not its function
            return super().reducer_override(part)

    # The callback keeps arrays out of the pickle.
    DefinitionFinder(io.BytesIO(), protocol=5, buffer_callback=lambda _: None).dump(solver)
    return definitions


def expose_script_definitions(solver: object, is_fitted: bool = False) -> None:
    """Put in `__main__` the functions and classes that `solver` brought from a script or notebook.

    pickle, and so multiprocessing, finds them by name there. Spawned children get them as they
    were before the fit, as if they imported the script, so `is_fitted` updates only this process.
    """
    global _pickled_definitions
    definitions = _find_script_definitions(solver)
    vars(sys.modules["__main__"]).update(definitions)
    if not is_fitted:
        SolverPickler(file := io.BytesIO()).dump(definitions)
        _pickled_definitions = file.getvalue()


def reset_main_module() -> None:
    """Replace `__main__` with an empty module, which has no file for a spawned child to execute."""
    global _pickled_definitions
    sys.modules["__main__"], _pickled_definitions = ModuleType("__main__"), b""
