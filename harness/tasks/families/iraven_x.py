"""Generated I-RAVEN-X with 10 columns."""

from functools import cache

from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import Dataset, Puzzles
from harness.tasks.family import TableDefinition, TaskDefinition, TaskFamily
from harness.tasks.noise import Smoothing
from harness.tasks.splits import define_transfer_task

_RANGES = {f"range-{size}": (size, 0) for size in (50, 100, 1000)}
_VARIANTS = _RANGES | {"confounders": (1000, 10)}  # (value_range, confounders)


@cache
def _generate_puzzles(variant: str) -> Puzzles:
    return generate_iraven_x(10, *_VARIANTS[variant])


def _define_task(name: str, source: str, target: str, **fields: Smoothing) -> TaskDefinition:
    return define_transfer_task(f"x/{name}", source, target, column=name, **fields)


_TASKS = [
    *(_define_task(name, name, name) for name in _RANGES),
    _define_task("50-to-1000", "range-50", "range-1000"),
    _define_task("confounders", "confounders", "confounders", noise=Smoothing(0.51)),
]
_TABLE = TableDefinition(
    "x",
    "I-RAVEN-X",
    "Accuracy (%) on generated I-RAVEN-X, 3x10",
    extra_tables=("by-rule", "arithmetic"),
)
_DATASET = Dataset("generated I-RAVEN-X", "I-RAVEN-X", tuple(_VARIANTS), _generate_puzzles)
FAMILY = TaskFamily(_TASKS, _TABLE, order=3, dataset=_DATASET)
