"""Center with perception errors, given as PMFs or as the most probable values."""

from harness.errors import InputError
from harness.tasks.family import TableDefinition, TaskDefinition, TaskFamily
from harness.tasks.noise import Misreading
from harness.tasks.splits import define_transfer_task

_BLOCKS = {"misread": "PMFs", "misread-likeliest": "likeliest values"}


def _define_task(prefix: str, rate: str) -> TaskDefinition:
    if float(rate) > 0.25:
        raise InputError(f"{prefix}/{rate}: the rate must be at most 0.25")
    noise = Misreading(float(rate), argmax_only=prefix != "misread")
    fields = {"column": rate, "block": _BLOCKS[prefix], "noise": noise}
    return define_transfer_task(f"{prefix}/{rate}", "center", "center", **fields)


_TASKS = [_define_task(prefix, rate) for prefix in _BLOCKS for rate in ("0", "0.05", "0.1", "0.25")]
_TABLE = TableDefinition(
    "misread",
    "Misreading",
    "Accuracy (%) when the likeliest value can be wrong",
    "lines",
    block_heading="Given",
    axis_label="share of values misread",
    extra_tables=("gain",),
)
FAMILY = TaskFamily(_TASKS, _TABLE, order=5, define_task=_define_task)
