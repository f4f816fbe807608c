"""Learning curves: train on the first puzzles of a constellation."""

from dataclasses import replace
from functools import partial

from harness.core.layout import CONSTELLATIONS
from harness.core.limits import MAX_PUZZLE_COUNT, check_limit
from harness.data.puzzles import Dataset
from harness.errors import InputError
from harness.tasks.family import TableDefinition, TaskDefinition, TaskFamily
from harness.tasks.splits import build_transfer_task
from harness.tasks.task import Task, TaskUnavailableError

_PREFIXES = {f"curve/{name}": name for name in CONSTELLATIONS}
_COUNTS = (10, 30, 100, 300, 1000, 6000)


def _build_task(constellation: str, count: int, dataset: Dataset) -> Task:
    task = build_transfer_task(constellation, constellation, dataset)
    if len(task.train) < count:
        raise TaskUnavailableError(f"the data has only {len(task.train)} training puzzles")
    # The validation split shrinks in proportion, or a solver could train on it instead.
    return replace(task, train=task.train[:count], val=task.val[: count // 3])


def _define_task(prefix: str, count: str) -> TaskDefinition:
    if not count.isdigit() or not int(count):
        raise InputError(f"{prefix}/{count}: the puzzle count must be a positive integer")
    check_limit(f"{prefix}: the puzzle count", int(count), MAX_PUZZLE_COUNT)
    build_task = partial(_build_task, _PREFIXES[prefix], int(count))
    return TaskDefinition(f"{prefix}/{count}", build_task, count, block=_PREFIXES[prefix])


_TASKS = [_define_task(prefix, str(count)) for prefix in _PREFIXES for count in _COUNTS]
_TABLE = TableDefinition(
    "curve",
    "Learning curves",
    "Accuracy (%) by the size of the training set",
    "lines",
    block_heading="Constellation",
    axis_label="training puzzles",
    axis_scale="log",
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=9, define_task=_define_task)
