"""An importer that loads modules from a snapshot of their source instead of from disk."""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from harness.utils.atomic_write import open_atomic
from harness.utils.hashing import compute_hash
from harness.utils.paths import get_cache_directory


class SourceFile(NamedTuple):
    """The `path` of a module, and its `text` when the snapshot was taken."""

    path: Path
    text: bytes

    def get_local_path(self) -> Path:
        """Return a path on this machine that contains `text`, for tracebacks and numba's cache."""
        with suppress(OSError):
            if self.path.read_bytes() == self.text:
                return self.path
        copy = get_cache_directory() / "sources" / compute_hash(self.text) / self.path.name
        if not copy.exists():
            with open_atomic(copy) as file:
                file.write(self.text)
        return copy


class _SnapshotLoader(importlib.machinery.SourceFileLoader):
    file: SourceFile

    def get_code(self, fullname: str) -> CodeType:
        # Not from __pycache__, which misses an edit that keeps the size within one second.
        return compile(self.file.text, self.path, "exec", dont_inherit=True)


class _SnapshotFinder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name not in self.files:
            return None
        loader = _SnapshotLoader(name, str(self.files[name].get_local_path()))
        loader.file = self.files[name]
        spec = importlib.util.spec_from_file_location(name, loader.path, loader=loader)
        if spec and spec.submodule_search_locations:
            spec.submodule_search_locations.append(str(loader.file.path.parent))
        return spec


FINDER = _SnapshotFinder()


def _get_loaded_file(name: str) -> SourceFile | None:
    """Return the snapshot that module `name` was loaded from, or None if it was not."""
    loader = getattr(sys.modules.get(name), "__dict__", {}).get("__loader__")
    return loader.file if isinstance(loader, _SnapshotLoader) else None


def is_replaced_snapshot(module: ModuleType) -> bool:
    """Return whether `module` came from a snapshot, and its name now imports something else."""
    is_snapshot = isinstance(module.__loader__, _SnapshotLoader)
    return is_snapshot and sys.modules.get(module.__name__) is not module


def unload_snapshots(names: Iterable[str]) -> None:
    """Remove those modules of `names` that came from a snapshot, and not from the user's import."""
    for name in filter(_get_loaded_file, names):
        del sys.modules[name]


def register_files(files: Mapping[str, SourceFile]) -> None:
    """Make `import` load the modules in `files`, by module name, from their snapshot text."""
    if FINDER not in sys.meta_path:
        sys.meta_path.insert(0, FINDER)
    FINDER.files = {**FINDER.files, **files}
    # Another plugin may have a module of the same name, or this one may have been edited.
    if any(_get_loaded_file(name) not in (None, file) for name, file in files.items()):
        unload_snapshots(files)


@contextmanager
def use_files(files: Mapping[str, SourceFile]) -> Iterator[None]:
    """Register `files` for the block only, so that the user's own imports and reloads read disk."""
    previous_files = FINDER.files
    register_files(files)
    try:
        yield
    finally:
        FINDER.files = previous_files


@contextmanager
def hide_user_modules(names: Collection[str]) -> Iterator[None]:
    """Keep the block from using or replacing the modules of `names` that the user imported."""
    hidden = {n: sys.modules.pop(n) for n in names if n in sys.modules and not _get_loaded_file(n)}
    try:
        yield
    finally:
        unload_snapshots(n for n in names if n.partition(".")[0] in hidden)
        sys.modules.update(hidden)


@contextmanager
def preserve_user_imports() -> Iterator[None]:
    """Undo the block's imports of plugins, so that the user's later `import` reads the disk."""

    def list_plugin_modules() -> list[str]:
        names = (name for name in list(sys.modules) if name.partition(".")[0] != "solvers")
        return list(filter(_get_loaded_file, names))

    modules = {name: sys.modules[name] for name in list_plugin_modules()}
    try:
        yield
    finally:
        unload_snapshots(list_plugin_modules())
        sys.modules.update(modules)
