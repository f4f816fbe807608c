"""From a finished job's journal to its dependencies: which paths were inputs, and which outputs."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from harness.dependencies import file_state
from harness.dependencies.changes import OUTPUT, PATH_READERS, read_values
from harness.dependencies.file_state import MISSING
from harness.dependencies.journal import WRITE_KINDS, Entry, list_written_paths
from harness.results.dependencies import UNSTABLE, Dependencies, split_key

_MAX_FILES_PER_DIRECTORY = 1000
_WORKSPACE_KINDS = {"named": "workspace", "listing": "workspace-listing"}


def _classify_entry(entry: Entry, directory: Path, is_written: bool) -> tuple[str, str]:
    """Return the key and the value to store for `entry`, whose path is relative to `directory`."""
    kind, name = split_key(entry.key)
    signature = file_state.get_signature(path := directory / name)
    is_changed = signature != list(entry.signature)
    # Native code can write unseen, so a change is taken as the job's own unless it was an input.
    is_input = kind in ("file", "named") and entry.value != MISSING and not is_written
    if entry.is_new or (is_changed and not is_input):
        if signature:
            file_state.register_output(path)
        return f"output:{name}", OUTPUT
    if signature and not is_changed:
        return entry.key, entry.value
    value = PATH_READERS[kind](path)
    if kind != "named" and not entry.signature:  # such as a temporary directory
        return entry.key, value
    return entry.key, value if value == entry.value else UNSTABLE


def _register_outputs(entries: Mapping[str, Entry], directory: Path) -> None:
    """Register what the job wrote in the directories that it also names or lists."""
    for kind, name in map(split_key, entries):
        for path in [Path(name), *Path(name).parents] if kind in WRITE_KINDS else ():
            if f"listing:{path.parent}" in entries or is_in_named_directory(path, entries):
                # A log is never complete: the solver also appends to it outside its jobs.
                is_complete = kind == "written" and path == Path(name)
                file_state.register_output(directory / path, is_complete)


def is_in_named_directory(path: Path, entries: Mapping[str, Entry]) -> bool:
    """Return whether `path` is below a directory that one of `entries` records as named."""
    return any(f"named:{parent}" in entries for parent in path.parents)


def _merge_siblings(values: Dependencies, directory: Path) -> Dependencies:
    """Return `values` with a directory in place of very many of its files."""
    file_keys = [key for key in values if key.startswith(("file:", "checked:"))]
    parents = {key: Path(split_key(key)[1]).parent for key in file_keys}
    counts = Counter(parents.values())
    merged = {parent for parent, count in counts.items() if count > _MAX_FILES_PER_DIRECTORY}
    trees = read_values([f"named:{parent}" for parent in merged], directory)
    return {key: value for key, value in values.items() if parents.get(key) not in merged} | trees


def classify_entries(entries: Mapping[str, Entry], directory: Path) -> Dependencies:
    """Return the dependencies of the job that left `entries`, and that ran in `directory`."""
    _register_outputs(entries, directory)
    (written_files, written_directories), values = list_written_paths(entries), Dependencies()
    for key, entry in entries.items():
        kind, name = split_key(key)
        is_log = kind == "checked" and f"appended:{name}" in entries
        names_output = kind in ("named", "mentioned") and name in written_files
        if kind in _WORKSPACE_KINDS and name in written_directories:
            values |= read_values([f"{_WORKSPACE_KINDS[kind]}:{name}"], directory)
        elif kind in WRITE_KINDS or is_log or names_output:
            continue
        elif kind in PATH_READERS:
            values.update([_classify_entry(entry, directory, name in written_files)])
        else:
            values[key] = entry.value
    return _merge_siblings(values, directory)
