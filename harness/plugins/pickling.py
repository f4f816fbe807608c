"""Hashes and copies of Python objects: solver instances, and the state of a plugin's modules."""

import copy
import dis
import io
import pickle
import sys
from bisect import bisect_left
from collections.abc import Collection
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from harness.plugins.snapshot_importer import is_replaced_snapshot
from harness.utils.hashing import compute_hash

_CODE_FIELDS = "names varnames freevars cellvars argcount posonlyargcount kwonlyargcount flags"
_MAX_STRING_COUNT = 10_000
T = TypeVar("T")


class ObjectSummary(NamedTuple):
    """An object's `hash`, the `modules` that it references or imports, and its first `strings`."""

    hash: str
    modules: set[str]
    strings: set[str]


class SolverPickler(cloudpickle.Pickler):
    """A pickler that also sends by value what a worker could not find under its name."""

    def reducer_override(self, part: Any) -> Any:
        """Return how to rebuild `part`, or NotImplemented."""
        if isinstance(part, ModuleType) and is_replaced_snapshot(part):
            state = {name: item for name, item in vars(part).items() if not name.startswith("__")}
            return ModuleType, (part.__name__,), state
        if hasattr(type(part), "cache_info") and part.__module__ == "__main__":
            return _cache_function, (part.__wrapped__, part.cache_parameters())
        return super().reducer_override(part)


def _cache_function(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _normalize_code(code: CodeType) -> list[Any]:
    """Return the content of `code`, without the lines, NOPs and offsets that formatting changes."""
    bytecode: Any = dis.Bytecode(code)
    instructions = [item for item in bytecode if item.opname not in ("NOP", "EXTENDED_ARG")]
    offsets = [item.offset for item in instructions]
    parts = [getattr(code, f"co_{name}") for name in _CODE_FIELDS.split()]
    for item in instructions:
        argument = bisect_left(offsets, item.argval) if item.opcode in dis.hasjrel else item.arg
        parts += item.opname, code.co_consts[item.arg] if item.opcode in dis.hasconst else argument
    return parts + [[bisect_left(offsets, n) for n in e[:3]] for e in bytecode.exception_entries]


def hash_object(value: object, own_modules: Collection[str] = ()) -> ObjectSummary:
    """Return the summary of `value`, as it would be pickled.

    A cached function of `own_modules` is hashed by its call counts. A class of `own_modules` that
    customizes pickling raises TypeError, because it may hide state.
    """
    modules, strings = set[str](), set[str]()
    torch = sys.modules.get("torch")

    class HashingPickler(SolverPickler):
        def persistent_id(self, part: Any) -> object:
            if isinstance(part, str | PurePath):
                strings.update([str(part)] * (len(strings) < _MAX_STRING_COUNT))
            elif torch and isinstance(part, torch.TypedStorage):  # its pickle has its address
                data = torch.empty(0, dtype=torch.uint8).set_(part._untyped_storage.cpu()).numpy()
                return compute_hash(str(part.dtype), data)
            elif isinstance(part, ModuleType):
                modules.add(part.__name__)
            elif isinstance(part, type | FunctionType):
                modules.add(part.__module__ or "")
                hooks = vars(part).keys() & {"__getstate__", "__reduce__", "__reduce_ex__"}
                if hooks and part.__module__ in own_modules:
                    raise TypeError(f"{part.__name__} customizes pickling")
            elif hasattr(type(part), "cache_info") and part.__module__ in own_modules:
                return list(part.cache_info())
            elif type(part).__name__ == "CPUDispatcher":  # numba's pickle has a random id
                return [part.py_func, part.targetoptions]
            elif type(part) in (set, frozenset) and all(type(item) is str for item in part):
                return sorted(part)  # the iteration order differs between processes
            elif isinstance(part, CodeType):
                package = ""
                for instruction in dis.get_instructions(part):
                    if instruction.opname == "IMPORT_NAME":
                        modules.add(package := instruction.argval)
                    elif instruction.opname == "IMPORT_FROM":
                        modules.add(f"{package}.{instruction.argval}")
                return _normalize_code(part)
            return None

    HashingPickler(file := io.BytesIO()).dump(value)
    data = file.getvalue()
    # cloudpickle tags a class with a random id, which would keep a rerun script from resuming.
    for tag in list(cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID):
        data = data.replace(tag.encode(), b"")
    return ObjectSummary(compute_hash(data), modules, strings)


def hash_module_state(solver_class: type, names: Collection[str]) -> str:
    """Return a hash of all that `solver_class` and the modules `names` hold outside an instance."""
    with ExitStack() as stack:
        modules = [sys.modules[name] for name in names if name in sys.modules]
        for module in modules:  # by value, to include class attributes, defaults and closures
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        items = (item for module in modules for item in vars(module).items())
        values = [v for k, v in items if not k.startswith("__") and not isinstance(v, ModuleType)]
        return hash_object([solver_class, values], {*names, solver_class.__module__}).hash


def copy_object(value: T) -> T:
    """Return a deep copy of `value` that shares its classes, modules and plain functions.

    Unlike `copy.deepcopy`, it copies closures, which would stay bound to the original. Unlike a
    round trip through cloudpickle, it does not replace the methods of a script's classes.
    """
    shared: list[Any] = []

    class CopyingPickler(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            is_plain_function = isinstance(part, FunctionType) and not part.__closure__
            if not (is_plain_function or isinstance(part, type | ModuleType)):
                return None
            shared.append(part)
            return len(shared) - 1

    class CopyingUnpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return shared[index]

    with suppress(TypeError, pickle.PicklingError):
        CopyingPickler(file := io.BytesIO()).dump(value)
        return CopyingUnpickler(io.BytesIO(file.getvalue())).load()
    return copy.deepcopy(value)
