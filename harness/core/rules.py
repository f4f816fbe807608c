"""RAVEN's rules as predicates on complete matrices."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harness.core.beliefs import Values

PROGRESSION_STEPS = (-2, -1, 1, 2)


def match_rules(matrices: Values, steps: Sequence[int] = ()) -> dict[str, NDArray[np.bool_]]:
    """Return, for each rule variant, which `matrices` (..., row, column) obey it: (...).

    A progression has one of `steps`, by default any step except 0.
    """
    deltas, totals = np.diff(matrices), matrices.sum(axis=-1, keepdims=True)
    is_step = np.isin(deltas, steps) if steps else deltas != 0
    upper_rows, lower_rows = matrices[..., :-1, :], matrices[..., 1:, :]
    cell_masks = {
        "distribute three, left": np.roll(upper_rows, -1, axis=-1) == lower_rows,
        "distribute three, right": np.roll(upper_rows, 1, axis=-1) == lower_rows,
        "progression": (deltas == deltas[..., :1, :1]) & is_step,
        "arithmetic plus": totals == 2 * matrices[..., -1:],
        "arithmetic minus": totals == 2 * matrices[..., :1],
        "constant": deltas == 0,
    }
    return {name: mask.all(axis=(-2, -1)) for name, mask in cell_masks.items()}
