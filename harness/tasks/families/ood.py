"""Hold out one pair of attribute and rule on center."""

from itertools import product

from harness.core.layout import ENTITY_ATTRIBUTES
from harness.data.puzzles import RULE_ABBREVIATIONS
from harness.tasks.family import TableDefinition, TaskFamily
from harness.tasks.splits import define_held_out_task

_TASKS = [
    define_held_out_task("ood", "center", attribute, rule, is_few_shot=rule == "arithmetic")
    for attribute, rule in product(ENTITY_ATTRIBUTES, RULE_ABBREVIATIONS)
    if (attribute, rule) != ("type", "arithmetic")
]
_TABLE = TableDefinition(
    "table3-ood",
    "Out of distribution",
    "Table 3: Accuracy (%) on unseen pairs of attribute and rule, on center",
    "heatmap",
    has_average=True,
    short_name="ood",
    extra_tables=("few-shot",),
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=2, holds_out_rules=True)
