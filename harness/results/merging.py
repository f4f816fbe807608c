"""One list of results from several directories, without a choice between two that differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.results.dependencies import find_conflicts
from harness.results.schema import Result
from harness.results.selection import Selection
from harness.utils.hashing import compute_hash


def _can_share_rows(first: Sequence[Result], second: Sequence[Result]) -> bool:
    """Return whether two directories' results of a solver are of one version, and agree."""
    versions = defaultdict(set)
    for job in (result.job for result in [*first, *second] if not result.job.broken):
        versions[job.solver].add(compute_hash(job.code, job.parameters))
    revisions = [{(r.job.origin, r.job.revision) for r in results} for results in (first, second)]
    is_edited = any(a == b for a, _ in revisions[0] - revisions[1] for b, _ in revisions[1])
    if is_edited or any(len(keys) > 1 for keys in versions.values()):
        return False
    picks = {_get_cell(result): result.records.pick for result in first if result.records}
    other_picks = {_get_cell(result): result.records.pick for result in second if result.records}
    if not all(np.array_equal(picks[c], other_picks[c]) for c in picks.keys() & other_picks):
        return False
    # As one run, so that directories from two machines may differ in their libraries.
    results = [replace(result, job=replace(result.job, origin="")) for result in [*first, *second]]
    return not any(find_conflicts([results]))


def _get_cell(result: Result) -> tuple[object, ...]:
    job = result.job
    return job.data_fingerprint, job.limit, job.solver, job.task, job.task_fingerprint, job.seed


def _group_versions(selections: Mapping[Path, Selection]) -> dict[str, dict[str, list[Result]]]:
    """Return each solver's results by version, which the first directory that has it names."""
    has_unique_names = len({path.resolve().name for path in selections}) == len(selections)
    solvers: dict[str, dict[str, list[Result]]] = defaultdict(dict)
    for path, selection in selections.items():
        directory = path.resolve().name if has_unique_names else str(path)
        for name in dict.fromkeys(result.job.name for result in selection.results):
            results, versions = [r for r in selection.results if r.job.name == name], solvers[name]
            matches = (key for key, others in versions.items() if _can_share_rows(others, results))
            versions.setdefault(next(matches, directory), []).extend(results)
    return solvers


def merge_selections(selections: Mapping[Path, Selection]) -> Selection:
    """Return the union of `selections`, by directory. Solvers that differ are named by theirs."""
    notes = [note for selection in selections.values() for note in selection.notes]
    suffixes: dict[Result, str] = {}
    for name, versions in _group_versions(selections).items():
        if len(versions) > 1:
            notes.append(f"The results of {name} differ between directories, which name its rows.")
            suffixes |= {r: f" ({key})" for key, results in versions.items() for r in results}
    cells: dict[tuple[object, ...], Result] = {}
    for result in (result for selection in selections.values() for result in selection.results):
        job = replace(result.job, solver=result.job.solver + suffixes.get(result, ""))
        renamed = replace(result, job=job)
        if cells.setdefault(_get_cell(renamed), renamed).status == "failed":
            cells[_get_cell(renamed)] = renamed
    return Selection(sorted(cells.values(), key=lambda r: r.job.limit is not None), notes)
