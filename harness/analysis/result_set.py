"""Results that can share a table, and their test puzzles."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from harness.data.puzzles import Puzzles
from harness.results.schema import ABSTAINED, Records, Result


class ResultSet:
    """The `results` on one dataset, with one limit and one version of each task's splits.

    `puzzles` has the test splits by fingerprint. A `solver` argument is a label, `Job.solver`.

    Attributes:
        solvers: One job of each solver, by label, in row order.
        task_ids: The tasks of all results.
        test_splits: The test puzzles of each task that has a finished job.
    """

    def __init__(self, results: Sequence[Result], puzzles: Mapping[str, Puzzles]) -> None:
        self.results = results
        self.solvers = {result.job.solver: result.job for result in results}
        self.task_ids = list(dict.fromkeys(result.job.task for result in results))
        jobs = [result.job for result in results if result.status == "done"]
        self.test_splits = {job.task: puzzles[job.test_fingerprint] for job in jobs}
        self._layouts = [split.layout for split in self.test_splits.values()]
        self._index: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in sorted(results, key=lambda result: result.job.seed):
            self._index[result.job.solver, result.job.task].append(result)

    def get_solvers(self, task_ids: Collection[str]) -> list[str]:
        """Return the solvers that have a result of any status on one of `task_ids`."""
        return [solver for solver in self.solvers if self.get_results(solver, task_ids)]

    def get_results(self, solver: str, task_ids: Iterable[str]) -> list[Result]:
        """Return the results of `solver` on `task_ids`, of any status, by task and then seed."""
        return [result for task_id in task_ids for result in self._index[solver, task_id]]

    def get_finished(self, solver: str, task_ids: Iterable[str]) -> list[Result]:
        """Return the results of `solver` on `task_ids` that have the status "done"."""
        return [result for result in self.get_results(solver, task_ids) if result.status == "done"]

    def get_records(self, solver: str, task_ids: Iterable[str]) -> list[Records]:
        """Return the records of each finished job of `solver` on `task_ids`."""
        return [r.records for r in self.get_results(solver, task_ids) if r.records is not None]

    def get_correct(self, solver: str, task_id: str) -> NDArray[np.bool_]:
        """Return whether each pick of `solver` on `task_id` is correct, (finished seed, n)."""
        return np.array([records.correct for records in self.get_records(solver, [task_id])])

    def get_outdated(self, solver: str, task_ids: Iterable[str]) -> list[Result]:
        """Return the finished results of `solver` on `task_ids` whose message outdates them."""
        return [result for result in self.get_finished(solver, task_ids) if result.message]

    def get_held_out_rules(self, task_ids: Collection[str]) -> dict[str, list[str]]:
        """Return `Job.held_out_rules` for those of `task_ids` that have any."""
        jobs = [result.job for result in self.results if result.job.held_out_rules]
        return {job.task: job.held_out_rules for job in jobs if job.task in task_ids}

    def get_puzzle_keys(self, task_id: str) -> NDArray[np.int64]:
        """Return a key for each test puzzle of `task_id`. It is equal in all tasks that have it."""
        split = self.test_splits[task_id]
        return split.ids.astype(np.int64) * len(self._layouts) + self._layouts.index(split.layout)


def group_results(results: Sequence[Result], puzzles: Mapping[str, Puzzles]) -> list[ResultSet]:
    """Return `results` grouped by dataset, limit and task version, with the test `puzzles`."""
    task_versions: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
    groups: dict[tuple[object, ...], list[Result]] = defaultdict(list)
    for result in results:
        job = result.job
        versions = task_versions[job.data_fingerprint, job.limit, job.task]
        version = versions.setdefault(job.task_fingerprint, len(versions))
        groups[job.data_fingerprint, job.limit, version].append(result)
    return [ResultSet(group, puzzles) for group in groups.values()]


def compute_rates(records: Sequence[Records]) -> tuple[float, float]:
    """Return the percentages of ties for the top score and of abstentions in `records`."""
    tied = np.concatenate([item.tied for item in records])
    abstained = np.concatenate([item.pick for item in records]) == ABSTAINED
    return 100 * int(tied.sum()) / len(tied), 100 * int(abstained.sum()) / len(tied)
