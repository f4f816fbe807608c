"""The columns that describe a solver, to the left of its accuracies."""

from collections.abc import Callable, Collection, Iterable

from harness.analysis.result_set import ResultSet
from harness.report.strings import format_magnitude
from harness.report.table_model import Cell, Cells
from harness.results.schema import Job

_ROLE_SUFFIXES = {"chance": " (control)", "context-blind": " (control)", "ceiling": " (ceiling)"}


def make_solver_cell(job: Job) -> Cell:
    """Return a cell with the solver's label in `job`. Its text has the solver's suffixes."""
    pretrained = " (pretrained)" if job.construction == "fitted" else ""
    return Cell(job.solver + _ROLE_SUFFIXES.get(job.role, "") + pretrained, job.solver)


def format_plot_label(result_set: ResultSet, solver: str, task_ids: Iterable[str]) -> str:
    """Return the name of `solver` in a plot of its results on `task_ids` in `result_set`."""
    # A prefix, because a long label is truncated.
    prefix = "(outdated) " if result_set.get_outdated(solver, task_ids) else ""
    return prefix + make_solver_cell(result_set.solvers[solver]).text


def make_metadata_cells(result_set: ResultSet, solver: str, task_ids: Collection[str]) -> Cells:
    """Return the cells that describe `solver` on `task_ids` in `result_set`, by heading.

    They include the solver's own `report_columns`. A count that varies with the task is a range.
    """
    job = result_set.solvers[solver]
    descriptions = [result.description for result in result_set.get_finished(solver, task_ids)]
    seed_counts = [len(result_set.get_results(solver, [task_id])) for task_id in task_ids]
    texts = {heading: _join_distinct([value]) for heading, value in job.columns.items()} | {
        "Input": job.reads,
        "Approach": _join_distinct(item.approach for item in descriptions),
        "Method": _join_distinct(item.method for item in descriptions),
        "Params": _format_range((item.parameters for item in descriptions), format_magnitude),
        "Epochs": _format_range((item.epochs for item in descriptions), str),
        "Seeds": _format_range(filter(None, seed_counts), str),
    }
    return {h: Cell.from_text(t) for h, t in texts.items()} | {"Solver": make_solver_cell(job)}


def _join_distinct(values: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(str(value) for value in values if value not in (None, "")))


def _format_range(values: Iterable[int | None], format_value: Callable[[int], str]) -> str:
    counts = sorted(value for value in values if value is not None)
    return "\N{EN DASH}".join(dict.fromkeys(map(format_value, counts[:1] + counts[-1:])))
