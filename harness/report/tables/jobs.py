"""The table of each solver's job statuses, ties, abstentions, time and resource usage."""

from collections import Counter

from harness.analysis.result_set import ResultSet, compute_rates
from harness.report.table_model import Cell, Column, Table, make_text_columns
from harness.report.tables.solver_columns import make_solver_cell

_STATUSES = ("done", "skipped", "failed")


def make_jobs_table(result_set: ResultSet) -> Table:
    """Return the totals of each solver of `result_set`. A fit that jobs share counts once."""
    usage: dict[str, Counter[str]] = {solver: Counter() for solver in result_set.solvers}
    for result in result_set.results:
        usage[result.job.solver].update(result.description.usage)
    units = list(dict.fromkeys(unit for counts in usage.values() for unit in counts))
    rows = []
    for solver, counts in usage.items():
        results = result_set.get_results(solver, result_set.task_ids)
        records = result_set.get_records(solver, result_set.task_ids)
        fit_seconds = sum(result.fit_seconds for result in results if not result.is_fit_reused)
        score_seconds = sum(result.score_seconds for result in results)
        row = [make_solver_cell(result_set.solvers[solver])]
        row += [Cell.from_count(sum(r.status == status for r in results)) for status in _STATUSES]
        row += map(Cell.from_percent, compute_rates(records)) if records else [Cell(), Cell()]
        row += [Cell(f"{seconds:,.2f}", seconds) for seconds in (fit_seconds, score_seconds)]
        rows.append(row + [Cell.from_count(counts[u]) if u in counts else Cell() for u in units])
    columns = make_text_columns("Solver") + [Column(status, "jobs") for status in _STATUSES]
    columns += [Column(name, "% of puzzles") for name in ("ties", "abstentions")]
    columns += [Column(name, "seconds") for name in ("fit", "score")]
    columns += [Column(unit, "used") for unit in units]
    title = "Jobs, ties, abstentions and cost"
    legend = "Over all tasks and seeds. An abstention counts as wrong."
    return Table("jobs", title, columns, [rows], legend, is_printed=bool(units), topic="cost")
