"""Everything that the jobs of one fit depend on, collected in their worker."""

import dataclasses
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from harness.core.parameters import get_annotation, get_fields
from harness.core.solver import Solver
from harness.dependencies.changes import read_values
from harness.dependencies.file_state import MISSING
from harness.dependencies.hooks import is_user_file, pause_listener, set_listener
from harness.dependencies.libraries import get_library_version, list_libraries
from harness.dependencies.recorder import Recorder
from harness.plugins.installation import (
    find_distributions,
    find_root,
    get_module_file,
    is_excluded_module,
)
from harness.plugins.solver_config import SolverConfig
from harness.plugins.syntax import list_strings
from harness.results.dependencies import UNSTABLE, Dependencies, split_key

_MAX_ITEM_COUNT = 1000
_NO_INPUT_SUFFIXES = (".py", ".log", ".md", ".html", ".pdf", ".png", ".svg", ".tex")

# A worker serves one run. What a library imported or read for a solver's first job, it may still
# hold in the later ones, which therefore inherit these dependencies. By solver label.
_imported_modules: dict[str, set[str]] = defaultdict(set)
_opened_files: dict[str, Dependencies] = defaultdict(dict)
_get_library_version = cache(get_library_version)


def _iterate_paths(values: Iterable[Any], depth: int = 3) -> Iterator[str]:
    """Yield the strings and paths in `values`, and in the containers among them."""
    for value in values:
        if isinstance(value, PurePath) or (isinstance(value, str) and re.search(r"\w", value)):
            if len(text := str(value)) < 4096 and "\n" not in text:
                yield os.path.expanduser(text)  # noqa: PTH111 (it never raises)
        elif depth and type(value) in (list, tuple, set, dict) and len(value) <= _MAX_ITEM_COUNT:
            yield from _iterate_paths(value.values() if type(value) is dict else value, depth - 1)
        elif depth and dataclasses.is_dataclass(value) and not isinstance(value, type):
            yield from _iterate_paths(getattr(value, "__dict__", {}).values(), depth - 1)


def _list_parameter_values(solver: Solver) -> list[Any]:
    """Return the attributes of `solver` that can name an input."""
    ignored = [
        name
        for name, field in get_fields(solver).items()
        if field.metadata.get("transport") or "Literal[" in str(get_annotation(type(solver), name))
    ]
    return [value for name, value in vars(solver).items() if name not in ignored]


class Tracker:
    """The dependencies of the solver of `config`."""

    def __init__(self, config: SolverConfig) -> None:
        self._config = config
        self._recorder = Recorder(file.path for file in config.plugin.source.files.values())
        self._initial_modules = set(sys.modules)
        self._strings: set[str] = set()
        self._imports = {name.partition(".")[0] for name in config.state_modules}
        self._imports |= config.plugin.source.imports

    @contextmanager
    def record_accesses(self, journals: Sequence[Path]) -> Iterator[None]:
        """Record the files and the environment variables that the block uses, in `journals`."""
        self._recorder.use_journals(journals)
        set_listener(self._recorder)
        try:
            yield
        finally:
            set_listener(None)

    def add_solver(self, solver: Solver) -> None:
        """Record the libraries and the paths that the new `solver` names, for native readers."""
        with pause_listener():
            self._add_named_paths(solver)
            self._recorder.add_values(self._read_libraries())

    def _add_named_paths(self, solver: Solver) -> None:
        source = self._config.plugin.source
        for text in _iterate_paths(_list_parameter_values(solver)):
            self._strings.add(text)
            # An absent file counts only if a parameter names it: other text may be a secret.
            is_file_name = PurePath(text).suffix and text in self._config.parameters.values()
            if is_file_name or os.path.exists(text):  # noqa: PTH110 (it never raises)
                self._recorder.add_path("named", text)
        modules = [vars(sys.modules[n]) for n in source.reloaded_modules if n in sys.modules]
        values = [value for items in modules for k, value in items.items() if k[:2] != "__"]
        values += [text for n in source.reloaded_modules for text in list_strings(source.files[n])]
        self._strings |= {*_iterate_paths([*self._config.state_strings, *values])}
        directories = {"", *(str(file.path.parent) for file in source.files.values())}
        for text in sorted(text for text in self._strings if not text.endswith(_NO_INPUT_SUFFIXES)):
            paths = (os.path.join(directory, text) for directory in directories)  # noqa: PTH118
            for path in filter(os.path.isfile, paths):
                if Path(path).stat().st_size:
                    self._recorder.add_path("mentioned", path)

    def _read_libraries(self) -> Dependencies:
        config, imported = self._config, _imported_modules[self._config.label]
        # A string that names a loaded module may be an argument of importlib.import_module.
        loaded = set(sys.modules)
        modules = (loaded - self._initial_modules) | (loaded & self._strings)
        imported |= {name.partition(".")[0] for name in modules} & loaded
        names = list_libraries(imported | self._imports)
        values = {f"library:{name}": _get_library_version(name) for name in sorted(names)}
        for name in sorted(self._imports - config.plugin.source.files.keys()):
            if not is_excluded_module(name) and not find_distributions(name):
                values |= self._read_unmanaged_module(name)
        return values

    @staticmethod
    def _read_unmanaged_module(name: str) -> Dependencies:
        """Return the dependency on module `name`, if it is absent or in no distribution."""
        if not (root := find_root(name)):
            return {} if name in sys.modules else {f"module:{name}": MISSING}
        if is_user_file(f"{root}{os.sep}"):  # the importer opens its files
            return {}
        return read_values(f"named:{path}" for path in [*root.glob(name), *root.glob(f"{name}.*")])

    def summarize(self) -> Dependencies:
        """Return the dependencies of the jobs so far."""
        values = self._recorder.summarize() | self._read_libraries()
        opened = _opened_files[self._config.label]
        keys = (key for key in values if key.startswith(("file:", "directory:")))
        opened |= {key: values[key] for key in keys if values[key] != UNSTABLE}
        for kind, name in map(split_key, values):
            if kind == "output":
                opened.pop(f"file:{name}", None)
        return opened | values

    def unload_modules(self) -> None:
        """Remove the user's modules that the jobs found at run time, so the next reads them too."""
        for name in sys.modules.keys() - self._initial_modules:
            file = get_module_file(name)
            is_retained = name.partition(".")[0] in ("solvers", "__main__", "__mp_main__")
            if file.endswith(".py") and is_user_file(file) and not is_retained:
                del sys.modules[name]
