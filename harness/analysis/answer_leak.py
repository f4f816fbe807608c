"""Detection of data whose candidates reveal the answer without the context."""

from itertools import product

from harness.analysis.result_set import ResultSet
from harness.analysis.statistics import compute_wilson_interval

_LEAK_PERCENT = 40
_MAX_UNBIASED_ACCURACY = 0.25  # of a context-blind solver on I-RAVEN


def get_leak_warnings(result_set: ResultSet) -> list[str]:
    """Return a warning if a context-blind solver of `result_set` scores far above chance.

    It cites the task whose confidence interval has the highest lower limit.
    """
    solvers = [label for label, job in result_set.solvers.items() if job.role == "context-blind"]
    cases = []
    for solver, task_id in product(solvers, result_set.task_ids):
        correct = result_set.get_correct(solver, task_id)
        if 100 * correct.sum() > _LEAK_PERCENT * correct.size:
            mean, count = float(correct.mean()), correct.shape[1]
            cases.append((compute_wilson_interval(mean, count)[0], mean, task_id, count, solver))
    if not cases:
        return []
    lower_limit, mean, task_id, count, solver = max(cases)
    evidence = f"its answers. Without the context, {solver} scores {mean:.1%} on {task_id}"
    if lower_limit <= _MAX_UNBIASED_ACCURACY:
        caveat = f"{count:,} puzzles are too few to be sure"
        return [f"Warning: this data may leak {evidence}, but {caveat}."]
    conclusion = "a high accuracy here does not show reasoning"
    return [f"Warning: this data leaks {evidence} ({count:,} puzzles), so {conclusion}."]
