"""The CSV-only tables, which have a row for each job, accuracy, pair of solvers or rule."""

from collections.abc import Iterator, Sequence

from harness.analysis.accuracy_summary import AccuracySummary
from harness.analysis.result_set import ResultSet, compute_rates
from harness.report.table_model import CsvRow
from harness.report.tables.by_rule import get_rule_masks
from harness.report.task_grid import TaskGrid
from harness.results.schema import Result

SUMMARY_TYPES = {
    "solver": "str",
    "task": "str",
    "seed": "int64",
    "n": "Int64",
    "accuracy": "float64",
    "fit_seconds": "float64",
    "score_seconds": "float64",
    "status": "str",
    "ties": "float64",
    "abstentions": "float64",
    "input": "str",
    "parameters": "Int64",
    "method": "str",
    "data": "str",
    "data_fingerprint": "str",
    "limit": "Int64",
    "message": "str",
}


def make_summary_row(result: Result) -> CsvRow:
    """Return the row of `result` in summary.csv, with the keys of SUMMARY_TYPES."""
    # Most columns are fields. The description's `parameters`, a count, overrides the job's.
    fields = vars(result.job) | vars(result) | vars(result.description)
    fields["input"] = result.job.reads
    if (records := result.records) is not None:
        fields.update(n=len(records), accuracy=100 * int(records.correct.sum()) / len(records))
        fields["ties"], fields["abstentions"] = compute_rates([records])
    return {name: fields.get(name) for name in SUMMARY_TYPES}


def make_long_tables(result_set: ResultSet, grids: Sequence[TaskGrid]) -> dict[str, list[CsvRow]]:
    """Return the rows of each CSV-only table on `result_set` and its `grids`, by table name."""
    summaries = {}
    for grid in grids:
        for block, _, summary in grid.cells:
            count, family = len(summary.task_ids), grid.table.short_name or grid.table.name
            name = f"mean of {count} {family} {block}".strip() if count > 1 else summary.task_ids[0]
            summaries[name] = summary
    tests = [(name, test) for name, summary in summaries.items() for test in summary.paired_tests]
    return {
        "accuracy": list(_make_accuracy_rows(summaries)),
        "paired-tests": [{"task": name, **test._asdict()} for name, test in tests],
        "accuracy-by-rule": list(_make_by_rule_rows(result_set)),
        "rules": [
            {"solver": r.job.solver, "task": r.job.task, "seed": r.job.seed, **vars(rule)}
            for r in result_set.results
            for rule in r.description.rules
        ],
    }


def _make_accuracy_rows(summaries: dict[str, AccuracySummary]) -> Iterator[CsvRow]:
    for name, summary in summaries.items():
        for solver in summary.complete_solvers:
            mean, sd, low, high, seed_count = summary.accuracies[solver]
            row: CsvRow = {"solver": solver, "task": name, "seeds": seed_count}
            row.update(n=summary.puzzle_count, accuracy=mean, sd=sd, low=low, high=high)
            yield row | {"bold": solver in summary.best_solvers}


def _make_by_rule_rows(result_set: ResultSet) -> Iterator[CsvRow]:
    for task_id in result_set.task_ids:
        split = result_set.test_splits.get(task_id)
        masks = get_rule_masks(split) if split and split.rules is not None else {}
        for solver in result_set.solvers:
            if not len(correct := result_set.get_correct(solver, task_id)):
                continue
            for (attribute, rule), mask in masks.items():
                selected = correct[:, mask.any(axis=1)]
                seeds, n = selected.shape
                row = {"solver": solver, "task": task_id, "attribute": attribute, "rule": rule}
                accuracy = 100 * int(selected.sum()) / n / seeds
                yield {**row, "seeds": seeds, "n": n, "accuracy": accuracy}
