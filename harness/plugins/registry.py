"""Discovery of solvers: in `solvers` directories, by entry point, and by path."""

import dataclasses
import importlib.metadata
import importlib.util
import inspect
import re
from contextlib import suppress
from pathlib import Path

from harness.core.parameters import get_default, get_fields
from harness.core.solver import Solver
from harness.errors import InputError, make_choice_error
from harness.plugins.plugin import Plugin
from harness.plugins.source_snapshot import FILE_MODULE_PREFIX, SourceSnapshot
from harness.utils.paths import PACKAGE_DIRECTORY, expand_path

ENTRY_POINTS = "harness.solvers"
SolverLocations = dict[str, list[Path | importlib.metadata.EntryPoint]]


def locate_solvers() -> SolverLocations:
    """Return each registered name with all files and entry points that define it."""
    spec, directories = importlib.util.find_spec("solvers"), [PACKAGE_DIRECTORY.parent / "solvers"]
    if spec and spec.origin and not Path(spec.origin).parent.samefile(directories[0]):
        raise InputError(
            f"{Path(spec.origin).parent} shadows the built-in solvers: "
            "run `raven-harness` instead of `python -m harness`, or rename that package"
        )
    if not Path("solvers/__init__.py").exists():  # a package there is built in, or unrelated
        directories.append(Path("solvers"))
    locations: SolverLocations = {}
    for path in (path for root in directories for path in sorted(root.glob("[!_.]*.py"))):
        locations.setdefault(path.stem.replace("_", "-"), []).append(path)
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINTS):
        locations.setdefault(entry_point.name, []).append(entry_point)
    return locations


def find_plugin(
    name: str, locations: SolverLocations | None = None, snapshot: bool = True
) -> Plugin:
    """Return the plugin for `name`: one of `locations`, `FILE.py` or `FILE.py:Class`.

    Without `snapshot`, an importable module is loaded from disk, which is faster.
    """
    locations = locations or locate_solvers()
    from_module = SourceSnapshot.from_module if snapshot else lambda m: SourceSnapshot(m, {})
    if match := re.fullmatch(r"(.*\.py)(?::(\w+))?", name):
        path, class_name = expand_path(match[1]), match[2] or ""
        if not path.is_file():
            raise InputError(f"no such solver file: {path}; registered: {', '.join(locations)}")
        stem, source = class_name or path.stem, SourceSnapshot.from_file(path)
        return Plugin(name if stem in locations else stem, source, class_name)
    matches = locations.get(name) or locations.get(name.replace("_", "-"))
    if not matches:
        raise make_choice_error("solver", name, [*locations, "or the path of a .py file"])
    if len(matches) > 1:
        owners = " and ".join(str(getattr(location, "value", location)) for location in matches)
        raise InputError(f"the solver name {name!r} is defined twice, by {owners}: rename one")
    if not isinstance(location := matches[0], Path):
        return Plugin(name, from_module(location.module), location.attr or "")
    if location.is_absolute():
        return Plugin(location.stem.replace("_", "-"), from_module(f"solvers.{location.stem}"))
    return Plugin(name, SourceSnapshot.from_file(location))


def get_class_plugin(solver_class: type[Solver]) -> Plugin:
    """Return the plugin of `solver_class`. A class from a notebook or script has no files."""
    module = solver_class.__module__
    if module.startswith(FILE_MODULE_PREFIX) and Path(inspect.getfile(solver_class)).is_file():
        return find_plugin(inspect.getfile(solver_class))
    if module == "__main__":
        return Plugin(solver_class.__name__, SourceSnapshot("harness", {}))
    name = module.partition(".")[2].replace("_", "-") if module.startswith("solvers.") else ""
    return Plugin(name or solver_class.__name__, SourceSnapshot.from_module(module))


def _load_class(name: str, locations: SolverLocations, snapshot: bool) -> type[Solver]:
    with suppress(InputError):  # only a snapshot gives the location of an error
        return find_plugin(name, locations, snapshot).load_class()
    return find_plugin(name, locations).load_class()


def describe_solvers(snapshot: bool = True) -> list[dict[str, str]]:
    """Return each registered solver's name, parameters with defaults, and summary or load error.

    Without `snapshot` it is faster, but this process would not see a later edit of a solver.
    """
    rows, locations = [], locate_solvers()
    for name in locations:
        try:
            solver_class = _load_class(name, locations, snapshot)
        except InputError as error:
            rows.append({"solver": name, "parameters": "", "summary": f"BROKEN: {error}"})
            continue
        defaults = {key: get_default(field) for key, field in get_fields(solver_class).items()}
        parameters = ", ".join(
            f"{key} (required)" if value is dataclasses.MISSING else f"{key}={value!r}"
            for key, value in defaults.items()
        )
        summary = (solver_class.__doc__ or "").strip().partition("\n")[0]
        rows.append({"solver": name, "parameters": parameters, "summary": summary})
    return rows
