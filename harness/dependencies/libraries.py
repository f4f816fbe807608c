"""The installed libraries that a job uses, and their versions."""

import base64
import csv
import hashlib
import importlib.metadata
import os
import platform
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.dependencies.file_state import MISSING
from harness.plugins.installation import find_distributions, normalize_name
from harness.utils.hashing import compute_hash


def _hash_installed_files(distribution: importlib.metadata.Distribution) -> str:
    """Return a hash of the files that RECORD lists, with modules as edited since installation."""
    root = str(distribution.locate_file(""))
    rows = csv.reader((distribution.read_text("RECORD") or "").splitlines())
    digests = {row[0]: row[1] for row in rows if len(row) > 1 and not row[0].endswith(".pyc")}
    records = (Path(root, name) for name in digests if name.endswith(".dist-info/RECORD"))
    installed_at = max((path.stat().st_mtime_ns for path in records if path.exists()), default=0)
    for name in (name for name in digests if name.endswith(".py")):
        with suppress(OSError):
            if os.stat(f"{root}/{name}").st_mtime_ns > installed_at:  # noqa: PTH116 (5x faster)
                digest = hashlib.sha256(Path(root, name).read_bytes()).digest()
                digests[name] = "sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("=")
    # Scripts and metadata differ between two installations of one wheel.
    return compute_hash({k: v for k, v in digests.items() if k[:2] != ".." and "-info/" not in k})


def get_library_version(name: str) -> str:
    """Return the version of distribution `name` and a hash of its files, or MISSING.

    The hash detects a library that is reinstalled or edited without a new version.
    """
    if name == "python":
        return platform.python_version()
    try:
        distribution = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        return MISSING
    return f"{distribution.version} {_hash_installed_files(distribution)}"


@cache
def _list_requirements(name: str) -> list[str]:
    with suppress(importlib.metadata.PackageNotFoundError):
        lines = importlib.metadata.requires(name) or []
        return [normalize_name(re.split(r"[^\w.-]", line)[0]) for line in lines]
    return []


def _collect_distributions(top_names: Iterable[str]) -> set[str]:
    return {name for top_name in top_names for name in find_distributions(top_name)}


def list_libraries(top_names: Collection[str]) -> set[str]:
    """Return the distributions of the modules `top_names`, with their imported requirements."""
    imported = _collect_distributions(name for name in list(sys.modules) if "." not in name)
    names = ["numpy", *_collect_distributions(top_names)]
    for name in names:
        names += imported.intersection(_list_requirements(name)).difference(names)
    return {"python", *names}
