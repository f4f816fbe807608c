"""The caveats under a table: on the results' status and origin, ties, abstentions and leaks."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from harness.analysis.answer_leak import get_leak_warnings
from harness.analysis.result_set import ResultSet, compute_rates
from harness.report.strings import truncate_text
from harness.report.task_grid import TaskGrid
from harness.results.schema import Result

_MIN_TIE_PERCENT = 5
_MAX_MESSAGE_LENGTH = 300


def make_footnotes(
    grid: TaskGrid, solvers: Collection[str], task_ids: Collection[str]
) -> list[str]:
    """Return the caveats about the results of `solvers` on `task_ids`, which are in `grid`."""
    result_set, noisy_task_ids = grid.result_set, [t for t in task_ids if grid.tasks[t].noise]
    notes = explain_marks(result_set, solvers, task_ids)
    ties, abstentions = [], []
    for solver in solvers:
        role = result_set.solvers[solver].role
        unfinished = [r for r in result_set.get_results(solver, task_ids) if r.status != "done"]
        notes += _describe_messages(unfinished, len(task_ids))
        if role == "ceiling" and result_set.get_finished(solver, noisy_task_ids):
            notes.append(f"{solver} is a ceiling only on exact input: it assumes calibrated PMFs.")
        if records := result_set.get_records(solver, task_ids):
            tie_percent, abstention_percent = compute_rates(records)
            if tie_percent >= _MIN_TIE_PERCENT and role != "chance":
                ties.append(f"{solver} {tie_percent:.1f}%")
            if abstention_percent:
                abstentions.append(f"{solver} {abstention_percent:.3g}%")
    if ties:
        notes.append(f"Puzzles with a tie for the top score: {'; '.join(ties)}.")
    if abstentions:
        notes.append(f"Abstentions, counted as wrong: {'; '.join(abstentions)}.")
    return notes + get_leak_warnings(result_set)


def explain_marks(
    result_set: ResultSet, solvers: Collection[str], task_ids: Collection[str]
) -> list[str]:
    """Return the notes on what is held out, pretrained or outdated in a table.

    The table shows `solvers` on `task_ids` of `result_set`.
    """
    tasks_by_rules = defaultdict(list)
    for task_id, rules in result_set.get_held_out_rules(task_ids).items():
        tasks_by_rules[", ".join(rules)].append(task_id)
    notes = [
        f"Held-out rules, tested but absent from training, on "
        f"{_format_scope(group, len(task_ids))}: {rules}."
        for rules, group in tasks_by_rules.items()
    ]
    if any(result_set.solvers[solver].construction == "fitted" for solver in solvers):
        notes.append(
            "A pretrained solver was fitted beforehand, and was scored as it is. Its training data "
            "is unknown to the harness, so it may include held-out rules."
        )
    outdated = [result for s in solvers for result in result_set.get_outdated(s, task_ids)]
    return notes + [
        f"{note} Run it again for a current figure."
        for note in _describe_messages(outdated, len(task_ids))
    ]


def _format_scope(task_ids: Collection[str], task_count: int) -> str:
    return "every task" if len(task_ids) == task_count > 1 else ", ".join(task_ids)


def _describe_messages(results: list[Result], task_count: int) -> Iterator[str]:
    """Yield a note for each distinct message among the failed, skipped or outdated `results`."""
    groups: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for result in results:
        state = "outdated" if result.status == "done" else result.status
        message = result.message.removeprefix(f"{state}: ")
        groups[result.job.solver, state, message][result.job.task] = None
    for (solver, status, message), task_ids in groups.items():
        reason = truncate_text(message, _MAX_MESSAGE_LENGTH).rstrip(".")
        yield f"{status.capitalize()}: {solver} on {_format_scope(task_ids, task_count)}: {reason}."
