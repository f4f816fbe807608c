"""The bounded types of the built-in solvers' size parameters. docs/limits.md states the bounds."""

import math
from typing import Annotated

from annotated_types import Le

from harness.core.limits import check_limit
from harness.core.parameters import PositiveInt

EpochCount = Annotated[PositiveInt, Le(100_000)]
BatchSize = Annotated[PositiveInt, Le(1_000_000)]
RestartCount = Annotated[PositiveInt, Le(10_000)]
RuleCount = Annotated[PositiveInt, Le(1000)]
LayerWidth = Annotated[PositiveInt, Le(10_000)]
ImageSize = Annotated[PositiveInt, Le(1024)]

MAX_TOTAL_EPOCH_COUNT = 1_000_000  # over all restarts
MAX_BATCH_UNIT_COUNT = 1_000_000_000
MAX_BATCH_PIXEL_COUNT = 10_000_000  # for one panel per puzzle
MAX_WEIGHT_COUNT = 1_000_000_000


def check_product(solver: object, names: tuple[str, ...], limit: int) -> None:
    """Raise InputError if the product of the parameters `names` of `solver` exceeds `limit`."""
    product = math.prod(int(getattr(solver, name) or 1) for name in names)
    check_limit(f"{type(solver).__name__}: {' x '.join(names)}", product, limit)
