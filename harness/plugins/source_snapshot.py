"""A snapshot of a solver's source files: what a result is keyed by, and what a worker runs.

A worker imports the snapshot, not the files on its disk. So it needs no shared disk, and an edit
during a run cannot store the new code's results under the old code's key.
"""

import importlib
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType

from harness.plugins.installation import find_root, find_user_root, is_excluded_module
from harness.plugins.snapshot_importer import (
    SourceFile,
    hide_user_modules,
    unload_snapshots,
    use_files,
)
from harness.plugins.syntax import (
    has_import_effects,
    hash_syntax,
    iterate_imports,
    uses_own_location,
)
from harness.utils.hashing import compute_hash

FILE_MODULE_PREFIX = "_plugin_"


def _find_module_file(root: Path | None, name: str) -> Path | None:
    stems = [root.joinpath(*name.split("."))] if root else []
    paths = (path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py")))
    return next(filter(Path.is_file, paths), None)


def _collect_files(module: str, entry: Path, script_root: Path | None) -> dict[str, SourceFile]:
    """Return `entry`, the file of `module`, and its imports, which search `script_root` first."""

    def locate_module(name: str) -> Path | None:
        top_name = name.partition(".")[0]
        if is_excluded_module(top_name):
            return None
        is_reserved = top_name in ("solvers", entry.stem)
        if not is_reserved and (path := _find_module_file(script_root, name)):
            return path
        is_own_package = top_name == module.partition(".")[0]
        return _find_module_file((find_root if is_own_package else find_user_root)(top_name), name)

    files: dict[str, SourceFile] = {}
    pending, visited = [(module, entry)], {module}
    while pending:
        name, path = pending.pop()
        files[name] = SourceFile(path, path.read_bytes())
        for imported in iterate_imports(name, files[name]):
            for candidate in {imported, imported.rpartition(".")[0]} - visited:
                visited.add(candidate)
                if candidate_path := locate_module(candidate):
                    pending.append((candidate, candidate_path))
    for name, file in list(files.items()):
        parts = name.split(".")
        if script_root and file.path == _find_module_file(script_root, name):
            for depth in range(1, len(parts)):  # a namespace package has no __init__.py
                empty = SourceFile(script_root.joinpath(*parts[:depth], "__init__.py"), b"")
                files.setdefault(".".join(parts[:depth]), empty)
    return files


@dataclass(frozen=True)
class SourceSnapshot:
    """The `files` of `module` and of its imports, except `harness` and installed libraries."""

    module: str
    files: dict[str, SourceFile]

    @classmethod
    def from_file(cls, path: Path) -> "SourceSnapshot":
        """Return the snapshot of the script at `path`, which can import the modules beside it."""
        module, path = FILE_MODULE_PREFIX + path.stem.replace(".", "_"), path.absolute()
        return cls(module, _collect_files(module, path, path.parent))

    @classmethod
    def from_module(cls, module: str) -> "SourceSnapshot":
        """Return the snapshot of the importable `module`."""
        path = _find_module_file(find_root(module.partition(".")[0]), module)
        return cls(module, _collect_files(module, path, None) if path else {})

    def with_modules(self, names: Iterable[str]) -> "SourceSnapshot":
        """Return this snapshot extended by the modules in `names` that are not libraries."""
        user_names = [name for name in sorted(names) if find_user_root(name.partition(".")[0])]
        files = {k: file for name in user_names for k, file in self.from_module(name).files.items()}
        return SourceSnapshot(self.module, files | self.files)

    @cached_property
    def imports(self) -> frozenset[str]:
        """The top-level modules that the files may import."""
        names = (imported for item in self.files.items() for imported in iterate_imports(*item))
        return frozenset(name.partition(".")[0] for name in names)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the code, which comments and formatting do not change."""
        # Two copies of a script that reads the files beside it are different solvers.
        paths = [str(file.path) for file in self.files.values() if uses_own_location(file)]
        return compute_hash(hash_syntax(self.files), sorted(paths))

    @property
    def is_script(self) -> bool:
        """Whether `module` was given as a path."""
        return self.module.startswith(FILE_MODULE_PREFIX)

    @property
    def origin(self) -> str:
        """The plugin's absolute path or module name, which edits do not change."""
        return str(self.files[self.module].path.resolve()) if self.is_script else self.module

    @property
    def reloaded_modules(self) -> list[str]:
        """The modules that each fit imports again. `solvers._*` keep their compiled kernels."""
        return [n for n in self.files if n != "solvers" and not n.startswith("solvers._")]

    def unload_modules(self) -> None:
        """Make the next `load_module` execute `reloaded_modules` again."""
        for name in self.reloaded_modules:
            sys.modules.pop(name, None)

    def unload_script(self) -> None:
        """Make the next `load_module` execute a script again, if it may read files or set state."""
        if self.is_script and any(has_import_effects(self.files[n]) for n in self.reloaded_modules):
            unload_snapshots(self.reloaded_modules)

    def activate(self) -> AbstractContextManager[None]:
        """Return a context in which `import` loads these modules from the snapshot."""
        return use_files(self.files)

    def load_module(self) -> ModuleType:
        """Import `module` from the snapshot, and return it. The user's modules are unchanged."""
        with hide_user_modules(self.reloaded_modules if self.is_script else []), self.activate():
            return importlib.import_module(self.module)
