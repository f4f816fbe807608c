"""Train and test on the same constellation."""

from harness.core.layout import CONSTELLATIONS
from harness.tasks.family import TableDefinition, TaskFamily
from harness.tasks.splits import define_transfer_task

_TASKS = [define_transfer_task(f"id/{name}", name, name, column=name) for name in CONSTELLATIONS]
_TABLE = TableDefinition(
    "table2-id",
    "In distribution",
    "Table 2: In-distribution accuracy (%)",
    has_average=True,
    short_name="id",
    is_primary=True,
    extra_tables=("by-rule", "arithmetic", "upper-bound"),
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=1)
