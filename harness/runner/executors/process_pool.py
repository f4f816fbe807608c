"""Execution in worker processes on this machine."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from queue import SimpleQueue

from joblib import cpu_count

from harness.results.schema import Result
from harness.runner.executors import Results, TaskLoader
from harness.runner.executors.request_runner import run_request
from harness.runner.processes.pool import WorkerPool
from harness.runner.worker import FitRequest
from harness.tasks.task import Task


def run_locally(
    requests: Sequence[FitRequest],
    load_tasks: TaskLoader,
    worker_count: int | None,
    timeout: float | None,
) -> Results:
    """Yield the results of `requests`, with tasks from `load_tasks`, from `worker_count` workers.

    Each job has `timeout` seconds.
    """
    events: SimpleQueue[Result | Future[None]] = SimpleQueue()

    def forward_results(request: FitRequest, tasks: list[Task]) -> None:
        for result in run_request(pool, request, tasks, timeout):
            events.put(result)

    pending, running_count = deque(requests), 0
    worker_count = min(worker_count or cpu_count(), len(requests))
    with ThreadPoolExecutor(worker_count) as threads, closing(WorkerPool(worker_count)) as pool:
        while pending or running_count:
            if pending and running_count < worker_count:
                request = pending.popleft()
                future = threads.submit(forward_results, request, load_tasks(request.task_ids))
                future.add_done_callback(events.put)
                running_count += 1
            elif isinstance(event := events.get(), Future):
                event.result()
                running_count -= 1
            else:
                yield event
