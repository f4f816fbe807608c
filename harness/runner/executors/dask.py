"""Execution on a Dask cluster. Workers are sent the code and the puzzles."""

import importlib.util
import logging
import pickle
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from harness.errors import InputError
from harness.results.schema import Result
from harness.runner.executors import Results, TaskLoader
from harness.runner.worker import FitRequest
from harness.utils.text import format_message, format_traceback

log = logging.getLogger("harness")
_POLL_SECONDS = 0.2


def connect_client(url: str) -> Any:
    """Return a Dask client of the scheduler at `url`, or raise InputError."""
    if not importlib.util.find_spec("distributed"):
        raise InputError("--scheduler needs the `cluster` extra: pip install '.[cluster]'")
    from distributed import Client

    try:
        return Client(url, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler responds at {url}: {error}") from error


class _Cluster:
    """A `client` of the scheduler at `url`, which reports when its workers leave or return."""

    def __init__(self, client: Any, url: str) -> None:
        self.client, self._url = client, url
        self._has_workers: bool | None = None

    def check_workers(self) -> None:
        """Log when the last worker leaves, and when one returns."""
        if self.client.status != "running":
            raise ConnectionError("the connection is closed")
        has_workers = bool(self.client.nthreads())
        if not has_workers and self._has_workers is None:
            log.warning("%s has no workers yet; waiting for them", self._url)
        elif not has_workers and self._has_workers:
            log.warning("%s has lost all its workers; waiting for new ones", self._url)
        elif has_workers and self._has_workers is False:
            log.info("%s has workers; continuing", self._url)
        self._has_workers = has_workers

    @contextmanager
    def report_disconnection(self) -> Iterator[None]:
        """Raise the block's communication errors as a ConnectionError that names the scheduler."""
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError):
                raise
            raise ConnectionError(f"lost the Dask scheduler at {self._url}") from error


def call_on_cluster(url: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Return `function(*arguments)`, from a worker of the cluster `url`."""
    with connect_client(url) as client:
        cluster = _Cluster(client, url)
        # One opaque callable, or Dask would search the arguments for keys and tasks.
        future = client.submit(lambda: function(*arguments), pure=False)
        with cluster.report_disconnection():
            while future.status not in ("finished", "error"):
                cluster.check_workers()
                with suppress(TimeoutError):
                    future.exception(_POLL_SECONDS)
        return future.result()


def _receive_results(
    cluster: _Cluster, queue: Any, requests: dict[Any, FitRequest]
) -> list[Result]:
    """Return the results in `queue`, and then the failures of the futures in `requests`."""
    failed_futures = [future for future in requests if future.status == "error"]
    # Polled, because the scheduler logs a traceback for each blocking `get` that times out.
    results = [pickle.loads(data) for data in queue.get(batch=True)]
    if not results:
        cluster.check_workers()
        time.sleep(_POLL_SECONDS)
    for future in failed_futures:
        error = future.exception()
        message = f"its Dask worker failed: {type(error).__name__}: {format_message(error)}"
        for job in requests.pop(future).jobs:
            results += [Result(job, "failed", message=message, traceback=format_traceback(error))]
    return results


def run_on_cluster(
    requests: Sequence[FitRequest], load_tasks: TaskLoader, url: str, timeout: float | None
) -> Results:
    """Yield the results of `requests`, with tasks from `load_tasks`, from the cluster `url`.

    Each job has `timeout` seconds.
    """
    client, run_id = connect_client(url), f"raven-harness-{uuid.uuid4().hex}"
    from distributed import Queue

    from harness.runner.executors.dask_worker import publish_results

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        cluster, queue = _Cluster(client, url), Queue(run_id, client)
        cluster.check_workers()
        # Submitted, not scattered, so that the scheduler can recreate a dead worker's puzzles.
        tasks = {
            task_ids: client.submit(pickle.loads, pickle.dumps(load_tasks(task_ids)), pure=False)
            for task_ids in dict.fromkeys(request.task_ids for request in requests)
        }
        # The futures are kept to the end, because workers take their release for the run's end.
        futures = [
            client.submit(publish_results, run_id, item, tasks[item.task_ids], timeout, pure=False)
            for item in requests
        ]
        unfailed_requests = dict(zip(futures, requests, strict=True))
        missing_keys = {job.key for request in requests for job in request.jobs}
        with cluster.report_disconnection(), closing(queue):
            while missing_keys:
                for result in _receive_results(cluster, queue, unfailed_requests):
                    if result.job.key in missing_keys:  # Dask repeats a dead worker's requests
                        missing_keys.remove(result.job.key)
                        yield result
