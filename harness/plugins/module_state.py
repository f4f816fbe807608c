"""The live state of the user's modules, which a worker applies after importing their source.

An instance belongs to the user's process, where a global may have been assigned, or a file edited
since it was imported. Its job must see what `evaluate` would see.
"""

import argparse
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumMeta
from importlib import import_module
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from harness.core.solver import Solver
from harness.errors import InputError
from harness.plugins.installation import find_user_root
from harness.plugins.pickling import SolverPickler
from harness.plugins.source_snapshot import SourceSnapshot
from harness.plugins.syntax import iterate_imports, list_constants

_FUNCTION_FIELDS = ("__code__", "__defaults__", "__kwdefaults__")
_MAX_DEPTH = 3
_MAX_DECORATOR_COUNT = 20


class Binding(NamedTuple):
    """The attribute `name` of the class or object at `owner`, a path from the top of `module`.

    `kind` says what `value` is: the "value" itself, the fields of a "function" that is defined
    there, the module and the name of an "alias" of a library's object, or, for an object that
    cannot be pickled, the name of its "type" or the picklable "items" of a dict.
    """

    module: str
    owner: tuple[str, ...]
    name: str
    kind: str
    value: Any


def _list_layers(value: Any) -> list[FunctionType]:
    """Return the wrappers of the decorated function `value`, and last the function itself."""
    layers: list[Any] = [value.fget if isinstance(value, property) else value]
    with suppress(Exception):  # at the function itself; a proxy object can raise anything
        while len(layers) < _MAX_DECORATOR_COUNT:
            layers.append(layers[-1].__wrapped__)
    functions = [layer for layer in layers if isinstance(layer, FunctionType)]
    return functions if isinstance(layers[-1], FunctionType) else []


def _list_cells(layers: list[FunctionType]) -> list[CellType]:
    return [cell for layer in layers for cell in layer.__closure__ or ()]


def _capture_function(layers: list[FunctionType]) -> dict[str | int, Any]:
    """Return the fields of the function, and by index the data that its decorators enclose."""
    parts: dict[str | int, Any] = {field: getattr(layers[-1], field) for field in _FUNCTION_FIELDS}
    for index, cell in enumerate(_list_cells(layers)):
        with suppress(ValueError):  # an empty cell
            if not callable(cell.cell_contents):
                parts[index] = cell.cell_contents
    return {key: part for key, part in parts.items() if _can_pickle(part)}


def _can_pickle(value: Any) -> bool:
    with suppress(Exception):
        SolverPickler(io.BytesIO()).dump(value)
        return True
    return False


def _is_user_object(value: Any) -> bool:
    is_namespace = isinstance(value, SimpleNamespace | argparse.Namespace)
    root = find_user_root(type(value).__module__.partition(".")[0])
    return hasattr(value, "__dict__") and (is_namespace or root is not None)


def _iterate_bindings(
    module: str, owner: tuple[str, ...], namespace: Any, aliases: dict[int, tuple[str, str]]
) -> Iterator[Binding]:
    for name, value in list(vars(namespace).items()):
        location, layers = (module, ".".join([*owner, name])), _list_layers(value)
        function = layers[-1] if layers else None
        if function and (function.__module__, function.__qualname__) == location:
            if function.__code__.co_filename == sys.modules[module].__file__:  # not generated
                yield Binding(module, owner, name, "function", _capture_function(layers))
        elif isinstance(value, type) and (value.__module__, value.__qualname__) == location:
            if not isinstance(value, EnumMeta):
                yield from _iterate_bindings(module, (*owner, name), value, aliases)
        elif name.startswith("__") or (owner and not function and hasattr(type(value), "__get__")):
            continue
        elif isinstance(value, ModuleType) and value.__name__ == f"{module}.{name}":
            continue  # a submodule, which other code may have imported
        elif id(value) in aliases and not isinstance(value, int | float | str | tuple | None):
            # A copy of `random.random` would not be seeded, and a sentinel would lose its identity.
            yield Binding(module, owner, name, "alias", aliases[id(value)])
        elif owner and isinstance(value, type) and name[0] == "_":  # made by a metaclass
            continue
        elif _can_pickle(value):
            yield Binding(module, owner, name, "value", value)
        else:
            yield Binding(module, owner, name, "type", type(value).__name__)
            if isinstance(value, dict):
                items = {key: item for key, item in value.items() if _can_pickle((key, item))}
                yield Binding(module, owner, name, "items", items)
            elif _is_user_object(value) and len(owner) < _MAX_DEPTH:
                yield from _iterate_bindings(module, (*owner, name), value, aliases)


def capture_state(source: SourceSnapshot) -> list[Binding]:
    """Return the globals, class attributes and functions of the loaded modules of `source`."""
    bindings: list[Binding] = []
    user_modules = set(source.reloaded_modules)
    for name in sorted(user_modules & sys.modules.keys()):
        imports = sorted(set(iterate_imports(name, source.files[name])) - user_modules)
        namespaces = {n: vars(sys.modules[n]) for n in imports if n in sys.modules}
        aliases = {
            id(value): (library, key)
            for library, namespace in namespaces.items()
            for key, value in namespace.items()
            if not isinstance(value, ModuleType)
        }
        bindings += _iterate_bindings(name, (), sys.modules[name], aliases)
    # The private modules of `solvers` hold compiled kernels, so only changed constants are sent.
    for name in sorted(source.files.keys() & sys.modules.keys() - user_modules):
        for key, constant in list_constants(source.files[name]).items():
            if repr(value := getattr(sys.modules[name], key, constant)) != repr(constant):
                bindings.append(Binding(name, (), key, "value", value))
    return bindings


def dump_solver(solver: Solver, bindings: list[Binding]) -> bytes:
    """Return `solver` and `bindings` pickled, for `load_solver` in a worker."""
    modules = {binding.module for binding in bindings}
    placeholders: dict[str, dict[str, Any]] = {name: {} for name in modules}
    names = {id(placeholder): name for name, placeholder in placeholders.items()}

    class GlobalsPickler(SolverPickler):
        def persistent_id(self, value: Any) -> str | None:
            return names.get(id(value))

    pickler = GlobalsPickler(file := io.BytesIO())
    # A closure or a lambda is pickled by value, and must still share its module's globals.
    pickler.globals_ref.update({id(vars(sys.modules[n])): placeholders[n] for n in modules})
    pickler.dump((bindings, solver))
    return file.getvalue()


def _apply_binding(binding: Binding) -> None:
    owner: Any = import_module(binding.module)
    for name in binding.owner:
        if (owner := getattr(owner, name, None)) is None:  # created on first use, or deleted
            return
    if binding.kind == "function":
        if binding.name not in vars(owner):  # deleted from the file; a reload keeps it
            return
        layers = _list_layers(vars(owner)[binding.name])
        for key, value in binding.value.items():
            if isinstance(key, int):
                _list_cells(layers)[key].cell_contents = value
            else:
                setattr(layers[-1], key, value)
    elif binding.kind == "items":
        if (imported := getattr(owner, binding.name, None)) is not None:
            imported.update(binding.value)
    elif binding.kind == "alias":
        library, name = binding.value
        setattr(owner, binding.name, getattr(import_module(library), name))
    elif binding.kind == "type":  # a lock or a connection, which the import creates again
        imported = getattr(owner, binding.name, None)
        if imported is not None and type(imported).__name__ != binding.value:
            raise TypeError(f"a {binding.value} cannot be pickled")
    else:
        setattr(owner, binding.name, binding.value)


def load_solver(data: bytes) -> Solver:
    """Return the solver in `data`, and apply its bindings. Never call it in the user's process."""

    class SolverUnpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> dict[str, Any]:
            return vars(import_module(name))

    bindings, solver = SolverUnpickler(io.BytesIO(data)).load()
    for binding in bindings:
        try:
            _apply_binding(binding)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            name = ".".join([binding.module, *binding.owner, binding.name])
            problem = f"{name} differs from its file, and cannot be sent to a worker ({error})"
            raise InputError(f"{problem}: define it in the file, and reload it") from error
    return solver
