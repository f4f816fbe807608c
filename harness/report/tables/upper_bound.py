"""Tables A1 and A2: rule counts, the upper bound, and the points lost to logical rules."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from harness.analysis.accuracy_summary import AccuracySummary
from harness.analysis.upper_bound import UpperBound, has_known_layout_rules
from harness.core.layout import ENTITY_ATTRIBUTES, LAYOUT_ATTRIBUTES
from harness.data.puzzles import RULES
from harness.report.table_model import Cell, Column, Table, TableRow, make_text_columns
from harness.report.tables.accuracy import format_legend, make_accuracy_cell
from harness.report.tables.by_rule import AttributeRule, get_rule_masks, make_rule_columns
from harness.report.tables.footnotes import make_footnotes
from harness.report.tables.solver_columns import make_solver_cell
from harness.report.task_grid import TaskGrid

_LAYOUT_RULES = [("layout", "constant"), *product(LAYOUT_ATTRIBUTES, set(RULES) - {"constant"})]


def compute_upper_bounds(grid: TaskGrid) -> dict[str, UpperBound]:
    """Return the bound of each task of `grid` that has several slots and known layout rules."""
    splits = grid.labeled_splits.items()
    grids = [(task_id, split) for task_id, split in splits if split.layout.has_grid]
    return {task_id: UpperBound(split) for task_id, split in grids if has_known_layout_rules(split)}


def make_upper_bound_tables(grid: TaskGrid) -> Iterator[Table | str]:
    """Yield Tables A1 and A2 on the tasks of `grid`, and the reasons for omitting a task."""
    splits, bounds = grid.labeled_splits, compute_upper_bounds(grid)
    if task_ids := [t for t in grid.tasks if t in grid.result_set.test_splits and t not in splits]:
        yield (
            f"The data has no rule labels for {', '.join(task_ids)}. So the held-out rules "
            "(Table 3), the logical-rule bound (Table A1), the rule counts (Table A2) and "
            "accuracy by rule are left out there."
        )
    if task_ids := [t for t in splits if splits[t].layout.has_grid and t not in bounds]:
        yield (
            f"The logical-rule bound (Table A1) is left out for {', '.join(task_ids)}: some rules "
            "on number or position are unlabeled, or are not I-RAVEN's."
        )
    if bounds:
        yield _make_bound_table(grid, bounds)
        yield _make_loss_table(grid, bounds)
    if splits:
        pairs = {p for s in splits.values() for p in get_rule_masks(s) if p[0] in ENTITY_ATTRIBUTES}
        columns, rows = _count_rules(grid, splits, pairs)
        title = "Table A2: Rules on type, size and color"
        legend = "A puzzle with two components has two rules on each attribute."
        yield Table("tableA2-rule-counts", title, columns, [rows], legend, topic="bound")


def _count_rules(
    grid: TaskGrid, task_ids: Iterable[str], pairs: Iterable[AttributeRule]
) -> tuple[list[Column], list[TableRow]]:
    """Return the columns and rows of a table of how often `pairs` occur in each task."""
    columns, rows = make_rule_columns(pairs), []
    for task_id in task_ids:
        split = grid.result_set.test_splits[task_id]
        masks = get_rule_masks(split)
        counts = len(split), *(int(np.sum(masks.get(pair, 0))) for pair in columns)
        rows.append([Cell.from_text(grid.tasks[task_id].column), *map(Cell.from_count, counts)])
    return [*make_text_columns("Test set"), Column("puzzles"), *columns.values()], rows


def _make_bound_table(grid: TaskGrid, bounds: dict[str, UpperBound]) -> Table:
    columns, rows = _count_rules(grid, bounds, _LAYOUT_RULES)
    columns += Column("non-logical"), Column("ceiling")
    for row, bound in zip(rows, bounds.values(), strict=True):
        row += map(Cell.from_percent, (100 * bound.non_logical_share, 100 * bound.ceiling))
    title = "Table A1: Rules on number and position, and the upper bound (%) without logical rules"
    legend = (
        "Progression and arithmetic on position are the logical rules. Non-logical: the share of "
        "puzzles with neither. Ceiling: the accuracy of a reasoner that is perfect but for them, "
        "and guesses among the candidates that it cannot tell apart."
    )
    name = "tableA1-logical-rules"
    return Table(name, title, columns, [rows], legend, is_printed=True, topic="bound")


def _make_loss_table(grid: TaskGrid, bounds: dict[str, UpperBound]) -> Table:
    result_set, solvers = grid.result_set, grid.result_set.get_solvers(bounds)
    blocks: list[list[TableRow]] = []
    for task_id, bound in bounds.items():
        summaries = [
            AccuracySummary(result_set, {task_id: mask}) if mask.any() else None
            for mask in (bound.is_logical, ~bound.is_logical)
        ]
        test_set = Cell.from_text(grid.tasks[task_id].column)
        blocks.append([])
        for solver in solvers:
            losses = [Cell(), Cell()]
            if solver in grid.summaries[task_id].complete_solvers:
                records = result_set.get_records(solver, [task_id])
                losses = [Cell.from_percent(loss) for loss in bound.compute_losses(records)]
                if solver in grid.summaries[task_id].outdated_solvers:
                    losses = [cell.mark_outdated() for cell in losses]
            cells = [make_accuracy_cell(summary, solver) for summary in summaries] + losses
            blocks[-1].append([test_set, make_solver_cell(result_set.solvers[solver]), *cells])
    columns = make_text_columns("Test set", "Solver")
    columns += [Column(name, "accuracy on") for name in ("logical", "non-logical")]
    columns += [Column(name, "points lost to") for name in ("logical rules", "the rest")]
    title = "Table A1, continued: Accuracy (%) on logical and non-logical puzzles, and points lost"
    table = Table("tableA1-solvers", title, columns, blocks, is_printed=True, topic="bound")
    legend = "A wrong pick is lost to logical rules if no other rule tells it from the answer. "
    footnotes = make_footnotes(grid, solvers, bounds)
    return replace(table, legend=legend + format_legend(table.rows), footnotes=footnotes)
