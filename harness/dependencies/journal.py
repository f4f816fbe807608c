"""A job's accesses, in a file that survives a kill and that children share."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.dependencies.changes import describe_changes, read_values
from harness.results.dependencies import split_key

WRITE_KINDS = ("written", "appended")


class Entry(NamedTuple):
    """The `value` and the file's `signature` at the first use of the dependency `key`.

    `is_new` marks a file that changed between the job's start and that use.
    """

    key: str
    value: str = ""
    signature: Sequence[int] = ()
    is_new: bool = False


def read_journal(path: Path) -> dict[str, Entry]:
    """Return the first entry of each key in the journal at `path`, which may be absent."""
    entries: dict[str, Entry] = {}
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # a line that a kill cut short
                entry = Entry(*json.loads(line))
                entries.setdefault(entry.key, entry)
    return entries


def append_entries(path: Path, entries: Iterable[Entry]) -> None:
    """Append `entries` to the journal at `path` in one write, as concurrent processes require."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as file:
        file.write("".join(f"\n{json.dumps(entry)}" for entry in entries).encode())


def list_written_paths(keys: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the files that `keys` record as written, and all directories above them."""
    files = {name for kind, name in map(split_key, keys) if kind in WRITE_KINDS}
    return files, {str(parent) for name in files for parent in Path(name).parents}


def is_journal_current(path: Path) -> bool:
    """Return whether the journal at `path` exists, and the inputs in it are unchanged."""
    entries = read_journal(path)
    outputs = set.union(*list_written_paths(entries))
    inputs = (entry for key, entry in entries.items() if split_key(key)[1] not in outputs)
    values = {entry.key: entry.value for entry in inputs if not entry.is_new}
    return path.exists() and not describe_changes(values, read_values(values))
