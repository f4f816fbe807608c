"""The present value of a dependency, and a description of how it differs from a stored one."""

import os
import platform
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from harness.dependencies import file_state
from harness.dependencies.file_state import MISSING
from harness.dependencies.libraries import get_library_version
from harness.plugins.installation import find_root
from harness.plugins.snapshot_importer import SourceFile
from harness.plugins.syntax import hash_syntax
from harness.results.dependencies import UNSTABLE, Dependencies, split_key
from harness.utils.hashing import compute_hash

OUTPUT = "written by a job"
DIRECTORY_KEY = "directory:the working directory"


def shorten_path(path: Path, directory: Path) -> str:
    """Return the absolute `path` as stored: relative to `directory` if it is below it."""
    return str(path.relative_to(directory) if path.is_relative_to(directory) else path)


def _get_output_state(path: Path) -> str:
    digest = file_state.hash_file(path)
    return OUTPUT if digest == MISSING or file_state.is_output(path) else digest


def hash_source(file: SourceFile) -> str:
    """Return the value of the dependency on the module in `file`."""
    return hash_syntax({"": file})


def _read_source_hash(path: Path) -> str:
    return hash_source(SourceFile(path, path.read_bytes())) if path.is_file() else MISSING


def hash_variable(value: str | None) -> str:
    """Return the value of the dependency on an environment variable with `value`."""
    return MISSING if value is None else compute_hash(value)


PATH_READERS: dict[str, Callable[[Path], str]] = {
    "file": file_state.hash_file,
    "checked": file_state.hash_file,
    "mentioned": file_state.hash_file,
    "named": file_state.hash_tree,
    "listing": file_state.hash_listing,
    "workspace": partial(file_state.hash_tree, skip_outputs=True),
    "workspace-listing": partial(file_state.hash_listing, skip_outputs=True),
    "output": _get_output_state,
    "source": _read_source_hash,
}
_NAME_READERS: dict[str, Callable[[str], str]] = {
    "variable": lambda name: hash_variable(os.environ.get(name)),
    "library": get_library_version,
    "module": lambda name: "installed" if find_root(name) else MISSING,
}
_SUBJECTS = {"variable": "the environment variable {}", "listing": "the list of files in {}"}


def read_values(keys: Iterable[str], directory: Path = Path()) -> Dependencies:
    """Return the present value of each of `keys`, with paths relative to `directory`."""
    values = {}
    for key in keys:
        kind, name = split_key(key)
        if kind in PATH_READERS:
            values[key] = PATH_READERS[kind](directory / name)
        elif kind in _NAME_READERS:
            values[key] = _NAME_READERS[kind](name)
        elif key == DIRECTORY_KEY:
            values[key] = compute_hash(str(directory.resolve()))
    return values


def _describe_change(key: str, old: str, new: str) -> str:
    kind, name = split_key(key)
    subject = _SUBJECTS.get(kind.removeprefix("workspace-"), "{}").format(name)
    if old == UNSTABLE:
        hint = " (if the solver writes it, mark its parameter TRANSPORT)" * (kind == "named")
        return f"{subject} changed while the job ran{hint}"
    if MISSING in (old, new):
        return f"{subject} is {'gone' if new == MISSING else 'new'}"
    if kind == "library":
        old, new = old.split()[0], new.split()[0]
    if kind in ("library", "external") and old != new:
        return f"{subject} has changed from {old} to {new}"
    return f"{subject} has changed"


def describe_changes(stored: Mapping[str, str], present: Mapping[str, str]) -> str:
    """Return the first differences of `stored` from `present` values, or "" if there are none.

    A key that `present` lacks is not compared.
    """
    keys = [key for key, value in stored.items() if present.get(key, value) != value]
    changes = list(dict.fromkeys(_describe_change(key, stored[key], present[key]) for key in keys))
    return "; ".join(changes[:3] + [f"and {len(changes) - 3} more"] * (len(changes) > 3))


def identify_installation() -> str:
    """Return a hash of this machine's name and this Python environment's location."""
    return compute_hash(platform.node(), sys.prefix)


class ChangeFinder:
    """Finds what has changed since results were stored, without running a solver's code.

    A missing file or variable is no change, because a report need not be made where the jobs ran.
    """

    def __init__(self) -> None:
        self._values: dict[Path, Dependencies] = {}

    def describe_changes(
        self, stored: Dependencies, directory: Path, installation: str = ""
    ) -> str:
        """Return the changes to `stored`, whose paths are relative to `directory`.

        Libraries and variables are compared only if the jobs ran in this `installation`.
        """
        kinds = {*PATH_READERS, *(_NAME_READERS if installation == identify_installation() else ())}
        keys = {key for key in stored if split_key(key)[0] in kinds}
        values = self._values.setdefault(directory, {})
        values |= read_values(keys - values.keys(), directory)
        return describe_changes(stored, {k: values[k] for k in keys if values[k] != MISSING})
