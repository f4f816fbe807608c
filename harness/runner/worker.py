"""What a worker process executes: one fit, and the evaluations that share it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import cloudpickle

from harness.core.problems import Examples
from harness.core.solver import Solver
from harness.dependencies.tracker import Tracker
from harness.errors import InputError, Skip
from harness.evaluation.environment import get_versions, make_runtime
from harness.evaluation.pipeline import Pipeline
from harness.plugins.pickling import hash_module_state
from harness.plugins.solver_config import SolverConfig
from harness.results.schema import PROTOCOL_VERSION, Job, Result
from harness.runner.checkpoints import (
    copy_checkpoints,
    get_journal_path,
    remove_outdated_checkpoints,
)
from harness.runner.processes.inheritance import expose_script_definitions
from harness.runner.processes.worker_loop import exclude_from_timeout
from harness.tasks.task import Task
from harness.utils.hashing import compute_hash
from harness.utils.paths import get_cache_directory
from harness.utils.process_state import ProcessState, preserve_process_state
from harness.utils.text import format_message, format_traceback


@dataclass(frozen=True)
class FitRequest:
    """Jobs that share one fit: they have the same solver, seed and training data.

    Attributes:
        config: The solver.
        jobs: One per task.
        output_directory: The run's directory, which separates the checkpoints of concurrent runs.
        force: Whether checkpoints and cached replies are ignored.
        protocol_version: The scheduler's PROTOCOL_VERSION, which the worker's must equal.
    """

    config: SolverConfig
    jobs: Sequence[Job]
    output_directory: str
    force: bool = False
    protocol_version: int = PROTOCOL_VERSION

    @property
    def task_ids(self) -> tuple[str, ...]:
        """The task of each job."""
        return tuple(job.task for job in self.jobs)

    def get_checkpoint_directory(self, job: Job | None = None) -> Path:
        """Return this machine's directory for the checkpoints of `job`, or else of the fit."""
        # The last job names the fit, because a resumed run lacks the jobs that finished before it.
        keys = [job.key] if job else [self.jobs[-1].key, "shared fit"]
        return get_cache_directory() / "checkpoints" / compute_hash(self.output_directory, *keys)


def fit_solver(
    config: SolverConfig,
    pipeline: Pipeline,
    examples: tuple[Examples, Examples] | None = None,
    on_build: Callable[[Solver], None] = lambda _: None,
) -> tuple[Solver, float]:
    """Return the solver of `config`, fitted by `pipeline` on `examples`, and the fit's seconds.

    `on_build` is given an unfitted instance first.
    """

    def build_solver() -> Solver:
        solver = config.build_solver()
        if config.pickled_instance:
            expose_script_definitions(solver)
        return solver

    source = config.plugin.source
    source.unload_modules()  # a global from an earlier job could contain held-out puzzles
    with exclude_from_timeout(), pipeline.enter_solver():  # imports are not timed
        source.load_module()
        with preserve_process_state():
            on_build(config.build_solver())
    start = time.perf_counter()
    return pipeline.fit_solver(build_solver, examples), time.perf_counter() - start


class _SharedFit:
    """Gives each job of `request` a solver in the state that a fit of its own would produce."""

    def __init__(self, request: FitRequest) -> None:
        self._request, self._modules = request, request.config.plugin.source.reloaded_modules
        self._snapshot: tuple[bytes, type, str, ProcessState] | None = None
        self._error: BaseException | None = None
        self.seconds, self.is_seed_dependent = 0.0, False
        self.tracker = Tracker(request.config)

    def _restore_solver(self) -> Solver | None:
        """Return a copy of the fitted solver, and apply the process state that the fit left."""
        if not self._snapshot:
            return None
        pickled_solver, solver_class, state_hash, fitted_state = self._snapshot
        initial_state = ProcessState()
        with suppress(Exception):  # a solver that cannot be restored is fitted again
            is_unchanged = state_hash == hash_module_state(solver_class, self._modules)
            if is_unchanged and fitted_state.restore():
                solver = cloudpickle.loads(pickled_solver)
                if self._request.config.pickled_instance:
                    expose_script_definitions(solver, is_fitted=True)
                return solver
        initial_state.restore()
        return None

    def get_solver(self, pipeline: Pipeline) -> tuple[Solver, bool]:
        """Return a fitted solver for `pipeline`, and whether an earlier fit was reused."""
        if self._error:
            raise self._error
        if (solver := self._restore_solver()) is not None:
            return solver, True
        request, self._snapshot = self._request, None
        is_shared, shared = len(request.jobs) > 1, request.get_checkpoint_directory()
        directory = shared if is_shared else request.get_checkpoint_directory(request.jobs[0])
        if not is_shared and not directory.exists():  # an earlier run may have shared this fit
            copy_checkpoints(shared, directory)
        pipeline = replace(pipeline, runtime=replace(pipeline.runtime, checkpoints=directory))
        try:
            solver, self.seconds = fit_solver(
                request.config, pipeline, None, self.tracker.add_solver
            )
            self.is_seed_dependent = pipeline.is_seed_dependent
        except BaseException as error:
            self._error = error
            raise
        if is_shared:
            # Not copy.deepcopy, which leaves closures and hooks bound to the original.
            with suppress(Exception):  # it holds a lock or a connection
                data = cloudpickle.dumps(solver)
                state_hash = hash_module_state(type(solver), self._modules)
                self._snapshot = data, type(solver), state_hash, ProcessState()
        return solver, False


def _evaluate_job(request: FitRequest, job: Job, task: Task, shared_fit: _SharedFit) -> Result:
    config, checkpoints = request.config, request.get_checkpoint_directory(job)
    runtime = replace(make_runtime(job.seed, job.device, checkpoints), force=request.force)
    pipeline = Pipeline(task, config.declarations, config.plugin.source, runtime)
    solver, is_fit_reused = shared_fit.get_solver(pipeline)
    if len(request.jobs) > 1:
        copy_checkpoints(request.get_checkpoint_directory(), checkpoints)
    start = time.perf_counter()
    records = pipeline.evaluate_solver(solver)
    return Result(
        job,
        "done",
        records,
        fit_seconds=shared_fit.seconds,
        score_seconds=time.perf_counter() - start,
        description=pipeline.describe_solver(solver),
        is_fit_reused=is_fit_reused,
        is_seed_dependent=shared_fit.is_seed_dependent or pipeline.is_seed_dependent,
        dependencies=pipeline.read_external_versions(solver),
    )


def _run_job(request: FitRequest, job: Job, task: Task, shared_fit: _SharedFit) -> Result:
    """Return the result of `job`. An exception from the solver becomes its status."""
    plugin, tracker = request.config.plugin, shared_fit.tracker
    try:
        if request.protocol_version != PROTOCOL_VERSION:
            raise InputError("the worker has another version of raven-harness than this run")
        journals = [get_journal_path(request.get_checkpoint_directory(key)) for key in (None, job)]
        try:
            with plugin.source.activate(), tracker.record_accesses(journals):
                result = _evaluate_job(request, job, task, shared_fit)
        except Skip as reason:
            result = Result(job, "skipped", message=format_message(reason))
        with exclude_from_timeout():
            return replace(result, dependencies=tracker.summarize() | (result.dependencies or {}))
    except BaseException as error:  # Ctrl-C does not reach a worker, so this is the solver's own
        message = plugin.format_error(error)
        return Result(job, "failed", message=message, traceback=format_traceback(error))


def execute_request(request: FitRequest, pending: Sequence[tuple[Job, Task]]) -> Iterator[Result]:
    """Yield the result of each job of `request` that is `pending`, on its task.

    The worker's loop restores the process state after each result.
    """
    shared_fit, versions = _SharedFit(request), get_versions()
    for owner in (None, *(job for job, _ in pending)):
        remove_outdated_checkpoints(request.get_checkpoint_directory(owner), request.force)
    for job, task in pending:
        result = _run_job(request, job, task, shared_fit)
        finished = datetime.now(UTC).isoformat(timespec="milliseconds")
        yield replace(result, provenance={**versions, "device": job.device, "finished": finished})
    shared_fit.tracker.unload_modules()
