"""The commands as functions. Each is also an attribute of `harness`.

Heavy modules are imported on use, so that an invalid request is reported at once.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core.solver import Declarations, Solver, mark_fitted
from harness.data.puzzles import Dataset
from harness.data.synthetic import generate_dataset, get_default_dataset
from harness.dataset_io.export import export_dataset, validate_output_path
from harness.dataset_io.loading import DataLike, resolve_dataset
from harness.errors import InputError
from harness.evaluation.environment import make_runtime
from harness.evaluation.pipeline import Pipeline
from harness.plugins.registry import describe_solvers, get_class_plugin
from harness.plugins.serialization import load as load
from harness.plugins.serialization import save as save
from harness.plugins.snapshot_importer import preserve_user_imports
from harness.plugins.solver_config import SolverLike, resolve_solver, resolve_solvers
from harness.runner.plan import make_plan
from harness.runner.settings import CONFIGS, load_settings
from harness.runner.show import show_predictions
from harness.tasks.registry import list_task_ids, load_task
from harness.utils.paths import expand_path

if TYPE_CHECKING:
    import pandas as pd

    from harness.data.generator import RuleSet
    from harness.dataset_io.summary import Summary
    from harness.report import Report

Solvers = SolverLike | Iterable[SolverLike]
log = logging.getLogger("harness")


def _make_frame(data: Any) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(data)


@contextmanager
def _log_to_stderr(level: int) -> Iterator[None]:
    handler, previous_level = logging.StreamHandler(), log.level
    log.setLevel(level)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(previous_level)


@preserve_user_imports()
def run(
    solvers: Solvers | None = None,
    tasks: str | Sequence[str] | None = None,
    *,
    data: DataLike = None,
    seeds: int | None = None,
    limit: int | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    published: bool | None = None,
    force: bool | None = None,
    timeout: float | None = None,
    config: str | Path | None = None,
    progress: bool = True,
) -> Report:
    """Run solvers on tasks, reusing stored results, and write the report.

    An argument that is None takes its value from `config`, or else its default.

    Args:
        solvers: Specs or instances, added to those of `config`. Default: "vrf,mlp,nvsa". An
            instance from `fit` or `load` is scored as it is.
        tasks: Task ids or their prefixes. Default: "id,ood".
        data: A path or a dataset. Default: generated I-RAVEN.
        seeds: The number of seeds, from 0. Default: 1.
        limit: The maximum number of test puzzles per task. Default: all.
        out: The results directory. Default: "results/run".
        jobs: The number of worker processes. Default: one per core.
        device: "cpu" (the default), "cuda" or "cuda:N".
        scheduler: The address of a Dask scheduler. Default: run on this machine.
        published: Whether the tables include published rows. Default: False.
        force: Whether stored jobs are redone, without checkpoints or cached LLM replies.
        timeout: The number of seconds after which a job fails. Default: none.
        config: "paper", or the path of a TOML file.
        progress: Whether each finished job is logged to stderr.

    Returns:
        The report on the requested jobs. A failed job is a row of it, not an exception.
    """
    options: dict[str, Any] = {"data": data, "seeds": seeds, "limit": limit, "out": out}
    options |= {"jobs": jobs, "device": device, "scheduler": scheduler, "timeout": timeout}
    options |= {"published": published, "force": force}
    with _log_to_stderr(logging.INFO if progress else logging.WARNING):
        plan = make_plan(load_settings(config, solvers=solvers, tasks=tasks, **options))
        from harness.report import Report
        from harness.runner.report_files import write_run_report
        from harness.runner.scheduler import report_resumability, run_plan

        with report_resumability(plan):
            report = Report(run_plan(plan), plan.test_splits, plan.settings.published)
            write_run_report(report, plan.settings)
    return report


@preserve_user_imports()
def dry_run(
    solvers: Solvers | None = None, tasks: str | Sequence[str] | None = None, **options: Any
) -> pd.DataFrame:
    """List the jobs of a run, without running or writing anything.

    Args:
        solvers: As for `run`.
        tasks: As for `run`.
        options: The keyword arguments of `run`, except `progress`.

    Returns:
        A row per job, with its puzzle count, its status and the solver's usage estimate.
    """
    plan = make_plan(load_settings(solvers=solvers, tasks=tasks, **options))
    from harness.runner.dry_run import estimate_jobs

    return _make_frame(estimate_jobs(plan)).convert_dtypes()


def read_results(
    *directories: str | Path, out: str | Path | None = None, published: bool = False
) -> Report:
    """Read stored results, without running a solver.

    Args:
        directories: Results directories.
        out: A directory to write the report to. Default: write nothing.
        published: Whether the tables include published rows.

    Returns:
        The report on all current results in the directories.
    """
    from harness.runner.stored_report import read_report

    report = read_report([expand_path(directory) for directory in directories], published)
    if out is not None:
        report.write(out)
    return report


@preserve_user_imports()
def check(solver: SolverLike) -> None:
    """Test a solver for common bugs on a few generated puzzles.

    Args:
        solver: A spec or an instance.

    Raises:
        AssertionError: With one line per failed check.
    """
    config = resolve_solver(solver)
    from harness.runner.check import check_solver

    if failures := check_solver(config):
        raise AssertionError("\n".join(failures))


def _make_pipeline(
    solver: Solver, task_id: str, data: DataLike, limit: int | None, seed: int, device: str
) -> Pipeline:
    if not isinstance(solver, Solver):
        raise InputError(f"solver must be an instance of Solver, not {solver!r}")
    declarations, runtime = Declarations.from_solver(solver), make_runtime(seed, device)
    task = load_task(task_id, resolve_dataset(data), limit)
    return Pipeline(task, declarations, get_class_plugin(type(solver)).source, runtime)


def fit(
    solver: SolverLike,
    task: str = "id/center",
    *,
    data: DataLike = None,
    seed: int = 0,
    device: str = "cpu",
) -> Solver:
    """Fit a solver on a task's training split, in this process. Nothing is stored.

    Args:
        solver: A spec, or an instance, which is copied.
        task: A task id.
        data: A path or a dataset. Default: generated I-RAVEN.
        seed: The solver's seed.
        device: "cpu", "cuda" or "cuda:N".

    Returns:
        The fitted solver.

    Raises:
        Skip: If the solver does not support the task.
    """
    from harness.plugins.pickling import copy_object

    build: Callable[[], Any] = partial(copy_object, solver)
    if not isinstance(solver, Solver):
        config = resolve_solver(solver)
        config.plugin.source.unload_script()
        build = config.build_solver
    fitted = _make_pipeline(build(), task, data, None, seed, device).fit_solver(build)
    mark_fitted(fitted)
    return fitted


def evaluate(
    solver: Solver,
    task: str = "id/center",
    *,
    data: DataLike = None,
    limit: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> pd.DataFrame:
    """Score a task's test split with a solver, in this process. Nothing is fitted or stored.

    Args:
        solver: An instance, already fitted if it learns.
        task: A task id.
        data: A path or a dataset. Default: generated I-RAVEN.
        limit: The maximum number of test puzzles. Default: all.
        seed: The solver's seed.
        device: "cpu", "cuda" or "cuda:N".

    Returns:
        A row per puzzle: its id, answer and pick, `correct`, `tied`, and the 8 scores.

    Raises:
        Skip: If the solver does not support the task.
    """
    records = _make_pipeline(solver, task, data, limit, seed, device).evaluate_solver(solver)
    return _make_frame(records.to_columns())


@preserve_user_imports()
def show(
    solvers: Solvers = (),
    task: str = "id/center",
    puzzle: int | None = None,
    *,
    data: DataLike = None,
    seed: int = 0,
    device: str = "cpu",
    out: str | Path = "puzzle.png",
) -> str:
    """Render one test puzzle with each solver's scores and explanation.

    Args:
        solvers: Specs or instances. Each is fitted first, unless it is from `fit` or `load`.
        task: A task id.
        puzzle: The id of a test puzzle. Default: the first.
        data: A path or a dataset. Default: generated I-RAVEN.
        seed: The solvers' seed.
        device: "cpu", "cuda" or "cuda:N".
        out: The .png, .pdf or .svg file to write.

    Returns:
        The same content as text.
    """
    configs, runtime = resolve_solvers(solvers), make_runtime(seed, device)
    loaded_task = load_task(task, resolve_dataset(data))
    return show_predictions(configs, loaded_task, puzzle, runtime, expand_path(out))


def open_data(path: DataLike) -> Dataset:
    """Read puzzles in any format that `--data` accepts.

    Args:
        path: A directory or a file. A dataset is returned as it is, and None is generated I-RAVEN.

    Returns:
        A dataset to pass as `data`.
    """
    return resolve_dataset(path) or get_default_dataset()


def generate_data(
    out: str | Path | None = None,
    *,
    count: int = 10_000,
    seed: int = 0,
    constellations: str | Sequence[str] | None = None,
    rules: RuleSet | None = None,
    columns: int | None = None,
    value_range: int | None = None,
    confounders: int | None = None,
    force: bool = False,
) -> Dataset:
    """Generate I-RAVEN, or I-RAVEN-X if `columns`, `value_range` or `confounders` is given.

    Args:
        out: Where to write the puzzles, as for `convert_data`. Default: write nothing.
        count: The number of puzzles per constellation, split 6:2:2.
        seed: The generator's seed.
        constellations: I-RAVEN: constellation names. Default: all seven.
        rules: I-RAVEN: the rules to sample from. Default: I-RAVEN's.
        columns: I-RAVEN-X: the number of panels per row. Default: 10.
        value_range: I-RAVEN-X: the number of values per attribute. Default: 1000.
        confounders: I-RAVEN-X: the number of noise attributes. Default: 0.
        force: Whether existing files are replaced.

    Returns:
        The generated dataset.
    """
    path = None if out is None else validate_output_path(out, force)
    sizes = {"columns": columns, "value_range": value_range, "confounders": confounders}
    dataset = generate_dataset(count, seed, constellations, rules, **sizes)
    if path:
        export_dataset(dataset, path)
    return dataset


def convert_data(data: DataLike, out: str | Path, *, force: bool = False) -> list[Path]:
    """Write puzzles in another format.

    Args:
        data: A path or a dataset. None is generated I-RAVEN.
        out: FILE.npz for the compact format, or a directory for IBM's JSON files.
        force: Whether existing files are replaced. Otherwise `out` must be new or empty.

    Returns:
        The files that were written.
    """
    path = validate_output_path(out, force)
    return export_dataset(open_data(data), path)


def describe_data(data: DataLike = None) -> Summary:
    """Summarize a dataset.

    Args:
        data: A path or a dataset. Default: generated I-RAVEN.

    Returns:
        Counts, rules, fingerprints and the puzzles repeated between splits, as frames and text.
    """
    dataset = open_data(data)
    from harness.dataset_io.summary import summarize_dataset

    return summarize_dataset(dataset)


@preserve_user_imports()
def list_solvers() -> pd.DataFrame:
    """Return a row per registered solver: its name, parameters with defaults, and summary."""
    return _make_frame(describe_solvers())


def list_tasks() -> list[str]:
    """Return the ids of all listed tasks."""
    return list_task_ids()


def list_configs() -> list[str]:
    """Return the names of the built-in configs."""
    return list(CONFIGS)
