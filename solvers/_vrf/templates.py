"""Formula templates: the panels that the terms of each row's formula can use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness import ROW_COUNT

Weights = NDArray[np.float32]
"""(rule, formula, term, input): the w and v of eq. 3, or their logits."""


class Template(NamedTuple):
    """The shape of formulas that bind half of their terms and unbind the other half (eq. 2).

    Attributes:
        columns: The number of panels per row.
        term_count: The number of terms per formula.
        input_panels: (row, input) row-major panel indices. The identity follows the last panel.
        formula_indices: (row,) which of a rule's formulas predicts the last panel of each row.
        input_mask: (formula, input) False where `input_panels` is padding.
    """

    columns: int
    term_count: int
    input_panels: NDArray[np.uint32]
    formula_indices: NDArray[np.uint32]
    input_mask: NDArray[np.bool_]

    def sample_logits(self, rule_count: int, rng: "np.random.Generator") -> Weights:
        """Return standard normal logits from `rng` for `rule_count` rules, with -inf as padding."""
        shape = rule_count, len(self.input_mask), self.term_count, self.input_mask.shape[1]
        return np.where(self.input_mask[:, None], rng.standard_normal(shape, np.float32), -np.inf)


def make_vrf_template() -> Template:
    """Return Learn-VRF's template: per row, 3 + 3 terms over the other context panels."""
    panels = [[0, 1, 3, 4, 5, 6, 7, 9, 9], [0, 1, 2, 3, 4, 6, 7, 9, 9], [*range(8), 9]]
    mask = np.ones((ROW_COUNT, 9), bool)
    mask[:2, -1] = False
    return Template(3, 6, np.array(panels, np.uint32), np.arange(ROW_COUNT, dtype=np.uint32), mask)


def make_arlc_template(columns: int) -> Template:
    """Return ARLC's template for rows of `columns` panels: one formula for all rows.

    Its inputs are its own row without the last panel, a complete row, the remaining row without
    the last panel, and the identity.
    """
    grid = np.arange(ROW_COUNT * columns).reshape(ROW_COUNT, columns)
    panels = [
        [*grid[own, :-1], *grid[complete], *grid[other, :-1], grid.size]
        for own, complete, other in ((0, 1, 2), (1, 0, 2), (2, 0, 1))
    ]
    term_count, mask = 2 * max(6, columns + 1), np.ones((1, len(panels[0])), bool)
    formula_indices = np.zeros(ROW_COUNT, np.uint32)
    return Template(columns, term_count, np.array(panels, np.uint32), formula_indices, mask)


def make_programmed_rules(columns: int) -> tuple[Weights, list[str]]:
    """Return ARLC's one-hot weights and the names of I-RAVEN's rules, for `columns` columns."""
    template = make_arlc_template(columns)
    own, complete = list(range(columns - 1)), list(range(columns - 1, 2 * columns - 1))
    names = ["progression & constant", "arithmetic plus", "arithmetic minus", "distribute three"]
    # For each rule, the inputs to bind and the inputs to unbind.
    formulas = [([own[-1], own[1]], [own[0]]), (own, []), (own[:1], own[1:]), (complete, own)]
    input_count, half = template.input_panels.shape[1], template.term_count // 2
    identities = [input_count - 1] * half
    inputs = [[(operands + identities)[:half] for operands in formula] for formula in formulas]
    return np.eye(input_count, dtype=np.float32)[np.reshape(inputs, (len(formulas), 1, -1))], names
