"""Accuracies by attribute and rule. They require rule labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from harness.analysis.accuracy_summary import AccuracySummary
from harness.benchmarks import iraven_x
from harness.core.layout import LAYOUT_ATTRIBUTES
from harness.core.problems import Selection
from harness.data.puzzles import RULE_ABBREVIATIONS, RULE_ATTRIBUTES, Puzzles
from harness.report.table_model import Column, Table
from harness.report.tables.accuracy import make_accuracy_table
from harness.report.task_grid import TaskGrid, get_column, make_sort_key

AttributeRule = tuple[str, str]
_ORDER = ("layout", *RULE_ATTRIBUTES, *RULE_ABBREVIATIONS)


def get_rule_masks(puzzles: Puzzles) -> dict[AttributeRule, NDArray[np.bool_]]:
    """Return where each (attribute, rule) that occurs in `puzzles` holds, (n, component).

    A constant layout is labeled on number and on position. It counts as the one pair
    ("layout", "constant"), and not at all in a component with a single slot.
    """
    is_grid = np.array([len(component.slots) > 1 for component in puzzles.layout.components])
    masks: dict[AttributeRule, NDArray[np.bool_]] = {}
    for attribute, rule in product(RULE_ATTRIBUTES, puzzles.rule_names):
        is_layout = attribute in LAYOUT_ATTRIBUTES
        mask = puzzles.has_rule(attribute, rule) & (is_grid | (not is_layout))
        if mask.any():
            pair = "layout" if is_layout and rule == "constant" else attribute, rule
            masks[pair] = masks.get(pair, False) | mask
    return masks


def make_rule_columns(pairs: Iterable[AttributeRule]) -> dict[AttributeRule, Column]:
    """Return the column of each of the (attribute, rule) `pairs`, in the paper's order."""
    pairs = sorted(pairs, key=lambda pair: [make_sort_key(name, _ORDER) for name in pair])
    return {(name, rule): Column(RULE_ABBREVIATIONS.get(rule, rule), name) for name, rule in pairs}


def make_by_rule_table(grid: TaskGrid) -> Iterator[Table]:
    """Yield the accuracies of `grid` on the puzzles of each attribute and rule, if labeled."""
    selections: dict[AttributeRule, dict[str, Selection]] = defaultdict(dict)
    for task_id, split in grid.labeled_splits.items():
        for pair, mask in get_rule_masks(split).items():
            selections[pair][task_id] = np.any(mask, axis=1)
    block = {
        column: AccuracySummary(grid.result_set, selections[pair])
        for pair, column in make_rule_columns(selections).items()
    }
    if block:
        title = f"{grid.table.title}, by rule and attribute"
        table = make_accuracy_table(grid.derive_grid(f"{grid.table.name}-by-rule", title, block))
        note = "Each figure is the mean, over the tasks that have the pair, on the puzzles with it."
        legend = f"{note} {table.legend}".strip()
        yield replace(table, legend=legend, is_printed=False, is_collapsed=True)


def make_arithmetic_table(grid: TaskGrid) -> Iterator[Table]:
    """Yield the accuracies of `grid` on I-RAVEN-X's arithmetic, which a large range makes hard."""
    block = {}
    for task_id, split in grid.labeled_splits.items():
        mask = np.any([split.has_rule(name, "arithmetic") for name in RULE_ATTRIBUTES], axis=(0, 2))
        if iraven_x.BENCHMARK.has_layout(split.layout) and mask.any():
            column = get_column(grid.tasks[task_id], grid.table)
            block[column] = AccuracySummary(grid.result_set, {task_id: mask})
    if block:
        title = "Accuracy (%) on the I-RAVEN-X puzzles with an arithmetic rule"
        yield make_accuracy_table(grid.derive_grid(f"{grid.table.name}-arithmetic", title, block))
