"""What a Dask worker executes. It runs no job itself, but keeps a WorkerPool for each run."""

import asyncio
import pickle
import threading
from collections.abc import Sequence
from contextlib import suppress

from distributed import Reschedule, Worker, get_worker
from distributed.core import Status
from distributed.utils import sync

from harness.runner.executors.request_runner import run_request
from harness.runner.processes.pool import PoolClosedError, WorkerPool
from harness.runner.worker import FitRequest
from harness.tasks.task import Task

_POLL_SECONDS = 0.5
_LOCK = threading.Lock()
_POOLS: dict[tuple[str, str], WorkerPool] = {}  # by the ids of the Dask worker and the run


async def _close_pool_after_run(worker: Worker, run_id: str, key: str) -> None:
    """Close the pool once the scheduler forgets the task `key`, as it does when its client goes."""
    try:
        while worker.status not in (Status.closing, Status.closed, Status.failed):
            with suppress(OSError):  # a worker that has lost its scheduler closes
                request = worker.scheduler.get_task_status(keys=[key])
                if not (await asyncio.wait_for(request, 10))[key]:
                    break
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        # Not on the event loop, which must keep sending heartbeats.
        threading.Thread(target=_POOLS.pop((worker.id, run_id)).close).start()


def _get_pool(worker: Worker, run_id: str) -> WorkerPool:
    with _LOCK:
        if not (pool := _POOLS.get((worker.id, run_id))):
            pool = _POOLS[worker.id, run_id] = WorkerPool()
            key = worker.get_current_task()
            worker.loop.add_callback(_close_pool_after_run, worker, run_id, key)
        return pool


def publish_results(
    run_id: str, request: FitRequest, tasks: Sequence[Task], timeout: float | None
) -> None:
    """Run `request` on `tasks` with `timeout`, and put each result in the Dask queue `run_id`."""
    worker = get_worker()
    try:
        for result in run_request(_get_pool(worker, run_id), request, tasks, timeout):
            # Not Queue.put, which would start a default client in this process.
            sync(worker.loop, worker.scheduler.queue_put, name=run_id, data=pickle.dumps(result))
    except (PoolClosedError, OSError):
        if worker.status == Status.running and (worker.id, run_id) in _POOLS:
            raise
        raise Reschedule from None  # another worker takes over, if the run still exists
