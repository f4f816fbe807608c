"""Updating a report's files, without replacing or deleting a file that the harness did not write.

A file is the harness's if the directory's manifest has its name and the hash of its content.
"""

import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from harness.utils.atomic_write import open_atomic, write_text_atomic
from harness.utils.hashing import compute_hash

_MANIFEST_NAME = ".report.json"
_VERSION = 1


@dataclass(frozen=True)
class Manifest:
    """What the harness wrote to a directory. The field names are stored.

    Attributes:
        stamp: The hash of the report's inputs.
        files: The hash of each file's content, by relative path.
        renamed: The usual path of each file that was written under another.
        replaced: During an update, the `files` of the previous report.
        coverage: The fields of the report's `Coverage`. Earlier releases did not store it.
    """

    stamp: str
    files: dict[str, str]
    renamed: dict[str, str] = field(default_factory=dict)
    replaced: dict[str, str] = field(default_factory=dict)
    coverage: dict[str, Any] | None = None

    def find_own_files(self, directory: Path) -> dict[str, str]:
        """Return the hash of each listed file that is unmodified in `directory`, by path."""
        listed = {*self.files.items(), *self.replaced.items()}
        # Globbing ignores listed paths that are outside the report.
        paths = (p for pattern in ("*", "tables*/*", "plots*/*") for p in directory.glob(pattern))
        names = {path.relative_to(directory).as_posix() for path in paths}
        return {n: hash_ for n, hash_ in listed if n in names and _has_hash(directory / n, hash_)}


def _has_hash(path: Path, content_hash: str) -> bool:
    with suppress(PermissionError):
        is_regular = path.is_file() and not path.is_symlink()
        return is_regular and compute_hash(path.read_bytes()) == content_hash
    return False


def _iterate_alternatives(path: Path) -> Iterator[Path]:
    """Yield `path`, then STEM.harness.SUFFIX, STEM.harness-2.SUFFIX, and so on."""
    yield path
    for number in count(1):
        tag = "harness" if number == 1 else f"harness-{number}"
        yield path.with_name(f"{path.stem}.{tag}{path.suffix}")


def _select_path(path: Path, is_usable: Callable[[Path], bool]) -> Path:
    """Return the first alternative of `path` that does not exist or `is_usable`."""
    return next(p for p in _iterate_alternatives(path) if not os.path.lexists(p) or is_usable(p))


def select_subdirectory(directory: Path, name: str) -> Path:
    """Return the subdirectory `name` of `directory`, or an alternative if a file has that name."""
    return _select_path(directory / name, Path.is_dir)


def _parse_manifest(path: Path) -> Manifest | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        fields = dict(json.loads(path.read_bytes()))
        if fields.pop("version") == _VERSION and not path.is_symlink():
            return Manifest(**fields)
    return None


def _find_manifest_path(directory: Path) -> Path:
    # Other tools write a .report.json too, and may delete it again.
    paths = filter(_parse_manifest, sorted(directory.glob(".report*.json")))
    return next(paths, None) or _select_path(directory / _MANIFEST_NAME, lambda _: False)


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of the report in `directory`, which is empty if there is none."""
    return _parse_manifest(_find_manifest_path(directory)) or Manifest("", {})


def _write_manifest(directory: Path, manifest: Manifest) -> None:
    text = json.dumps({"version": _VERSION, **asdict(manifest)}, indent=1)
    write_text_atomic(_find_manifest_path(directory), text)


_get_lock = cache(FileLock)  # one object per path, which makes the lock reentrant


def lock_directory(directory: Path) -> BaseFileLock:
    """Create `directory`, and return the lock that keeps concurrent runs from mixing reports."""
    directory.mkdir(parents=True, exist_ok=True)
    return _get_lock(directory.resolve() / ".raven-harness.lock")


def _assign_names(
    directory: Path, hashes: Mapping[str, str], own_files: Mapping[str, str]
) -> dict[str, str]:
    """Return the relative path to write each file of `hashes` to, by its usual path."""
    own_paths = {directory / name for name in own_files}

    def is_usable(content_hash: str, path: Path) -> bool:
        return path in own_paths or _has_hash(path, content_hash)

    names = {}
    for name, content_hash in hashes.items():
        parent, _, file_name = name.rpartition("/")
        path = select_subdirectory(directory, parent) / file_name
        path = _select_path(path, partial(is_usable, content_hash))
        names[name] = path.relative_to(directory).as_posix()
    return names


def _is_complete(directory: Path, manifest: Manifest, own_files: Mapping[str, str]) -> bool:
    """Return whether all files of `manifest` are unmodified, and none can get its usual name."""
    hashes = {manifest.renamed.get(name, name): hash_ for name, hash_ in manifest.files.items()}
    names = _assign_names(directory, hashes, own_files).values()
    return own_files == manifest.files and set(names) == own_files.keys() and not manifest.replaced


def update_directory(
    directory: Path,
    input_hash: str,
    render_files: Callable[[], Mapping[str, bytes]],
    get_coverage: Callable[[], dict[str, Any]],
) -> list[Path]:
    """Write the files of `render_files` to `directory`, delete stale ones, and return the paths.

    Nothing is rendered if the manifest has `input_hash` and its files are unmodified. The manifest
    stores the result of `get_coverage`.
    """
    with lock_directory(directory):
        manifest = read_manifest(directory)
        own_files = manifest.find_own_files(directory)
        if manifest.stamp != input_hash or not _is_complete(directory, manifest, own_files):
            files = render_files()
            hashes = {name: compute_hash(data) for name, data in files.items()}
            names = _assign_names(directory, hashes, own_files)
            manifest = Manifest(
                input_hash,
                {names[name]: content_hash for name, content_hash in hashes.items()},
                {name: usual_name for usual_name, name in names.items() if name != usual_name},
                coverage=get_coverage(),
            )
            # Both versions are listed meanwhile, so that a kill leaves no file unlisted.
            _write_manifest(directory, replace(manifest, replaced=own_files))
            for usual_name, name in names.items():
                if not _has_hash(directory / name, hashes[usual_name]):
                    with open_atomic(directory / name) as file:
                        file.write(files[usual_name])
            for name in own_files.keys() - manifest.files.keys():
                (directory / name).unlink()
            _write_manifest(directory, manifest)
    for name, usual_name in manifest.renamed.items():
        message = "%s is taken by a file that is not the harness's, or was edited: see %s instead"
        logging.getLogger("harness").warning(message, directory / usual_name, directory / name)
    return [directory / name for name in manifest.files]
