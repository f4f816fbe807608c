"""Fitted solvers as files: an NPZ of arrays with a JSON header. Loading unpickles nothing."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.parameters import get_fields
from harness.core.solver import Declarations, Solver, mark_fitted
from harness.errors import InputError, make_choice_error
from harness.plugins.registry import find_plugin, get_class_plugin, locate_solvers
from harness.utils.paths import expand_path
from harness.utils.versioned_files import READ_ERRORS, parse_header, write_npz

FORMAT = "raven-harness solver"
VERSION = 1


def _encode_value(value: Any, arrays: dict[str, Any], location: str) -> Any:
    """Return `value`, the attribute at `location`, as JSON. Its arrays are added to `arrays`."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[key := str(len(arrays))] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Path):
        return {"path": str(value)}
    if type(value) in (list, tuple):
        return {type(value).__name__: [_encode_value(item, arrays, location) for item in value]}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {k: _encode_value(v, arrays, f"{location}.{k}") for k, v in value.items()}}
    raise InputError(
        f"cannot save {location}, a {type(value).__name__}: "
        "make state() return arrays, numbers and strings, and restore() load them"
    )


def _decode_value(stored: Any, arrays: Any) -> Any:
    match stored:
        case {"array": key}:
            return arrays[key]
        case {"scalar": key}:
            return arrays[key][()]
        case {"path": text}:
            return Path(text)
        case {"list": items}:
            return [_decode_value(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(_decode_value(item, arrays) for item in items)
        case {"dict": items}:
            return {key: _decode_value(item, arrays) for key, item in items.items()}
    return stored


def _get_registered_name(solver_class: type[Solver]) -> str:
    """Return the name that `solver_class` is registered under, or else its plugin's name."""
    plugin, locations = get_class_plugin(solver_class), locate_solvers()
    for name in (name for name, matches in locations.items() if len(matches) == 1):
        other = find_plugin(name, locations, snapshot=False)
        is_same_module = other.source.module == solver_class.__module__
        is_same_class = is_same_module and other.class_name in ("", solver_class.__name__)
        if is_same_class and find_plugin(name, locations).source.origin == plugin.source.origin:
            return name
    return plugin.name


def _is_saved_solver(path: Path) -> bool:
    with suppress(*READ_ERRORS), np.load(path) as file:
        return json.loads(file["header"].item())["format"] == FORMAT
    return False


def save(solver: Solver, path: str | Path) -> None:
    """Write a solver's parameters and learned state.

    Args:
        solver: A solver whose `state()` holds only arrays, numbers, strings, lists and dicts.
        path: The NPZ file to write. If it exists, it must be empty or a saved solver.
    """
    if (path := expand_path(path)).exists() and path.stat().st_size and not _is_saved_solver(path):
        raise InputError(f"{path} exists and is not a saved solver: delete it, or use another path")
    arrays: dict[str, Any] = {}
    class_name = type(solver).__name__
    arguments = {key: getattr(solver, key) for key in get_fields(solver)}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "name": _get_registered_name(type(solver)),
        "class": class_name,
        "parameters": _encode_value(arguments, arrays, class_name),
        "state": _encode_value(solver.state(), arrays, class_name),
    }
    write_npz(path, header, arrays)


def _is_initial_state(state: dict[str, Any], instance: Solver) -> bool:
    """Return whether `state` is that of the new `instance`: the solver was saved before a fit."""
    with suppress(Exception):  # `state()` may require a fit
        np.testing.assert_equal(state, instance.state())
        return True
    return False


def load(path: str | Path, solver: str | type[Solver] | None = None) -> Solver:
    """Read a solver that `save` wrote.

    Args:
        path: The NPZ file.
        solver: The class or the file of a solver that is not registered.

    Returns:
        The solver with its stored parameters and state.
    """
    try:
        with np.load(expand_path(path)) as file:
            header = parse_header(file["header"].item(), VERSION, Path(path))
            arguments, state = (_decode_value(header[key], file) for key in ("parameters", "state"))
            name, class_name = header["name"], header["class"]
    except READ_ERRORS as error:
        raise InputError(f"{path}: not a readable saved solver: {error}") from error
    if solver is None and name not in locate_solvers():
        raise InputError(f"{path} holds a {class_name}: pass its class or file as `solver`")
    if isinstance(solver, type):
        solver_class = solver
    else:
        plugin = find_plugin(solver or name)
        plugin.source.unload_script()
        solver_class = plugin.load_class()
    if solver_class.__name__ != class_name:
        raise InputError(f"{path} holds a {class_name}, not a {solver_class.__name__}")
    for key in arguments.keys() - get_fields(solver_class):
        raise make_choice_error(f"{class_name} parameter in {path}", key, get_fields(solver_class))
    instance = solver_class(**arguments)
    if not _is_initial_state(state, instance):
        mark_fitted(instance)
    instance.restore(state)
    Declarations.from_solver(instance)  # validates
    return instance
