"""Table 4: the rules that the solvers report."""

from collections.abc import Iterator, Sequence
from itertools import chain

from harness.analysis.result_set import ResultSet
from harness.report.table_model import Cell, Column, Table, TableRow, make_text_columns
from harness.report.tables.footnotes import explain_marks
from harness.results.schema import Result
from harness.tasks.registry import get_families


def _get_primary_task_ids() -> list[str]:
    return [t.id for family in get_families() if family.table.is_primary for t in family.tasks]


def select_results(
    result_set: ResultSet, field: str, task_ids: Sequence[str] | None = None
) -> dict[str, Result]:
    """Return each solver's first result in `result_set` whose description has `field`.

    The order is that of `task_ids`, then of the seeds. The default is all tasks, starting with the
    first task of the primary table, on which the paper shows its learned rules.
    """
    if task_ids is None:
        task_ids = [*_get_primary_task_ids()[:1], *result_set.task_ids]
    results: dict[str, Result] = {}
    for solver in result_set.solvers:
        for result in result_set.get_finished(solver, task_ids):
            if getattr(result.description, field):
                results.setdefault(solver, result)
    return results


def make_rule_tables(result_set: ResultSet) -> Iterator[Table]:
    """Yield Table 4 of `result_set`, and its continuation on a grid, which has position rules."""
    grids = {t for t, split in result_set.test_splits.items() if split.layout.has_grid}
    main = select_results(result_set, "rules")
    grid_task_ids = [task_id for task_id in _get_primary_task_ids() if task_id in grids]
    on_grid = select_results(result_set, "rules", grid_task_ids)
    on_grid = {solver: result for solver, result in on_grid.items() if result is not main[solver]}
    columns = [*make_text_columns("Solver", "Task"), Column("Seed", is_minor=True)]
    columns += make_text_columns("Formula", "Simplified", "Rule")
    legend = "One task and seed for each solver; every job's rules are in rules.csv."
    for name, title, results in (
        ("table4-rules", "Table 4: Learned rules", main),
        ("table4-rules-grid", "Table 4, continued: Rules learned on a grid", on_grid),
    ):
        if blocks := [_make_rule_rows(result) for result in results.values()]:
            notes = [explain_marks(result_set, [s], [r.job.task]) for s, r in results.items()]
            footnotes = list(dict.fromkeys(chain(*notes)))
            table = Table(name, title, columns, blocks, legend, footnotes, topic="weights")
            table.is_printed, table.is_collapsed = len(result_set.solvers) == 1, results is on_grid
            yield table


def _make_rule_rows(result: Result) -> list[TableRow]:
    """Return a row for each rule of `result`. Only the first displays the job."""
    job, rows = result.job, []
    cells = [Cell.from_text(job.solver), Cell.from_text(job.task), Cell.from_count(job.seed)]
    for rule in result.description.rules:
        rows.append([*cells, *map(Cell.from_text, (rule.formula, rule.simplified, rule.name))])
        cells = [cell._replace(text="") for cell in cells]
    return rows
