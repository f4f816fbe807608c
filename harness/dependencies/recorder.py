"""Recording a job's accesses to files and variables, each with its value at that time."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.dependencies import file_state
from harness.dependencies.changes import (
    DIRECTORY_KEY,
    PATH_READERS,
    hash_variable,
    read_values,
    shorten_path,
)
from harness.dependencies.classification import classify_entries, is_in_named_directory
from harness.dependencies.journal import WRITE_KINDS, Entry, append_entries, read_journal
from harness.plugins.installation import is_library_path
from harness.results.dependencies import Dependencies
from harness.utils.paths import PACKAGE_DIRECTORY, get_cache_directory

_SYSTEM_PATHS = ("/dev/null", "/proc/", "/sys/", "/etc/", "/usr/bin/", "/usr/lib/", "/usr/share/")
_CACHE_NAMES = ("checkpoints", "hashes", "imports", "llm-", "numba", "outputs", "sources")
# Credentials, and what differs between two starts of one command.
_IGNORED_VARIABLES = re.compile(
    r".*(KEY|TOKEN|SECRET|PASSWORD|_NUM_THREADS|_VISIBLE_DEVICES)|(SLURM|PBS|SSH)_.*|HOSTNAME|TMPDIR"
)


class Recorder:
    """The listener that records dependencies. A child process gets a copy of it.

    It ignores the paths in `source_paths`, whose syntax is part of the job's key.
    """

    def __init__(self, source_paths: Iterable[Path]) -> None:
        self._source_paths = set(source_paths)
        self._directory, self._variables = Path.cwd(), dict(os.environ)
        self._started_at = time.time_ns()
        self._entries: dict[str, Entry] = {}
        self._journals: Sequence[Path] = ()
        cache_prefixes = (str(get_cache_directory() / name) for name in _CACHE_NAMES)
        self._ignored = (*_SYSTEM_PATHS, f"{PACKAGE_DIRECTORY}{os.sep}", *cache_prefixes)

    def _read_journals(self) -> None:
        for journal in self._journals:
            self._entries = read_journal(journal) | self._entries

    def use_journals(self, journals: Sequence[Path]) -> None:
        """Adopt the entries of `journals`, which an interrupted job left, and append to them."""
        self._journals = journals
        self._read_journals()
        self._append_entries([*self._entries.values()])

    def _append_entries(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._entries.setdefault(entry.key, entry)
        for journal in self._journals:
            append_entries(journal, entries)

    def add_values(self, values: Dependencies) -> None:
        """Record `values`, which are no paths."""
        self._append_entries([Entry(*item) for item in values.items()])

    def add_variable(self, name: str) -> None:
        """Record the environment variable `name`, with its value from before the job."""
        key = f"variable:{name}"
        if key not in self._entries and not _IGNORED_VARIABLES.fullmatch(name):
            self.add_values({key: hash_variable(self._variables.get(name))})

    def add_path(self, kind: str, path: str) -> None:
        """Record that `path` was used as dependency `kind`, or is "written" or "appended" to."""
        if not path or "\0" in path:
            return
        absolute = os.path.abspath(path)  # noqa: PTH100 (it removes "..")
        if absolute.startswith(self._ignored) or is_library_path(absolute):
            return
        if (file := Path(absolute)) in self._source_paths:
            return
        is_relative = not Path(path).is_absolute() and Path.cwd() == self._directory
        name = os.path.normpath(path) if is_relative else shorten_path(file, self._directory)
        if (key := f"{kind}:{name}") in self._entries:
            return
        if kind in WRITE_KINDS:
            if is_in_named_directory(Path(name), self._entries):  # concurrent jobs may hash it
                file_state.register_output(file, is_complete=False)
            self._append_entries([Entry(key)])
        else:
            if Path(path).is_absolute() and name != absolute:  # a copy of the project reads it too
                self.add_values(read_values([DIRECTORY_KEY], self._directory))
            signature = file_state.get_signature(file)
            is_new = bool(signature) and signature[0] > self._started_at
            self._append_entries([Entry(key, PATH_READERS[kind](file), signature, is_new)])

    def summarize(self) -> Dependencies:
        """Return the dependencies so far. The recorder must not be listening."""
        self._read_journals()
        return classify_entries(self._entries, self._directory)
