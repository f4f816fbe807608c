"""Train on one constellation, and test on another."""

from itertools import permutations

from harness.core.layout import CONSTELLATIONS
from harness.tasks.family import TableDefinition, TaskFamily
from harness.tasks.splits import define_transfer_task

_TASKS = [
    define_transfer_task(f"transfer/{a}/{b}", a, b, column=b, block=a)
    for a, b in permutations(CONSTELLATIONS, 2)
]
_TABLE = TableDefinition(
    "transfer",
    "Transfer",
    "Accuracy (%) after training on another constellation",
    "heatmap",
    block_heading="Trained on",
    axis_label="tested on",
    has_average=True,
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=8)
