"""`check`: run the solver checks, in a worker like those of `run`."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from harness.data.synthetic import get_default_dataset
from harness.errors import InputError, Skip
from harness.evaluation.environment import make_runtime
from harness.evaluation.pipeline import Pipeline
from harness.evaluation.solver_checks import run_solver_checks
from harness.plugins.solver_config import SolverConfig
from harness.runner.processes.pool import WorkerCrashError, WorkerPool
from harness.runner.worker import fit_solver
from harness.tasks.registry import load_task
from harness.tasks.task import Task
from harness.utils.process_state import preserve_process_state
from harness.utils.text import format_message

_TASK_IDS = ("id/center", "id/out-in-grid")  # one slot; two components and empty slots
_PUZZLE_COUNT = 60


class _Outcome(NamedTuple):
    failures: list[str]
    skip_reason: str | None = None


def _check_task(config: SolverConfig, task: Task, directory: Path) -> Iterator[_Outcome]:
    """Run in a worker."""
    try:
        pipeline = Pipeline(task, config.declarations, config.plugin.source, make_runtime())
        failures = run_solver_checks(
            pipeline, lambda *args: fit_solver(config, *args)[0], directory
        )
        outcome = _Outcome(failures)
    except Skip as reason:
        outcome = _Outcome([], format_message(reason))
    except BaseException as error:
        cause = "it changes its inputs: " if "read-only" in format_message(error) else ""
        outcome = _Outcome([cause + config.plugin.format_error(error)])
    yield outcome


def check_solver(config: SolverConfig) -> list[str]:
    """Return one line for each check that the solver of `config` fails."""
    failures, skips = [], []
    with tempfile.TemporaryDirectory() as directory, closing(WorkerPool(1)) as pool:
        with preserve_process_state(), config.plugin.wrap_errors():
            config.build_solver().preflight(make_runtime())
        for task_id in _TASK_IDS:
            arguments = config, load_task(task_id, get_default_dataset(_PUZZLE_COUNT))
            try:
                (outcome,) = pool.stream_call(
                    _check_task, *arguments, Path(directory), timeout=None
                )
            except WorkerCrashError as error:
                outcome = _Outcome([f"its worker crashed, or ran out of memory ({error})"])
            failures += [f"{task_id}: {failure}" for failure in outcome.failures]
            if outcome.skip_reason is not None:
                skips.append(f"{task_id}: {outcome.skip_reason}")
    if len(skips) == len(_TASK_IDS):
        raise InputError(f"{config.label} skips every task of the check: {'; '.join(skips)}")
    return failures
