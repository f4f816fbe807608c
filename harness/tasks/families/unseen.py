"""Train on center puzzles in which one attribute is constant, and test on the others."""

from functools import partial

from harness.core.layout import ENTITY_ATTRIBUTES
from harness.data.puzzles import Dataset
from harness.tasks.family import TableDefinition, TaskDefinition, TaskFamily
from harness.tasks.splits import make_task, split_by_rule
from harness.tasks.task import Task


def _build_task(attribute: str, dataset: Dataset) -> Task:
    varying, constant = split_by_rule("center", attribute, "constant", dataset)
    return make_task(constant, varying)


_TASKS = [TaskDefinition(f"unseen/{a}", partial(_build_task, a), a) for a in ENTITY_ATTRIBUTES]
_TABLE = TableDefinition(
    "unseen",
    "Unseen attributes",
    "Accuracy (%) when an attribute was constant throughout training",
    has_average=True,
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=7, holds_out_rules=True)
