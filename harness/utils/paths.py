"""The package and cache directories."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from harness.errors import InputError

PACKAGE_DIRECTORY = Path(__file__).parents[1]


def _is_writable(directory: Path) -> bool:
    """Create `directory`, and return whether a file can be created in it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return False
    return True


def _make_temporary_cache() -> Path:
    """Return a directory that only this user can write, because cached files are executed."""
    if os.name != "posix":  # where the temporary directory is the user's own
        return Path(tempfile.gettempdir(), "raven-harness")
    directory = Path(tempfile.gettempdir(), f"raven-harness-{os.getuid()}")
    with suppress(OSError):
        directory.mkdir(mode=0o700, exist_ok=True)
        status = directory.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return directory
    return Path(tempfile.mkdtemp(prefix="raven-harness-"))


@cache
def _find_default_cache() -> Path:
    candidates = []
    if (PACKAGE_DIRECTORY.parent / "pyproject.toml").exists():
        candidates.append(PACKAGE_DIRECTORY.parent / "datasets" / "cache")
    with suppress(RuntimeError):  # the user has no home directory
        candidates.append(platformdirs.user_cache_path("raven-harness"))
    writable = (path for path in candidates if path.is_absolute() and _is_writable(path))
    return next(writable, None) or _make_temporary_cache()


def get_cache_directory() -> Path:
    """Return $RAVEN_HARNESS_CACHE, or else the first writable one of three directories.

    They are `datasets/cache` in a checkout, the user's cache, and a temporary directory.
    """
    if directory := os.environ.get("RAVEN_HARNESS_CACHE"):
        return Path(directory).absolute()
    return _find_default_cache()


def expand_path(path: str | Path) -> Path:
    """Return `path` with `~` expanded. Raise InputError if it names an unknown user."""
    try:
        return Path(path).expanduser()
    except RuntimeError as error:
        raise InputError(f"{path}: the home directory cannot be determined") from error
