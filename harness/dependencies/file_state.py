"""Hashes of files and directories, and a registry of the files that jobs wrote."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.utils.hashing import compute_hash
from harness.utils.paths import get_cache_directory

MISSING, DIRECTORY = "missing", "directory"
_MIN_CACHED_SIZE = 2**18
_MAX_HASHED_FILE_COUNT = 1000
_STORE_NAMES = ("jobs", "puzzles", "runs", "failures")
_RESULT_NAMES = (*_STORE_NAMES, "tables", "plots", "summary.", "report.", "limit-", "trial")


def get_signature(path: Path) -> list[int]:
    """Return the ctime, mtime, size and inode of the regular file `path`, or else []."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := path.stat()).st_mode):
            return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]
    return []


def _get_entry_path(registry: str, path: Path) -> Path:
    return get_cache_directory() / registry / compute_hash(os.fsencode(path.resolve()))


def _write_entry(entry: Path, text: str) -> None:
    with suppress(OSError):  # a missing or truncated entry only costs time
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(text)


def hash_file(path: Path) -> str:
    """Return a hash of the content of `path`, or DIRECTORY, or MISSING if it is unreadable.

    The hash of a large file is cached for as long as its signature is unchanged.
    """
    if not (signature := get_signature(path)):
        return DIRECTORY if os.path.isdir(path) else MISSING  # noqa: PTH112 (it never raises)
    changed_at, _, size, _ = signature
    entry = _get_entry_path("hashes", path) if size >= _MIN_CACHED_SIZE else None
    with suppress(OSError, ValueError):
        if entry and (cached := json.loads(entry.read_bytes()))["signature"] == signature:
            return cached["hash"]
    # A second write within one tick of the file system's clock would keep the signature.
    is_settled = time.time_ns() - changed_at > (2e7 if changed_at % 10**9 else 2e9)
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:20]
    except OSError:
        return MISSING
    if entry and is_settled:
        _write_entry(entry, json.dumps({"signature": signature, "hash": digest}))
    return digest


def register_output(path: Path, is_complete: bool = True) -> None:
    """Record that a job wrote `path`, or is writing it unless `is_complete`."""
    _write_entry(_get_entry_path("outputs", path), hash_file(path) if is_complete else "")


def is_output(path: Path) -> bool:
    """Return whether a job was the last to write `path`."""
    with suppress(OSError):
        digest = _get_entry_path("outputs", path).read_text()
        return not digest or digest == hash_file(path)
    return False


def _select_inputs(names: list[str]) -> list[str]:
    """Return `names`, a directory's entries, without hidden ones and those of the harness."""
    if "pyvenv.cfg" in names:
        return []
    ignored = (".", "__pycache__", *(_RESULT_NAMES if {"runs", "puzzles"} <= {*names} else ()))
    return sorted(name for name in names if not name.startswith(ignored))


def _list_inputs(directory: Path) -> list[Path]:
    with suppress(OSError, ValueError):
        return [directory / name for name in _select_inputs([p.name for p in directory.iterdir()])]
    return []


def _iterate_files(directory: Path, visited: set[Path]) -> Iterator[Path]:
    if (real_path := directory.resolve()) not in visited:
        visited.add(real_path)
        for path in _list_inputs(directory):
            yield from _iterate_files(path, visited) if path.is_dir() else [path]


def hash_listing(directory: Path, skip_outputs: bool = False) -> str:
    """Return a hash of the names in `directory`, without what jobs wrote if `skip_outputs`."""
    paths = _list_inputs(directory)
    return compute_hash([path.name for path in paths if not (skip_outputs and is_output(path))])


def hash_tree(path: Path, skip_outputs: bool = False) -> str:
    """Return a hash of the files at or below `path`, without what jobs wrote if `skip_outputs`."""
    if (digest := hash_file(path)) != DIRECTORY:
        return digest
    all_files = _iterate_files(path, {get_cache_directory().resolve()})
    files = [file for file in all_files if not (skip_outputs and is_output(file))]
    # Reading a whole dataset can take hours, so the files of a large tree count by signature.
    get_state = hash_file if len(files) <= _MAX_HASHED_FILE_COUNT else get_signature
    states = {file.relative_to(path).as_posix(): get_state(file) for file in files}
    return compute_hash(states) if states else MISSING
