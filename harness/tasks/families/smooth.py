"""Center with smoothed PMFs."""

from harness.errors import InputError
from harness.tasks.family import TableDefinition, TaskDefinition, TaskFamily
from harness.tasks.noise import Smoothing
from harness.tasks.splits import define_transfer_task


def _define_task(prefix: str, number: str) -> TaskDefinition:
    if not 0 < float(number) <= 1:
        raise InputError(f"{prefix}/{number}: the probability must be above 0 and at most 1")
    noise = Smoothing(float(number))
    return define_transfer_task(f"smooth/{number}", "center", "center", column=number, noise=noise)


_TASKS = [_define_task("smooth", number) for number in ("0.9", "0.7", "0.51", "0.3")]
_TABLE = TableDefinition(
    "smooth",
    "Smoothing",
    "Accuracy (%) on smoothed PMFs",
    "lines",
    axis_label="least probability of the true value",
    axis_scale="reversed",
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=4, define_task=_define_task)
