"""Hold out one rule of number or position on a grid."""

from itertools import product

from harness.core.layout import GRIDS, LAYOUT_ATTRIBUTES
from harness.data.puzzles import RULE_ABBREVIATIONS
from harness.tasks.family import TableDefinition, TaskFamily
from harness.tasks.splits import define_held_out_task

_TASKS = [
    define_held_out_task(f"grid-ood/{grid}", grid, attribute, rule, block=grid)
    for grid, attribute, rule in product(GRIDS, LAYOUT_ATTRIBUTES, RULE_ABBREVIATIONS)
    if rule != "constant"
]
_TABLE = TableDefinition(
    "grid-ood",
    "Unseen rules on grids",
    "Accuracy (%) on unseen rules on number and position",
    "heatmap",
    block_heading="Grid",
    has_average=True,
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=6, holds_out_rules=True)
