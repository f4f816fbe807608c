"""The settings of a run, from a TOML config and from options."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Le

from harness.core import limits
from harness.core.parameters import (
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    get_annotation,
    validate_value,
)
from harness.core.solver import Solver
from harness.data.puzzles import Dataset
from harness.errors import InputError, make_choice_error
from harness.plugins.solver_config import flatten_solvers
from harness.plugins.specs import Spec, Sweep, expand_sweeps, parse_sweeps
from harness.runner.config_file import read_toml
from harness.tasks.registry import DEFAULT_TASKS, PuzzleCount
from harness.utils.paths import PACKAGE_DIRECTORY, expand_path

CONFIGS = {path.stem: path for path in sorted((PACKAGE_DIRECTORY / "configs").glob("*.toml"))}
DEFAULT_SOLVERS = "vrf,mlp,nvsa"
ShotCount = Annotated[NonNegativeInt, Le(limits.MAX_SHOT_COUNT)]


@dataclass(frozen=True)
class Settings:
    """The validated arguments of a run.

    `harness.run` documents `solvers`, `tasks`, `data`, `seeds`, `limit`, `out`, `jobs`, `device`,
    `scheduler`, `published`, `force` and `timeout`. `shots`, a config key, lists the example counts
    of Table A3.
    """

    solvers: Sequence[Spec | Solver]
    tasks: Sequence[str] = DEFAULT_TASKS
    data: Path | Dataset | None = None
    seeds: Annotated[PositiveInt, Le(limits.MAX_SEED_COUNT)] = 1
    limit: PuzzleCount | None = None
    out: Path = Path("results/run")
    jobs: Annotated[PositiveInt, Le(limits.MAX_WORKER_COUNT)] | None = None
    device: str = "cpu"
    scheduler: str | None = None
    published: bool = False
    force: bool = False
    timeout: Annotated[PositiveFloat, Le(limits.MAX_TIMEOUT)] | None = None
    shots: Sequence[ShotCount] = ()


def _parse_config_solver(entry: Any, directory: Path) -> list[Sweep]:
    """Parse a spec, or a table of `name` and parameters. Paths are relative to `directory`."""
    if isinstance(entry, dict) and isinstance(name := entry.pop("name", None), str):
        lists = {key: value if isinstance(value, list) else [value] for key, value in entry.items()}
        sweeps = [Sweep(name, {key: [*map(str, values)] for key, values in lists.items()})]
    elif isinstance(entry, str):
        sweeps = parse_sweeps(entry)
    else:
        raise InputError(f"a solver must be a string or a table with a name, not {entry!r}")
    for index, sweep in enumerate(sweeps):
        if re.search(r"\.py(:\w+)?$", sweep.name):
            sweeps[index] = Sweep(str(directory / expand_path(sweep.name)), sweep.choices)
    return sweeps


def _validate_options(options: dict[str, Any], directory: Path = Path()) -> dict[str, Any]:
    """Return `options` as the types of Settings, with paths relative to `directory`."""
    validated = {}
    for key, value in options.items():
        if key not in Settings.__annotations__:
            raise make_choice_error("option", key, Settings.__annotations__)
        if key == "tasks" and isinstance(value, Iterable):
            text = value if isinstance(value, str) else ",".join(map(str, value))
            value = [pattern.strip() for pattern in text.strip(", ").split(",")]
            limits.check_limit("the number of task ids", len(value), limits.MAX_TASK_COUNT)
        elif key in ("data", "out") and isinstance(value, str | Path):
            if not value:
                raise InputError(f"the path given as {key} is empty")
            value = directory / expand_path(value)
        elif key not in ("solvers", "data"):  # which are validated when they are resolved
            value = validate_value(key, value, get_annotation(Settings, key))
        validated[key] = value
    return validated


def _read_config(name: str | Path) -> dict[str, Any]:
    path = CONFIGS.get(str(name), expand_path(name))
    if not path.is_file():
        raise make_choice_error("config", name, [*CONFIGS, "or the path of a .toml file"])
    try:
        config = _validate_options(read_toml(path), path.parent)
        if (entries := config.get("solvers")) is not None:
            entries = entries if isinstance(entries, list) else [entries]
            sweeps = [
                item for entry in entries for item in _parse_config_solver(entry, path.parent)
            ]
            config["solvers"] = expand_sweeps(sweeps)
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"{path}: {error}") from error
    return {"shots": (0, 3, 5, 10), **config}


def load_settings(config: str | Path | None = None, **options: Any) -> Settings:
    """Return the settings of `config`, overridden by the `options` that are not None.

    The option `solvers` adds to those of the config.
    """
    values = _read_config(config) if config is not None else {}
    options = _validate_options({key: value for key, value in options.items() if value is not None})
    default_solvers = () if "solvers" in values else DEFAULT_SOLVERS
    solvers = flatten_solvers([values.get("solvers", ()), options.get("solvers", default_solvers)])
    values |= options | {"solvers": solvers}
    settings = Settings(**values)
    limits.check_limit("the length of shots", len(settings.shots), limits.MAX_SHOT_COUNT)
    if not solvers:
        raise InputError("solvers is empty: name at least one solver")
    for path in filter(Path.is_file, (settings.out, *settings.out.parents)):
        raise InputError(f"out={settings.out}: cannot create the directory: {path} is a file")
    return settings
