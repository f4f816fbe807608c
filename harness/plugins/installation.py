"""Where a module is, and whether it is part of an installed library."""

import os
import re
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

from harness.plugins.snapshot_importer import FINDER

_LIBRARY_DIRECTORIES = tuple(
    directory + os.sep
    for directory in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
    )
)


def normalize_name(name: str) -> str:
    """Return the canonical form of the distribution name `name`."""
    return re.sub(r"[-_.]+", "-", name).lower()


def is_excluded_module(top_name: str) -> bool:
    """Return whether `top_name` is `harness`, `__main__` or in the standard library."""
    return top_name in ("", "__main__", "harness") or top_name in sys.stdlib_module_names


def get_module_file(name: str) -> str:
    """Return the file of the loaded module `name`, or "". It triggers no lazy import."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else ""


def find_root(top_name: str) -> Path | None:
    """Return the directory that contains the top-level module or package `top_name`."""
    for finder in sys.meta_path:
        if finder is not FINDER and (spec := finder.find_spec(top_name, None)):
            locations = [*(spec.submodule_search_locations or []), spec.origin]
            return Path(locations[0]).parent if locations[0] else None
    return None


@cache
def _list_installed_modules(root: Path) -> dict[str, set[str]]:
    """Return the distributions in `root` by top-level module. Debian's have no RECORD."""
    modules: dict[str, set[str]] = {}
    for path in [*root.glob("*.dist-info/RECORD"), *root.glob("*-info/top_level.txt")]:
        if path.parent.suffix == ".dist-info" or f"{root}{os.sep}".startswith(_LIBRARY_DIRECTORIES):
            distribution = normalize_name(path.parent.stem.partition("-")[0])
            pattern = r"\n(\w+)(?=[/.])" if path.name == "RECORD" else r"\w+"
            for name in set(re.findall(pattern, "\n" + path.read_text(encoding="utf-8"))):
                modules.setdefault(name, set()).add(distribution)
    return modules


def is_library_path(path: str) -> bool:
    """Return whether the absolute `path` is in the standard library or an installed library."""
    if path.startswith(_LIBRARY_DIRECTORIES):
        return True
    # On clusters, libraries often come from PYTHONPATH.
    roots = (root for root in map(str, sys.path) if path.startswith(root + os.sep) and root)
    names = ((root, re.split(r"\W", path[len(root) + 1 :])[0]) for root in roots)
    return any(name in _list_installed_modules(Path(root)) for root, name in names)


def find_user_root(top_name: str) -> Path | None:
    """Return `find_root(top_name)`, or None for an excluded module or an installed library."""
    root = None if is_excluded_module(top_name) else find_root(top_name)
    if root is None or top_name == "solvers":
        return root
    is_installed = is_library_path(f"{root}{os.sep}") or top_name in _list_installed_modules(root)
    return None if is_installed else root


@cache
def _get_file_root(file: str) -> Path:
    return Path(file).parents[Path(file).stem == "__init__"]


def find_distributions(top_name: str) -> set[str]:
    """Return the installed distributions that provide the top-level module `top_name`."""
    if is_excluded_module(top_name) or top_name == "solvers":
        return set()
    file = get_module_file(top_name)
    root = _get_file_root(file) if file else find_root(top_name)
    return _list_installed_modules(root).get(top_name, set()) if root else set()
