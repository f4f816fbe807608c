"""A solver with its parameters, in a form that any worker can build: one row of the tables."""

import json
import pickle
import sys
from collections.abc import Collection, Iterable
from contextlib import chdir, suppress
from dataclasses import MISSING, dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from harness.core.parameters import get_annotation, get_default, get_fields, parse_value
from harness.core.solver import Declarations, Solver, is_fitted
from harness.errors import InputError, make_choice_error
from harness.plugins.plugin import Plugin, PluginError
from harness.plugins.registry import find_plugin, get_class_plugin
from harness.plugins.specs import Spec, check_solver_count, format_spec, parse_specs
from harness.results.schema import Construction
from harness.utils.hashing import compute_hash
from harness.utils.process_state import preserve_process_state
from harness.utils.text import sanitize_text

SolverLike = str | Spec | Solver


@dataclass(frozen=True)
class SolverConfig:
    """Everything that is needed to build one solver.

    Attributes:
        plugin: Its name and source.
        code_hash: A hash of all that defines the solver, except the parameters of a spec.
        label_parameters: The parameters that its label shows.
        parameters: All parameters that can change a score, as JSON values.
        declarations: What the built solver declares.
        arguments: The constructor arguments of a spec.
        construction: Whether it was given as a "spec", an "instance", or a "fitted" instance.
        instance: The user's object. It is only ever copied, and is not sent to workers.
        pickled_instance: That object and the state of its modules, for workers.
        state_hash: For an instance, a hash of its class and of the state of its modules.
        state_modules: The modules that an instance's state references.
        state_strings: The strings in an instance's state, some of which name files.
        local_class: The name of a class that no importable module defines.
        load_error: The reason why the solver cannot be built, if any.
    """

    plugin: Plugin
    code_hash: str
    label_parameters: dict[str, Any]
    parameters: dict[str, Any] = field(default_factory=dict)
    declarations: Declarations = field(default_factory=Declarations)
    arguments: dict[str, Any] = field(default_factory=dict)
    construction: Construction = "spec"
    instance: Solver | None = None
    pickled_instance: bytes = b""
    state_hash: str = ""
    state_modules: Collection[str] = ()
    state_strings: Collection[str] = ()
    local_class: str = ""
    load_error: str = ""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"instance": None}

    @property
    def label(self) -> str:
        """The row's name in the tables, such as `vrf[epochs=1]`."""
        return sanitize_text(format_spec(self.plugin.name, self.label_parameters))

    @cached_property
    def origin(self) -> str:
        """A hash of where the solver is defined and how it was given, which edits do not change."""
        location = self.local_class or self.plugin.source.origin
        # A fitted solver is no new version of another one, but another model.
        suffixes = {"spec": [], "instance": ["instance"], "fitted": [self.code_hash]}
        return compute_hash(location, *suffixes[self.construction])

    @cached_property
    def worker_owner(self) -> str:
        """What the solvers that can share a worker have in common: "" for built-in ones."""
        source = self.plugin.source
        if source.module.startswith("solvers.") and self.construction == "spec":
            return ""
        return compute_hash(source.origin, self.state_hash)

    def build_solver(self) -> Solver:
        """Return a new instance, or raise PluginError with `load_error`."""
        if self.load_error:
            raise PluginError(self.load_error)
        if self.construction == "spec":
            return self.plugin.load_class()(**self.arguments)
        from harness.plugins.module_state import load_solver
        from harness.plugins.pickling import copy_object

        if self.instance is not None:
            return copy_object(self.instance)
        with self.plugin.source.activate():
            return load_solver(self.pickled_instance)


def parse_arguments(solver_class: type[Solver], spec: Spec) -> dict[str, Any]:
    """Return the arguments of `spec` as the annotated types of `solver_class`."""
    fields, arguments = get_fields(solver_class), {}
    for key, text in spec.arguments.items():
        if key not in fields:
            raise make_choice_error(f"{spec.name} parameter", key, fields)
        arguments[key] = parse_value(f"{spec.name}: {key}", text, get_annotation(solver_class, key))
    for key, item in fields.items():
        if key not in arguments and get_default(item) is MISSING:
            raise InputError(f"{spec.name} needs a value for {key}: write {spec.name}[{key}=...]")
    return arguments


def _get_result_parameters(solver: Solver) -> dict[str, Any]:
    names = [key for key, item in get_fields(solver).items() if not item.metadata.get("transport")]
    return json.loads(json.dumps({key: getattr(solver, key) for key in names}, default=str))


def _find_with_path_imports(name: str) -> Plugin:
    """Return the plugin `name`, with the modules that it imports after extending sys.path."""
    plugin, search_path = find_plugin(name), sys.path.copy()
    plugin.source.unload_script()
    if "sys" not in plugin.source.imports:
        return plugin
    sys.modules.pop(plugin.source.module, None)
    with suppress(InputError), chdir("."):  # the next load reports the error
        plugin.load_class()
    plugin, sys.path[:] = find_plugin(name), search_path
    return plugin


def _resolve_spec(spec: Spec, plugin: Plugin) -> SolverConfig:
    code_hash = compute_hash(plugin.source.fingerprint, plugin.class_name)
    try:
        solver_class = plugin.load_class()
        with plugin.wrap_errors():
            arguments = parse_arguments(solver_class, spec)
            solver = solver_class(**arguments)
            parameters = _get_result_parameters(solver)
            declarations = Declarations.from_solver(solver)
    except PluginError as error:
        return SolverConfig(plugin, code_hash, spec.arguments, load_error=str(error))
    label_values = {key: text for key, text in spec.arguments.items() if key in parameters}
    return SolverConfig(plugin, code_hash, label_values, parameters, declarations, arguments)


def _resolve_instance(solver: Solver) -> SolverConfig:
    from harness.plugins.module_state import capture_state, dump_solver
    from harness.plugins.pickling import hash_object

    solver_class, declarations = type(solver), Declarations.from_solver(solver)
    name, parameters = solver_class.__qualname__, _get_result_parameters(solver)
    plugin = get_class_plugin(solver_class)
    try:
        summary = hash_object(solver)
        source = plugin.source.with_modules(summary.modules)
        while True:  # a module's state can reference further modules
            with source.activate():
                bindings = capture_state(source)
            state = hash_object([solver_class, bindings])
            source, previous_source = source.with_modules(state.modules), source
            if source == previous_source:
                break
        data = dump_solver(solver, bindings)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"{solver_class.__name__} cannot be sent to a worker: {error}") from error
    defaults = {key: repr(get_default(item)) for key, item in get_fields(solver).items()}
    is_pretrained = declarations.learns and is_fitted(solver)
    return SolverConfig(
        replace(plugin, source=source),
        compute_hash(source.fingerprint, summary.hash, state.hash),
        {k: v for k, v in parameters.items() if repr(getattr(solver, k)) != defaults[k]},
        parameters,
        replace(declarations, learns=declarations.learns and not is_pretrained),
        construction="fitted" if is_pretrained else "instance",
        instance=solver,
        pickled_instance=data,
        state_hash=state.hash,
        state_modules=summary.modules | state.modules,
        state_strings=summary.strings | state.strings,
        local_class=name if solver_class.__module__ == "__main__" or "<locals>" in name else "",
    )


def flatten_solvers(solvers: SolverLike | Iterable[SolverLike]) -> list[Spec | Solver]:
    """Return one spec or instance per table row of `solvers`, with lists and sweeps expanded."""
    if isinstance(solvers, str):
        return [*parse_specs(solvers)]
    if isinstance(solvers, Spec | Solver):
        return [solvers]
    if not isinstance(solvers, Iterable):
        raise InputError(f"{solvers!r} is neither a solver's name nor an instance of Solver")
    items: list[Spec | Solver] = []
    for part in solvers:
        items += flatten_solvers(part)
        check_solver_count(len(items))
    return items


def resolve_solvers(solvers: SolverLike | Iterable[SolverLike]) -> list[SolverConfig]:
    """Return the configs of `solvers`, numbering different solvers that have the same label."""
    configs: dict[str, SolverConfig] = {}
    find_spec_plugin = cache(_find_with_path_imports)
    for item in flatten_solvers(solvers):
        if isinstance(item, Spec):
            with preserve_process_state():
                config = _resolve_spec(item, find_spec_plugin(item.name))
        else:
            config = _resolve_instance(item)
        name, number = config.plugin.name, 1
        while configs.get(config.label, config).code_hash != config.code_hash:
            number += 1
            config = replace(config, plugin=replace(config.plugin, name=f"{name}#{number}"))
        configs[config.label] = config
    return list(configs.values())


def resolve_solver(solver: SolverLike) -> SolverConfig:
    """Return the config of `solver`. Raise InputError if it is several, or cannot be loaded."""
    configs = resolve_solvers(solver)
    if len(configs) != 1:
        raise InputError(f"expected one solver, not {len(configs)}")
    if configs[0].load_error:
        raise PluginError(configs[0].load_error)
    return configs[0]
