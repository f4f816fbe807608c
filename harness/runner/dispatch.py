"""Grouping jobs by their fit, and sending the groups to an executor."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from harness.results.schema import Job
from harness.runner.executors import Results
from harness.runner.executors.dask import call_on_cluster, run_on_cluster
from harness.runner.plan import Plan
from harness.runner.settings import Settings
from harness.runner.worker import FitRequest
from harness.tasks.task import Task

Value = TypeVar("Value")


def _group_by_fit(plan: Plan, jobs: Iterable[Job]) -> list[FitRequest]:
    """Return one request per fit that `jobs` need. A solver that does not learn shares nothing."""
    groups = defaultdict(list)
    for job in jobs:
        learns = plan.configs[job.solver].declarations.learns
        data = plan.training_fingerprints[job.task] if learns else job.task
        groups[job.solver, job.seed, data].append(job)
    options = str(plan.settings.out.absolute()), plan.settings.force
    requests = [FitRequest(plan.configs[key[0]], jobs, *options) for key, jobs in groups.items()]
    # The largest tasks first, so that no core waits for one long job at the end.
    requests.sort(key=lambda r: (-plan.task_sizes[r.task_ids[0]], r.task_ids))
    # Each owner's requests together, because a change of owner starts a new worker.
    owners = list(dict.fromkeys(request.config.worker_owner for request in requests))
    return sorted(requests, key=lambda request: owners.index(request.config.worker_owner))


def execute_jobs(plan: Plan, jobs: list[Job]) -> Results:
    """Yield the result of each of `jobs` of `plan`, as it finishes."""

    @lru_cache(1)
    def load_tasks(task_ids: tuple[str, ...]) -> list[Task]:
        first, *others = map(plan.load_task, task_ids)
        # The equal training splits become one object, which is pickled once.
        return [first, *(replace(task, train=first.train, val=first.val) for task in others)]

    requests, settings = _group_by_fit(plan, jobs), plan.settings
    if requests and settings.scheduler:
        yield from run_on_cluster(requests, load_tasks, settings.scheduler, settings.timeout)
    elif requests:
        from harness.runner.executors.process_pool import run_locally

        yield from run_locally(requests, load_tasks, settings.jobs, settings.timeout)


def call_where_jobs_run(
    settings: Settings, function: Callable[..., Value], *arguments: object
) -> Value:
    """Return `function(*arguments)`, from a cluster worker if `settings` name a scheduler.

    The call has the working directory, environment and sys.path that jobs start with.
    """
    if settings.scheduler:
        return call_on_cluster(settings.scheduler, function, *arguments)
    return function(*arguments)
