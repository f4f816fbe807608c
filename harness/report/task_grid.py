"""A task family's accuracies, arranged in the blocks and columns of its table and plot."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from harness.analysis.accuracy_summary import AccuracySummary
from harness.analysis.result_set import ResultSet
from harness.data.puzzles import Puzzles
from harness.report.table_model import Column
from harness.tasks.family import TableDefinition, TaskDefinition, TaskFamily
from harness.tasks.registry import find_task, get_families, load_task

FULL_AVERAGE = Column("avg.")
_OTHER_TABLE = TableDefinition("other", "Other tasks", "Accuracy (%) on other tasks")
_OTHER_TASKS = TaskFamily([], _OTHER_TABLE)

Block = dict[Column, AccuracySummary]
PublishedRows = Sequence[Mapping[str, str]]


@dataclass(frozen=True)
class TaskGrid:
    """The accuracies on the tasks of one family.

    Attributes:
        result_set: The results, which may include other families.
        family: The task family.
        table: The definition of the table: the family's, or that of a derived table.
        tasks: The tasks that have results, by id, in column order.
        summaries: The accuracies on each of `tasks`.
        columns: The columns. An average, if any, is the first.
        blocks: The accuracies by block name and column.
        published_rows: The benchmark's published rows for all tables, if they were requested.
    """

    result_set: ResultSet
    family: TaskFamily
    table: TableDefinition
    tasks: dict[str, TaskDefinition]
    summaries: dict[str, AccuracySummary]
    columns: list[Column]
    blocks: dict[str, Block]
    published_rows: PublishedRows

    @property
    def cells(self) -> list[tuple[str, Column, AccuracySummary]]:
        """(block name, column, accuracies) for each task and each average."""
        return [(name, *item) for name, block in self.blocks.items() for item in block.items()]

    @property
    def labeled_splits(self) -> dict[str, Puzzles]:
        """The test splits that have rule labels, by task id."""
        splits = self.result_set.test_splits
        return {t: splits[t] for t in self.tasks if t in splits and splits[t].rules is not None}

    def derive_grid(self, name: str, title: str, block: Block) -> "TaskGrid":
        """Return the grid of another table on these tasks: `name`, `title` and one `block`."""
        table = TableDefinition(name, self.table.heading, title)
        return replace(self, table=table, columns=list(block), blocks={"": block})


def get_column(task: TaskDefinition, table: TableDefinition) -> Column:
    """Return the column of `task` in `table`."""
    return Column(task.column, task.group or table.axis_label)


def make_sort_key(name: str, order: Sequence[str]) -> tuple[float, int, str]:
    """Return a key that sorts `name` by numeric value, then by `order`, then alphabetically."""
    number = float(name) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", name) else 0.0
    return number, order.index(name) if name in order else len(order), name


def make_grids(result_set: ResultSet, published_rows: PublishedRows) -> Iterator[TaskGrid]:
    """Yield a grid with `published_rows` for each family in `result_set`, in display order."""
    entries = [
        find_task(t) or (_OTHER_TASKS, TaskDefinition(t, partial(load_task, t), t))
        for t in result_set.task_ids
    ]
    for family in [*get_families(), _OTHER_TASKS]:
        if tasks := _sort_tasks([task for owner, task in entries if owner is family], family):
            yield _make_grid(result_set, family, tasks, published_rows)


def _sort_tasks(tasks: list[TaskDefinition], family: TaskFamily) -> dict[str, TaskDefinition]:
    """Return `tasks` by id, in the order of the groups and columns of `family.tasks`."""
    groups = [task.group for task in family.tasks]
    # A block can lack columns, so a new column is inserted after its predecessor in its own block.
    names: list[str] = []
    for _, run in groupby(family.tasks, lambda task: (task.block, task.group)):
        index = 0
        for task in run:
            if task.column not in names:
                names.insert(index, task.column)
            index = names.index(task.column) + 1
    tasks.sort(key=lambda t: (make_sort_key(t.group, groups), make_sort_key(t.column, names)))
    return {task.id: task for task in tasks}


def _make_held_out_definition(table: TableDefinition, is_every_task: bool) -> TableDefinition:
    """Return `table` with a heading and a title for test rules that are absent from training."""
    title = table.title.replace("In-distribution accuracy", "Accuracy")
    scope = "" if is_every_task else " in some tasks"
    heading = table.heading.replace("In distribution", f"Held-out rules{scope}")
    return replace(table, heading=heading, title=f"{title}, with held-out rules{scope}")


def _make_grid(
    result_set: ResultSet, family: TaskFamily, tasks: dict[str, TaskDefinition], rows: PublishedRows
) -> TaskGrid:
    table, listed_blocks = family.table, [task.block for task in family.tasks]
    if held_out_rules := result_set.get_held_out_rules(tasks):
        table, rows = _make_held_out_definition(table, len(held_out_rules) == len(tasks)), []
    summaries = {t: AccuracySummary(result_set, {t: slice(None)}) for t in tasks}
    names = sorted({t.block for t in tasks.values()}, key=lambda b: make_sort_key(b, listed_blocks))
    blocks: dict[str, Block] = {name: {} for name in names}
    for task in tasks.values():
        blocks[task.block][get_column(task, table)] = summaries[task.id]
    columns = list(dict.fromkeys(get_column(task, table) for task in tasks.values()))
    size, *other_sizes = {len(block) for block in blocks.values()}
    if table.has_average and size > 1 and not other_sizes:
        is_full = all(size == listed_blocks.count(name) for name in names)
        columns.insert(0, FULL_AVERAGE if is_full else Column(f"avg. of {size}"))
        for name, block in blocks.items():
            selections = {summary.task_ids[0]: slice(None) for summary in block.values()}
            blocks[name] = {columns[0]: AccuracySummary(result_set, selections)} | block
    return TaskGrid(result_set, family, table, tasks, summaries, columns, blocks, rows)
