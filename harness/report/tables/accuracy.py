"""A task family's tables of accuracies and intervals, Table A3, and the gain from PMFs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import isnan

from harness.analysis.accuracy_summary import Accuracy, AccuracySummary
from harness.analysis.statistics import apply_holm_correction
from harness.report.strings import format_percent
from harness.report.table_model import Cell, Cells, Column, Table, TableRow, make_text_columns
from harness.report.tables.footnotes import explain_marks, make_footnotes
from harness.report.tables.published import make_published_accuracies, make_published_metadata
from harness.report.tables.solver_columns import make_metadata_cells, make_solver_cell
from harness.report.task_grid import TaskGrid, get_column

_BRIEF_HEADINGS = ("Solver", "Input", "Method", "Seeds")
_FULL_HEADINGS = ("Solver", "Input", "Method", "Approach", "Params", "Epochs", "Seeds")
_EMPTY_TEXT = Cell.from_text("")
_UNTESTED_LEGEND = (
    "Where a seed-dependent solver has only one seed, it is not tested and no best is marked: "
    "another seed may change the order. Use --seeds 3 or more."
)

_CellFactory = Callable[[AccuracySummary | None, str], Cell]


def _format_interval(accuracy: Accuracy) -> str:
    return f"{format_percent(accuracy.low)}\N{EN DASH}{format_percent(accuracy.high)}"


def make_accuracy_cell(summary: AccuracySummary | None, solver: str) -> Cell:
    """Return the cell of `solver` in the column of `summary`: its accuracy, or what it lacks."""
    if summary is None:
        return Cell()
    accuracy, reason = summary.accuracies.get(solver), summary.incomplete_reasons.get(solver, "")
    if accuracy is None:
        return Cell(reason)
    text = format_percent(accuracy.mean)
    if reason:
        cell = Cell(f"{text} ({reason})")
    else:
        tooltip = f"95% interval {_format_interval(accuracy)}, {summary.puzzle_count:,} puzzles"
        is_bold, is_untested = solver in summary.best_solvers, summary.has_untested_pairs
        cell = Cell(text, accuracy.mean, accuracy.sd, is_bold, tooltip, is_untested)
    return cell.mark_outdated() if solver in summary.outdated_solvers else cell


def _make_interval_cell(summary: AccuracySummary | None, solver: str) -> Cell:
    if summary is None:
        return _EMPTY_TEXT
    if reason := summary.incomplete_reasons.get(solver):
        return Cell.from_text(reason)
    cell = Cell.from_text(_format_interval(summary.accuracies[solver]))
    return cell.mark_outdated() if solver in summary.outdated_solvers else cell


def format_legend(rows: Sequence[TableRow], bold_mark: str = "Bold") -> str:
    """Return an explanation of the marks in `rows`. `bold_mark` is how a bold cell appears."""
    sentences = []
    if any(cell.is_bold for row in rows for cell in row):
        sentences.append(f"{bold_mark} marks the best and any not significantly worse")
        sentences.append("(paired, Holm, 5%).")
    if any(cell.is_untested for row in rows for cell in row):
        sentences.append(_UNTESTED_LEGEND)
    if any(cell.sd is not None for row in rows for cell in row):
        sentences.append("± is the standard deviation over seeds.")
    return " ".join(sentences)


def _make_table(
    grid: TaskGrid, columns: list[Column], metadata: dict[str, TableRow], make_cell: _CellFactory
) -> Table:
    """Return the table of `grid`, in which each solver's `metadata` fills the first `columns`."""
    has_blocks = any(grid.blocks)
    blocks: list[list[TableRow]] = []
    for name, block in grid.blocks.items():
        blocks.append([])
        for solver, cells in metadata.items():
            accuracy_cells = [make_cell(block.get(column), solver) for column in grid.columns]
            blocks[-1].append([Cell.from_text(name)] * has_blocks + cells + accuracy_cells)
    columns = make_text_columns(grid.table.block_heading) * has_blocks + columns + grid.columns
    return Table(grid.table.name, grid.table.title, columns, blocks)


def _select_metadata_columns(
    grid: TaskGrid, extra_headings: Sequence[str], measured: list[Cells], published: list[Cells]
) -> list[Column]:
    """Return the metadata columns that carry information on the `measured` and `published` rows."""
    headings = [*(_FULL_HEADINGS if grid.table.is_primary else _BRIEF_HEADINGS), *extra_headings]
    headings += [heading for cells in published for heading in cells]
    texts = {h: {row[h].text for row in measured + published if h in row} - {""} for h in headings}
    is_minor = {"Approach": True, "Epochs": not published}
    is_minor["Input"] = texts["Input"] == {"attributes"} and not grid.table.is_primary
    if texts["Seeds"] == {"1"}:
        del texts["Seeds"]
    names = [heading for heading, values in texts.items() if values]
    return [Column(name, is_numeric=False, is_minor=is_minor.get(name, False)) for name in names]


def make_accuracy_table(
    grid: TaskGrid, solvers: Sequence[str] = (), extra_headings: Sequence[str] = ()
) -> Table:
    """Return the table of the accuracies of `grid`, with its published rows.

    Args:
        grid: The accuracies and the table's definition.
        solvers: The rows. The default is every solver that has results in `grid`. If it is given,
            no cell is bold, because the table may lack the best solvers.
        extra_headings: Further metadata columns, from `Job.columns`.
    """
    result_set, make_cell = grid.result_set, _make_plain_cell if solvers else make_accuracy_cell
    solvers = solvers or result_set.get_solvers(grid.tasks)
    measured = {solver: make_metadata_cells(result_set, solver, grid.tasks) for solver in solvers}
    published_rows = [row for row in grid.published_rows if row["table"] == grid.table.name]
    published = [make_published_metadata(row) for row in published_rows]
    columns = _select_metadata_columns(grid, extra_headings, [*measured.values()], published)
    headings = [column.name for column in columns]
    metadata = {s: [cells.get(h, _EMPTY_TEXT) for h in headings] for s, cells in measured.items()}
    table = _make_table(grid, columns, metadata, make_cell)
    legend = format_legend(table.rows)
    if published:
        table.blocks.append([])
        for row, cells in zip(published_rows, published, strict=True):
            metadata_cells = [cells.get(heading, _EMPTY_TEXT) for heading in headings]
            table.blocks[-1].append(metadata_cells + make_published_accuracies(row, grid))
        sources = "; ".join(dict.fromkeys(row["source"] for row in published_rows))
        data = f"their copy of {result_set.results[0].job.benchmark}"
        legend += f" Published rows are from {sources}, on {data}, and are in no test."
    footnotes = make_footnotes(grid, solvers, grid.tasks)
    return replace(table, legend=legend.strip(), footnotes=footnotes, is_printed=True)


def make_interval_table(grid: TaskGrid) -> Table:
    """Return the table of the 95% confidence intervals of the accuracies of `grid`."""
    jobs = grid.result_set.solvers
    metadata = {s: [make_solver_cell(jobs[s])] for s in grid.result_set.get_solvers(grid.tasks)}
    table = _make_table(grid, make_text_columns("Solver"), metadata, _make_interval_cell)
    legend = (
        "Wilson intervals over the test puzzles, each counted once however many seeds there are. "
        "They hold for the seeds that were run: the spread shows how much another may differ."
    )
    name, title = f"{table.name}-intervals", f"{table.title}, 95% intervals"
    footnotes = explain_marks(grid.result_set, metadata, grid.tasks)
    return Table(name, title, table.columns, table.blocks, legend, footnotes, is_collapsed=True)


def make_few_shot_table(grid: TaskGrid) -> Iterator[Table]:
    """Yield Table A3, if a language model ran on the few-shot tasks of `grid`."""
    tasks = {task_id: task for task_id, task in grid.tasks.items() if task.is_few_shot}
    jobs = [grid.result_set.solvers[solver] for solver in grid.result_set.get_solvers(tasks)]
    if jobs := [job for job in jobs if job.role == "language-model"]:
        headings = [heading for job in jobs for heading in job.columns]
        # The padding sorts integers by value.
        jobs.sort(key=lambda job: [str(job.columns.get(h)).rjust(9) for h in headings])
        title = "Table A3: Accuracy (%) on unseen arithmetic, by the number of in-context examples"
        block = {get_column(task, grid.table): grid.summaries[task.id] for task in tasks.values()}
        grid = replace(grid.derive_grid("tableA3-shots", title, block), tasks=tasks)
        yield make_accuracy_table(grid, [job.solver for job in jobs], headings)


def _make_plain_cell(summary: AccuracySummary | None, solver: str) -> Cell:
    """Return a cell that is never bold, for a table that may lack the best solvers."""
    return make_accuracy_cell(summary, solver)._replace(is_bold=False, is_untested=False)


def make_gain_table(grid: TaskGrid) -> Iterator[Table]:
    """Yield each solver's gain in the first block of `grid` (PMFs) over the second, if both ran."""
    names = dict.fromkeys(task.block for task in grid.family.tasks)
    pmfs, argmax = (grid.blocks.get(name, {}) for name in names)
    gains = [
        (solver, column, *pmfs[column].compare_solvers(solver, argmax[column], solver))
        for solver in grid.result_set.solvers
        for column in grid.columns
        if column in pmfs and solver in pmfs[column].complete_solvers
        if column in argmax and solver in argmax[column].complete_solvers
    ]
    p_values = apply_holm_correction([p for *_, p in gains]).tolist()
    rows = []
    for (solver, column, gain, _), p in zip(gains, p_values, strict=True):
        gain_cell = Cell(f"{gain:+.1f}", gain)
        if solver in pmfs[column].outdated_solvers | argmax[column].outdated_solvers:
            gain_cell = gain_cell.mark_outdated()
        cells = Cell(column.name, float(column.name)), gain_cell, _make_p_value_cell(p)
        rows.append([make_solver_cell(grid.result_set.solvers[solver]), *cells])
    if rows:
        title = "Points gained from the PMFs, over the likeliest values alone"
        columns = [*make_text_columns("Solver"), *map(Column, ("share misread", "gain", "p"))]
        legend = "Paired on the same puzzles, with Holm's correction over the table. "
        table = Table(f"{grid.table.name}-gain", title, columns, [rows], is_printed=True)
        solvers = dict.fromkeys(solver for solver, *_ in gains)
        footnotes = explain_marks(grid.result_set, solvers, grid.tasks)
        yield replace(table, legend=(legend + format_legend(rows)).strip(), footnotes=footnotes)


def _make_p_value_cell(p: float) -> Cell:
    if isnan(p):
        return Cell("not tested", p, is_untested=True)
    return Cell(f"{p:.3f}" if p >= 0.001 else "< 0.001", p)
