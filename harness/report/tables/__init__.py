"""The functions that make a report's tables.

To add a table, write a function that takes a `TaskGrid` and yields tables, add it to
`EXTRA_TABLES`, and put its name in `extra_tables` of a family's `TableDefinition`. If the data does
not support the table, the function can yield a sentence instead, which the report prints.
"""

from collections.abc import Callable, Iterable

from harness.report.table_model import Table
from harness.report.tables import accuracy, by_rule, upper_bound
from harness.report.task_grid import TaskGrid

EXTRA_TABLES: dict[str, Callable[[TaskGrid], Iterable[Table | str]]] = {
    "by-rule": by_rule.make_by_rule_table,
    "arithmetic": by_rule.make_arithmetic_table,
    "upper-bound": upper_bound.make_upper_bound_tables,
    "few-shot": accuracy.make_few_shot_table,
    "gain": accuracy.make_gain_table,
}
