"""What both executors do with a request: timeouts, retries, and the removal of checkpoints."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from harness.results.schema import Job, Result
from harness.runner.checkpoints import copy_checkpoints, remove_checkpoints
from harness.runner.processes.pool import WorkerCrashError, WorkerPool, WorkerTimeoutError
from harness.runner.worker import FitRequest, execute_request
from harness.tasks.task import Task


def _stream_results(
    pool: WorkerPool, request: FitRequest, tasks: Sequence[Task], timeout: float | None
) -> Iterator[Result]:
    pending = deque(zip(request.jobs, tasks, strict=True))
    crashed_job: Job | None = None
    while pending:
        try:
            call, owner = (execute_request, request, [*pending]), request.config.worker_owner
            for result in pool.stream_call(*call, timeout=timeout, owner=owner):
                pending.popleft()
                yield result
        except (WorkerTimeoutError, WorkerCrashError) as error:
            if not pending:  # the worker died after its last result
                return
            if isinstance(error, WorkerTimeoutError):
                message = f"it ran longer than the timeout of {timeout:g} s"
            elif crashed_job is pending[0][0]:
                message = f"its worker crashed 2 times, or ran out of memory ({error})"
            else:
                crashed_job = pending[0][0]
                continue
            yield Result(pending.popleft()[0], "failed", message=message)


def _remove_shared_checkpoints(request: FitRequest, failed_jobs: Sequence[Job]) -> None:
    shared = request.get_checkpoint_directory()
    with suppress(OSError):
        for directory in map(request.get_checkpoint_directory, failed_jobs):
            if not directory.exists():  # the job ended during the fit
                copy_checkpoints(shared, directory)
        remove_checkpoints(shared)


def run_request(
    pool: WorkerPool, request: FitRequest, tasks: Sequence[Task], timeout: float | None
) -> Iterator[Result]:
    """Yield the result of each job of `request` on its one of `tasks`, from workers of `pool`.

    A job fails if it exceeds `timeout` seconds, or crashes its worker twice. A new worker then
    fits again for the remaining jobs.
    """
    failed_jobs = []
    for result in _stream_results(pool, request, tasks, timeout):
        if result.status == "failed":
            failed_jobs.append(result.job)
        else:
            remove_checkpoints(request.get_checkpoint_directory(result.job))
        if result.job.key == request.jobs[-1].key and len(failed_jobs) < len(request.jobs):
            _remove_shared_checkpoints(request, failed_jobs)
        yield result
