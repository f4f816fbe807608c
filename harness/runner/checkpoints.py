"""Checkpoint directories. Each has a journal of what was read to produce its content."""

import shutil
from pathlib import Path

from harness.dependencies.journal import is_journal_current


def get_journal_path(directory: Path) -> Path:
    """Return the journal of the checkpoint `directory`."""
    return directory.with_suffix(".journal")


def copy_checkpoints(source: Path, destination: Path) -> None:
    """Copy the files of the directory `source`, if it exists, into `destination`."""
    if source.exists():
        shutil.copytree(source, destination, dirs_exist_ok=True)


def remove_checkpoints(directory: Path) -> None:
    """Delete `directory` and its journal."""
    shutil.rmtree(directory, ignore_errors=True)
    get_journal_path(directory).unlink(missing_ok=True)


def remove_outdated_checkpoints(directory: Path, force: bool) -> None:
    """Delete `directory` if `force` is set, or if anything in its journal has changed."""
    if force or not directory.exists() or not is_journal_current(get_journal_path(directory)):
        remove_checkpoints(directory)
