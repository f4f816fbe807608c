"""Which stored results a run can reuse, and why it redoes the other jobs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from harness.dependencies.changes import describe_changes, hash_source, read_values, shorten_path
from harness.dependencies.file_state import MISSING
from harness.errors import InputError
from harness.evaluation.environment import make_runtime
from harness.plugins.plugin import PluginError
from harness.results.dependencies import Dependencies, make_external_dependencies
from harness.results.schema import Job, Result
from harness.results.store import Manifest, Store
from harness.runner.dispatch import call_where_jobs_run
from harness.runner.plan import Plan
from harness.utils.process_state import preserve_process_state


@dataclass(frozen=True)
class Reuse:
    """What the results directory holds of a plan, by job key.

    Attributes:
        results: The results that a new evaluation would reproduce.
        outdated: The stored results whose dependencies have changed.
        reasons: Why each job that was done or attempted before is run again.
    """

    results: dict[str, Result] = field(default_factory=dict)
    outdated: dict[str, Result] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


def hash_sources(plan: Plan) -> dict[str, Dependencies]:
    """Return the dependencies on the source files of each solver of `plan`, by its origin."""
    sources = {job.origin: plan.configs[job.solver].plugin.source for job in plan.jobs}
    hashes: dict[str, Dependencies] = {origin: {} for origin in sources}
    for origin, source in sources.items():
        for file in source.files.values():
            hashes[origin][f"source:{shorten_path(file.path, Path.cwd())}"] = hash_source(file)
    return hashes


def _read_external_versions(plan: Plan, label: str) -> Dependencies:
    config, runtime = plan.configs[label], make_runtime(device=plan.settings.device, is_local=False)
    try:
        with preserve_process_state(), config.plugin.wrap_errors():
            versions = config.build_solver().get_external_versions(runtime)
            return make_external_dependencies(versions)
    except PluginError:  # the job reports the error
        return {}
    except InputError as error:
        subject = f"the stored results of {label} (which `report` shows)"
        raise InputError(f"cannot verify {subject}: {error}") from error


def _describe_outdated(plan: Plan, stored: Sequence[Result], is_offline: bool) -> Iterable[str]:
    """Yield what has changed for each of `stored`, or ""."""
    keys = {key for result in stored for key in result.dependencies or ()}
    present = call_where_jobs_run(plan.settings, read_values, keys) if keys else {}
    read_external = cache(lambda label: _read_external_versions(plan, label))
    for result in stored:
        if result.dependencies is None:
            yield "an earlier release stored it, without the files that it read"
            continue
        external_keys = [key for key in result.dependencies if key.startswith("external:")]
        if external_keys and not is_offline:
            external = dict.fromkeys(external_keys, MISSING) | read_external(result.job.solver)
        else:
            external = {}
        yield describe_changes(result.dependencies, present | external)


def _describe_new_key(job: Job, old: Job, manifest: Manifest, sources: Dependencies) -> str:
    """Return how `job` with `sources` differs from `old`, which `manifest` requested."""
    if job.code != old.code:
        changes = describe_changes(manifest.sources.get(old.origin, {}), sources)
        return changes or f"its code{' or state' * (job.construction != 'spec')} has changed"
    if names := [k for k, v in job.parameters.items() if old.parameters.get(k, MISSING) != v]:
        return f"the value of {', '.join(names)} has changed"
    return "the device has changed" if job.device != old.device else "the puzzles have changed"


def _explain_missing(plan: Plan, store: Store, jobs: Sequence[Job]) -> Iterable[tuple[str, str]]:
    """Yield (key, reason) for those of `jobs` that `store` has under another key."""
    manifests = []
    with suppress(InputError):
        manifests = store.read_manifests()
    history = {
        (job.solver, job.task, job.seed, job.limit): (job, manifest)
        for manifest in manifests
        for job in manifest.jobs
        if store.get_result_path(job).exists()
    }
    sources = hash_sources(plan)
    for job in jobs:
        if earlier := history.get((job.solver, job.task, job.seed, job.limit)):
            reason = _describe_new_key(job, *earlier, sources[job.origin])
            yield job.key, "its file is corrupt" if earlier[0].key == job.key else reason


def find_reusable(plan: Plan, is_offline: bool = False) -> Reuse:
    """Return what is stored of `plan`. If `is_offline`, no solver's server is asked."""
    store, reuse, stored, absent = Store(plan.settings.out), Reuse(), [], []
    for job in plan.jobs:
        if not (result := store.read_result(job)):
            absent.append(job)
        elif result.status == "failed" or plan.settings.force:
            reuse.reasons[job.key] = "--force is given" if plan.settings.force else "it failed"
        else:
            stored.append(result)
    for result, reason in zip(stored, _describe_outdated(plan, stored, is_offline), strict=True):
        if reason:
            reuse.outdated[result.job.key], reuse.reasons[result.job.key] = result, reason
        else:
            reuse.results[result.job.key] = result
    reuse.reasons.update(_explain_missing(plan, store, absent) if absent else ())
    return reuse
