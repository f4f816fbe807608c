"""Which of a directory's stored results are current, and their order and labels in a report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.results.dependencies import Dependencies, find_conflicts
from harness.results.schema import Job, Result
from harness.results.store import Manifest, Store


@dataclass(frozen=True)
class Selection:
    """The `results` to report, and `notes` on those that were omitted or renamed."""

    results: list[Result]
    notes: list[str]


def mark_outdated(result: Result, reason: str) -> Result:
    """Return `result` with `reason` as its message, if it is done and there is a reason."""
    is_outdated = reason and result.status == "done"
    return replace(result, message=f"outdated: {reason}") if is_outdated else result


def _get_scope(job: Job) -> tuple[object, ...]:
    """Return what is equal for the jobs of one solver that share tables."""
    return job.data_fingerprint, job.limit, job.origin, job.name


def _read_results(store: Store, manifests: Sequence[Manifest]) -> dict[Result, Manifest]:
    """Return the result of each job of `manifests`, with the last manifest that requested it."""
    requests = {
        (*_get_scope(job), job.solver, job.task, job.seed, job.device): (job, manifest)
        for manifest in manifests
        for job in manifest.jobs
    }
    results = {}
    for job, manifest in requests.values():
        result = store.read_result(job)
        if result and result.provenance.get("finished", "") != manifest.outdated.get(job.key):
            results[result] = manifest
        elif manifest is manifests[-1]:  # the user has moved on from an earlier, killed run
            message = "not finished: run its command again"
            results[Result(job, "failed", message=message)] = manifest
    return results


def _find_superseded(
    results: Mapping[Result, Manifest], manifests: Sequence[Manifest]
) -> dict[Result, str]:
    """Return why each of `results` cannot share a table with its solver's later results."""
    history = [job for manifest in manifests for job in manifest.jobs]
    versions = {(_get_scope(j), j.solver): (j.code, j.parameters) for j in history if not j.broken}
    revisions = {_get_scope(job): job.revision for job in history}
    reasons, runs = {}, defaultdict(list)
    for result, manifest in results.items():
        job, scope = result.job, _get_scope(result.job)
        is_same_version = job.broken or versions[scope, job.solver] == (job.code, job.parameters)
        if is_same_version and revisions[scope] == job.revision:
            runs[manifest.started].append(result)
        else:
            reasons[result] = "other code"
    conflicts = find_conflicts(runs[started] for started in sorted(runs, reverse=True))
    return reasons | {result: f"another version of {name}" for result, name in conflicts}


def _distinguish_labels(results: Mapping[Result, Manifest]) -> Selection:
    """Number the solvers that share a label, from the newest, and name a job's several devices."""
    codes: dict[str, list[str]] = defaultdict(list)
    devices = defaultdict(set)
    for job in (result.job for result in sorted(results, key=lambda r: -results[r].started)):
        codes[job.solver] += [job.code] * (job.code not in codes[job.solver])
        devices[job.solver, replace(job, device="").key].add(job.device)
    repeated_labels = {label for (label, _), names in devices.items() if len(names) > 1}
    unique = {}
    for result in results:
        job, label = result.job, result.job.solver
        if index := codes[label].index(job.code):
            label += f" ({index + 1})"
        label += f" ({job.device})" * (job.solver in repeated_labels)
        key = job.data_fingerprint, job.limit, label, job.task, job.seed
        unique[key] = replace(result, job=replace(job, solver=label))
    names = [name for name in codes if len(codes[name]) > 1]
    notes = [f"Several solvers are called {name}: the earlier ones are numbered." for name in names]
    return Selection(list(unique.values()), notes)


def select_results(
    store: Store, describe_changes: Callable[[Dependencies, Path, str], str]
) -> Selection:
    """Return the results of `store` that no later run supersedes.

    Those for which `describe_changes` finds a changed dependency are marked as outdated.
    """
    manifests = store.read_manifests()
    results = _read_results(store, manifests)
    superseded = _find_superseded(results, manifests)
    revisions = {job.origin: job.revision for manifest in manifests for job in manifest.jobs}
    current = {}
    for result, manifest in results.items():
        if result not in superseded:
            job = result.job
            stored = manifest.sources.get(job.origin, {}) | (result.dependencies or {})
            directory = store.directory / manifest.working_directory
            reason = describe_changes(stored, directory, manifest.installation)
            if revisions[job.origin] != job.revision:
                reason = reason or "its solver has since run with other code"
            current[mark_outdated(result, reason)] = manifest
    selection = _distinguish_labels(current)
    counts = Counter((result.job.name, reason) for result, reason in superseded.items())
    for (name, reason), count in counts.items():
        note = f"Results of {name} omitted: {count}, because it has since run with {reason}."
        selection.notes.append(note)
    if count := sum(r.status == "done" and r.dependencies is None for r in selection.results):
        note = f"Results from an earlier release, whose inputs cannot be verified: {count}."
        selection.notes.append(note)
    # Of equally large sections, the newest gets the file names without a prefix.
    started = {(j.data_fingerprint, j.limit): m.started for m in manifests for j in m.jobs}
    selection.results.sort(key=lambda r: -started[r.job.data_fingerprint, r.job.limit])
    return selection
