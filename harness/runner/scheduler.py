"""A whole run: reuse stored results, dispatch the other jobs, and store each new result."""

import logging
import os
import textwrap
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from harness.dependencies.changes import ChangeFinder, identify_installation
from harness.evaluation.environment import make_runtime
from harness.plugins.plugin import PluginError
from harness.results.dependencies import find_conflicts
from harness.results.schema import Job, Result
from harness.results.selection import mark_outdated
from harness.results.store import Manifest, Store
from harness.runner.dispatch import execute_jobs
from harness.runner.executors.dask import connect_client
from harness.runner.plan import Plan
from harness.runner.reuse import Reuse, find_reusable, hash_sources
from harness.utils.process_state import preserve_process_state

log = logging.getLogger("harness")


def _run_preflight(plan: Plan, job: Job) -> str:
    """Return the error that fails all jobs of the solver, or "". An InputError stops the run."""
    config = plan.configs[job.solver]
    try:
        with preserve_process_state(), config.plugin.wrap_errors():
            config.build_solver().preflight(make_runtime(job.seed, job.device, is_local=False))
    except PluginError as error:
        return str(error)
    return ""


def _format_outcome(result: Result, store: Store) -> str:
    if result.records is not None:
        seconds = result.fit_seconds * (not result.is_fit_reused) + result.score_seconds
        return f"{100 * result.records.correct.mean():.1f}% in {seconds:.1f} s"
    location = f"; see {store.get_traceback_path(result.job)}" if result.traceback else ""
    return f"{result.status}: {result.message}{location}"


@contextmanager
def report_resumability(plan: Plan) -> Iterator[None]:
    """Add a note to an OSError from the block if results of `plan` are already stored."""
    try:
        yield
    except OSError as error:
        with suppress(OSError):
            results = map(Store(plan.settings.out).read_result, plan.jobs)
            if any(result and result.status != "failed" for result in results):
                error.add_note("Finished jobs are kept, and the same command resumes.")
        raise


def _log_reasons(plan: Plan, reasons: Mapping[str, str]) -> None:
    groups = defaultdict(list)
    for job in (job for job in plan.jobs if job.key in reasons):
        groups[job.solver, reasons[job.key]].append(job)
    for (solver, reason), jobs in groups.items():
        tasks = textwrap.shorten(", ".join(dict.fromkeys(job.task for job in jobs)), 60)
        count = f"{len(jobs)} job{'s' * (len(jobs) > 1)}"
        log.info("Redoing %s of %s (%s): %s", count, solver, tasks, reason)


def _make_manifest(plan: Plan, reuse: Reuse) -> Manifest:
    outdated = {key: item.provenance.get("finished", "") for key, item in reuse.outdated.items()}
    directory = str(Path.cwd())
    with suppress(ValueError):  # on another drive
        directory = os.path.relpath(directory, plan.settings.out.resolve())
    installation = "" if plan.settings.scheduler else identify_installation()
    return Manifest(time.time(), plan.jobs, outdated, hash_sources(plan), directory, installation)


def _mark_changes(plan: Plan, manifest: Manifest, results: Sequence[Result]) -> Iterator[Result]:
    """Yield `results`, as failed or outdated where a dependency changed during the run."""
    conflicts, finder = dict(find_conflicts([results])), ChangeFinder()
    for result in results:
        if result in conflicts:
            message = f"{conflicts[result]} changed during the run: run the command again"
            yield Result(result.job, "failed", message=message)
        else:
            # A cluster's files are not this machine's.
            files = {} if plan.settings.scheduler else result.dependencies or {}
            reason = finder.describe_changes(manifest.sources[result.job.origin] | files, Path())
            yield mark_outdated(result, reason)


def run_plan(plan: Plan) -> list[Result]:
    """Return the result of each job of `plan`, in its order, running those that are not stored."""
    store, reuse = Store(plan.settings.out), find_reusable(plan)
    results = dict(reuse.results)
    missing = {job.key: job for job in plan.jobs if job.key not in results}
    solver_jobs = {job.solver: job for job in missing.values()}
    errors = {label: _run_preflight(plan, job) for label, job in solver_jobs.items()}
    runnable = [job for job in missing.values() if not errors[job.solver]]
    if runnable and plan.settings.scheduler:
        connect_client(plan.settings.scheduler).close()  # fail before the directory changes

    for puzzles in plan.test_splits.values():
        store.write_puzzles(puzzles)
    store.write_manifest(manifest := _make_manifest(plan, reuse))
    log.info("%d jobs to run, %d already in %s", len(missing), len(results), store.directory)
    _log_reasons(plan, reuse.reasons)
    for key, job in missing.items():
        if errors[job.solver]:
            results[key] = Result(job, "failed", message=errors[job.solver])
            store.write_result(results[key])
    for message in filter(None, dict.fromkeys(errors.values())):
        log.error("%s", message)

    with closing(execute_jobs(plan, runnable)) as new_results:
        for count, result in enumerate(new_results, 1):
            store.write_result(result)
            job = result.job
            results[job.key] = result
            subject = f"[{count}/{len(runnable)}] {job.solver} on {job.task}, seed {job.seed}"
            level = logging.INFO if result.status == "done" else logging.WARNING
            log.log(level, "%s: %s", subject, _format_outcome(result, store))
    ordered = [replace(results[job.key], job=job) for job in plan.jobs]
    return list(_mark_changes(plan, manifest, ordered))
