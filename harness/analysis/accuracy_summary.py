"""Every solver's accuracy on one set of puzzles: the figures of one table column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.analysis import statistics
from harness.analysis.result_set import ResultSet
from harness.core.problems import Selection


class Accuracy(NamedTuple):
    """The `mean`, its interval `low` to `high`, and the `sd` of `seed_count` seeds, in percent."""

    mean: float
    sd: float | None
    low: float
    high: float
    seed_count: int


class PairedTest(NamedTuple):
    """The `difference` of solver `first` minus `second` in points, its `p` and its `adjusted_p`.

    The field names are columns of paired-tests.csv. Both p-values are NaN for an untested pair.
    """

    first: str
    second: str
    difference: float
    p: float
    adjusted_p: float


class AccuracySummary:
    """The mean accuracy of each solver of `result_set` over one or more tasks.

    `selections` has the test puzzles to use, by task id. A solver is complete if it has jobs on
    each of these tasks and all are done. The tasks can differ in their seeds.

    Attributes:
        accuracies: By solver. An incomplete one is included only for a single task.
        incomplete_reasons: What each incomplete solver lacks.
        complete_solvers: The others. Only these are tested and plotted.
        outdated_solvers: The solvers that have an outdated result on these tasks.
        untestable_solvers: The seed-dependent solvers whose variation between seeds is unknown.
    """

    def __init__(self, result_set: ResultSet, selections: Mapping[str, Selection]) -> None:
        self.task_ids, self.puzzle_count = list(selections), 0
        self.accuracies: dict[str, Accuracy] = {}
        self._contributions: dict[str, statistics.FloatArray] = {}
        self._seed_variances: dict[str, list[statistics.SeedVariance]] = defaultdict(list)
        self.untestable_solvers: set[str] = set()
        solvers = result_set.solvers
        reasons = {s: _get_incomplete_reason(result_set, s, self.task_ids) for s in solvers}
        self.incomplete_reasons = {solver: text for solver, text in reasons.items() if text}
        self.complete_solvers = [solver for solver in solvers if not reasons[solver]]
        self.outdated_solvers = {s for s in solvers if result_set.get_outdated(s, selections)}
        if not selections.keys() <= result_set.test_splits.keys():
            return
        items = selections.items()
        sample = statistics.Sample([result_set.get_puzzle_keys(t)[mask] for t, mask in items])
        self.puzzle_count = sample.size
        for solver in solvers:
            results = [result_set.get_finished(solver, [task_id]) for task_id in selections]
            if reasons[solver] and not (len(results) == 1 and results[0]):
                continue
            correct = [result_set.get_correct(solver, t)[:, mask] for t, mask in items]
            seeds = [[result.job.seed for result in task] for task in results]
            accuracy = _compute_accuracy(correct, seeds, sample.effective_size)
            self.accuracies[solver] = accuracy
            self._contributions[solver] = sample.compute_contributions(correct)
            if not any(result.is_seed_dependent for task in results for result in task):
                continue
            if accuracy.sd is None:
                self.untestable_solvers.add(solver)
            else:
                variance = (accuracy.sd / 100) ** 2 / accuracy.seed_count
                self._seed_variances[solver] = [
                    statistics.SeedVariance(variance, accuracy.seed_count)
                ]

    def compare_solvers(
        self, solver: str, other: "AccuracySummary", other_solver: str
    ) -> tuple[float, float]:
        """Return the difference in points from `solver` to `other_solver` in `other`, and its p.

        Both solvers must be complete, and both summaries must be on the same puzzles. The p-value
        is NaN if either solver is untestable.
        """
        difference = self.accuracies[solver].mean - other.accuracies[other_solver].mean
        if solver in self.untestable_solvers or other_solver in other.untestable_solvers:
            return difference, np.nan
        differences = self._contributions[solver] - other._contributions[other_solver]
        variances = self._seed_variances[solver] + other._seed_variances[other_solver]
        return difference, statistics.compute_paired_p_value(differences, variances)

    @cached_property
    def has_untested_pairs(self) -> bool:
        """Whether some pair of complete solvers has no p-value."""
        solvers = self.complete_solvers
        return len(solvers) > 1 and not self.untestable_solvers.isdisjoint(solvers)

    @cached_property
    def paired_tests(self) -> list[PairedTest]:
        """The tests of all pairs. All are corrected for: the best is not known in advance."""
        pairs = combinations(self.complete_solvers, 2)
        tests = [(a, b, *self.compare_solvers(a, self, b)) for a, b in pairs]
        adjusted = statistics.apply_holm_correction([p for *_, p in tests]).tolist()
        return [PairedTest(*test, p) for test, p in zip(tests, adjusted, strict=True)]

    @cached_property
    def best_solvers(self) -> set[str]:
        """The best solvers and those not significantly worse. Empty with fewer than two solvers.

        It is also empty if a pair is untested: the solvers that it omits would seem to be worse.
        """
        if self.has_untested_pairs:
            return set()
        means = {solver: self.accuracies[solver].mean for solver in self.complete_solvers}
        best = {s for s, mean in means.items() if np.isclose(mean, max(means.values()), 0)}
        against_best = [test for test in self.paired_tests if {test.first, test.second} & best]
        significant = [test for test in against_best if test.adjusted_p < statistics.ALPHA]
        worse = {test.second if test.difference > 0 else test.first for test in significant}
        return set(means) - worse if self.paired_tests else set()


def _compute_accuracy(
    correct: list[NDArray[np.bool_]], seeds: list[list[int]], sample_size: float
) -> Accuracy:
    """Return the mean of the tasks' means. Its `sd` is over the seeds that every task has."""
    by_task = [100 * task.sum(axis=1) / task.shape[1] for task in correct]
    mean = float(np.mean([accuracies.mean() for accuracies in by_task]))
    low, high = statistics.compute_wilson_interval(mean / 100, sample_size)
    shared = set.intersection(*map(set, seeds))
    masks = ([seed in shared for seed in task_seeds] for task_seeds in seeds)
    by_seed = np.mean([task[mask] for task, mask in zip(by_task, masks, strict=True)], axis=0)
    # Centered on one seed, so that equal accuracies give exactly 0.
    sd = float((by_seed - by_seed[0]).std(ddof=1)) if len(shared) > 1 else None
    return Accuracy(mean, sd, 100 * low, 100 * high, len(shared))


def _get_incomplete_reason(result_set: ResultSet, solver: str, task_ids: Sequence[str]) -> str:
    results = result_set.get_results(solver, task_ids)
    if not (statuses := [result.status for result in results]):
        return "not run"
    if not (done_count := statuses.count("done")):
        return "failed" if "failed" in statuses else "skipped"
    if done_count == len(results) and len({r.job.task for r in results}) == len(task_ids):
        return ""
    return f"{done_count}/{len(results)} seeds" if len(task_ids) == 1 else "incomplete"
