"""What the stored formats share: a JSON header with a format version, and their read errors."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from harness.errors import InputError
from harness.utils.atomic_write import open_atomic

_ARCHIVE_ERRORS = (BadZipFile, EOFError, zlib.error)
_STRUCTURE_ERRORS = (LookupError, TypeError, AttributeError, OverflowError, MemoryError, TokenError)
# What reading a corrupt file can raise. Malformed XML is a SyntaxError; an encrypted zip and JSON
# nested too deeply are RuntimeErrors; NumPy tokenizes the header of an array.
READ_ERRORS = (ValueError, OSError, SyntaxError, RuntimeError, *_ARCHIVE_ERRORS, *_STRUCTURE_ERRORS)


def format_read_error(error: Exception) -> str:
    """Return a message for users about `error`, one of READ_ERRORS."""
    if isinstance(error, _ARCHIVE_ERRORS):
        return f"truncated or corrupt archive ({error})"
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, _STRUCTURE_ERRORS):
        return f"unexpected structure ({error})"
    return getattr(error, "strerror", None) or str(error)


def parse_header(text: str | bytes, max_version: int, path: Path) -> dict[str, Any]:
    """Return the JSON header `text` of file `path`. Raise InputError above `max_version`."""
    header: dict[str, Any] = json.loads(text)
    if header["version"] > max_version:
        raise InputError(f"{path}: format version {header['version']} needs a later release")
    return header


def write_npz(
    path: Path, header: dict[str, Any], arrays: Mapping[str, Any], compress: bool = True
) -> None:
    """Write `arrays` and the JSON `header` to `path` atomically, deflated if `compress`."""
    with open_atomic(path) as file:
        (np.savez_compressed if compress else np.savez)(file, header=json.dumps(header), **arrays)
