"""Listing and opening the files at a path: a directory, a zip archive, or one file."""

import io
import os
import stat
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZipFile

from harness.data.formats.raven_schema import FILE_NAMES, find_constellation
from harness.data.formats.split_names import SPLIT_WORDS
from harness.data.validation import check_size
from harness.utils.paths import get_cache_directory

SIZE_LIMITS = {".xml": 4 * 2**20, ".npz": 16 * 2**20, ".json": 2**30}  # other files: as ".json"
# Always listed, so that a reader can report those that it does not read.
_ARCHIVE_SUFFIXES = (".npz", ".jsonl", ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".7z")
_IGNORED_PREFIXES = (".", "__MACOSX", "lost+found")

FileOpener = Callable[[str], IO[bytes]]
FileStates = dict[str, tuple[int, int, int]]


class Listing(NamedTuple):
    """The data files at a path.

    Attributes:
        path: The directory or file that was listed.
        root: The directory or zip archive that `names` are relative to.
        names: The files, including archives and dangling links. A name that ends in "/" is a
            directory named after a constellation.
        size: The total size of the files in bytes.
        stamp: Bytes that change whenever a file does.
    """

    path: Path
    root: Path
    names: list[str]
    size: int
    stamp: bytes


def list_files(path: Path, suffixes: tuple[str, ...]) -> Listing:
    """Return the files at `path` that have one of `suffixes`, or are archives."""
    suffixes, files = (*suffixes, *_ARCHIVE_SUFFIXES), FileStates()
    if path.is_dir():
        root, real_path = path, path.resolve()
        visited = {real_path, *real_path.parents, get_cache_directory().resolve()}
        _walk_directory(path, "", suffixes, visited, files)
    elif path.suffix.lower() == ".zip":
        return _list_zip(path, suffixes)
    else:
        paths = [path, path.with_suffix(".npz")] if path.suffix.lower() == ".xml" else [path]
        root, files = path.parent, {file.name: _get_state(file) for file in paths if file.exists()}
    total_size = sum(size for size, _, _ in files.values())
    return Listing(path, root, list(files), total_size, _make_stamp(files))


def _is_ignored_name(name: str) -> bool:
    """Return whether an operating system or another tool created the file or directory `name`."""
    return name.startswith(_IGNORED_PREFIXES) or name.endswith("_extracted_with_rules")


def _list_zip(path: Path, suffixes: tuple[str, ...]) -> Listing:
    stamp = _make_stamp({path.name: _get_state(path)})
    with ZipFile(path) as archive:
        members = [
            (member.filename, member.file_size)
            for member in archive.infolist()
            if not any(map(_is_ignored_name, member.filename.removeprefix("./").split("/")))
        ]
    files = [(name, size) for name, size in members if name.lower().endswith(suffixes)]
    parents = {name.rpartition("/")[0] for name, _ in members}
    files += [(f"{name}/", 0) for name in parents if name.split("/")[-1] in FILE_NAMES.values()]
    return Listing(path, path, [name for name, _ in files], sum(size for _, size in files), stamp)


def _walk_directory(
    directory: Path, prefix: str, suffixes: tuple[str, ...], visited: set[Path], files: FileStates
) -> None:
    """Add the files under `directory` to `files`. Follow links, unless they lead to `visited`."""
    if prefix and directory.name in FILE_NAMES.values():
        files[prefix] = 0, 0, 0
    with os.scandir(directory) as entries:
        for entry in entries:
            if _is_ignored_name(name := entry.name):
                continue
            if entry.is_dir():
                if (real_path := Path(entry).resolve()) not in visited:
                    visited.add(real_path)
                    _walk_directory(Path(entry), f"{prefix}{name}/", suffixes, visited, files)
            elif entry.is_symlink() and not Path(entry).exists():
                if "raven" in name.lower() or find_constellation(name) or name in SPLIT_WORDS:
                    raise ValueError(f"{prefix}{name} is a dangling link")
                files[f"{prefix}{name} (a dangling link)"] = 0, 0, 0
            elif name.lower().endswith(suffixes):
                files[prefix + name] = _get_state(entry)


def _get_state(file: Path | os.DirEntry[str]) -> tuple[int, int, int]:
    status = file.stat()  # Unlike mtime, ctime cannot be reset by a copy or an editor.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _make_stamp(files: FileStates) -> bytes:
    states = array("q", list(chain.from_iterable(files.values())))
    return os.fsencode("\0".join(files)) + states.tobytes()


def _check_file_size(name: str, size: int) -> None:
    check_size(size, SIZE_LIMITS.get(name[name.rindex(".") :].lower(), SIZE_LIMITS[".json"]))


@contextmanager
def open_root(root: Path) -> Iterator[FileOpener]:
    """Yield a function that opens a listed file of `root`, if it is within its size limit."""

    def open_file(name: str) -> IO[bytes]:
        path = f"{root}/{name}"  # A Path object per file would slow the import.
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("not a regular file")
        _check_file_size(name, status.st_size)
        return open(path, "rb")  # noqa: PTH123

    def open_member(name: str) -> IO[bytes]:
        _check_file_size(name, size := archive.getinfo(name).file_size)
        with archive.open(name) as member:
            return io.BytesIO(member.read(size))

    if root.is_dir():
        yield open_file
    else:
        with ZipFile(root) as archive:
            yield open_member
