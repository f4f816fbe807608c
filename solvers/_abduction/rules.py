"""The rules that apply within a row, for any value range and any number of columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from harness import Belief, Channel
from harness.core.beliefs import Values
from harness.core.rules import PROGRESSION_STEPS
from solvers._abduction.sparse_distribution import IMPOSSIBLE, Indices, Operator, SparseDistribution

# 1, -1, 2, -2. The order of the rules breaks ties, and determines the rounding of sums.
STEPS = tuple(sorted(PROGRESSION_STEPS, key=lambda step: (abs(step), -step)))
ROTATIONS = (1, -1)
"""Under distribute three, column j of a row equals column j + rotation of the previous row."""


@dataclass(frozen=True)
class RowRule:
    """A rule by which the first panels of a row determine the others, as a state machine.

    Attributes:
        family: "constant", "progression" or "arithmetic".
        variant: The rest of the name, such as "+1" or "minus".
        free_count: The number of leading panels that the rule does not determine.
        start: Maps the first panel to the initial state.
        update: Maps a state and a panel to the next state. The state before the last panel is the
            value that this panel must have.
        step: The step of a progression.
        weight: The prior weight, relative to the other variants of `family`.
    """

    family: str
    variant: str
    free_count: int
    start: Callable[[Values], Values]
    update: Operator
    step: int = 0
    weight: float = 1

    @property
    def name(self) -> str:
        """The display name, such as `progression +1`."""
        return f"{self.family} {self.variant}".strip()

    def predict_next(self, panels: Sequence[Belief], puzzles: Indices) -> SparseDistribution:
        """Return the value after `panels` in `puzzles`, weighted by P(`panels` obey the rule)."""
        state = SparseDistribution.from_belief(panels[0], puzzles).map_values(self.start)
        for panel in panels[1:]:
            state = state.combine_with(panel, self.update)
        return state


def _make_step_rule(family: str, step: int, successor: Callable[[Values], Values]) -> RowRule:
    """Return the rule that each panel is the `successor` of the previous one."""

    def update_state(expected: Values, observed: Values) -> Values:
        return np.where(expected == observed, successor(expected), IMPOSSIBLE)

    return RowRule(family, f"{step:+}" if step else "", 1, successor, update_state, step)


def _shift_position(position: Values, step: int, slot_count: int) -> Values:
    """Move each entity of `position` by `step` slots, cyclically. Slot 0 is the highest bit."""
    step %= slot_count
    return (position >> step | position << (slot_count - step)) & (2**slot_count - 1)


def _compute_union(a: Values, b: Values) -> Values:
    """Return the union of positions `a` and `b`, which in I-RAVEN must add a slot to `a`."""
    return np.where(b & ~a, a | b, IMPOSSIBLE)


CONSTANT = _make_step_rule("constant", 0, np.positive)


@cache
def list_row_rules(channel: Channel, columns: int) -> tuple[RowRule, ...]:
    """Return the constant, progression and arithmetic rules that fit `channel` and `columns`."""
    values, operand_count = channel.plain_values, columns - 1

    # Sums only increase and differences only decrease, so a value out of range stays out of range.
    def limit_range(results: Values) -> Values:
        return np.where((results >= values[0]) & (results <= values[-1]), results, IMPOSSIBLE)

    def make_arithmetic(variant: str, operator: Operator, weight: float = 1) -> RowRule:
        def update_state(state: Values, panel: Values) -> Values:
            return limit_range(operator(state, panel))

        return RowRule("arithmetic", variant, operand_count, np.positive, update_state, 0, weight)

    def add_step(value: Values, step: int) -> Values:
        if channel.attribute == "position":
            return _shift_position(value, step, channel.slot_count)
        return limit_range(value + step)

    if channel.attribute == "position":
        steps = [step for step in STEPS if 2 * abs(step) < channel.slot_count]
        difference = make_arithmetic("difference", lambda a, b: a & ~b)
        arithmetic = [make_arithmetic("union", _compute_union), difference]
    else:
        steps = [step for step in STEPS if abs(step) * operand_count < len(values)]
        # I-RAVEN's types start at 1 and are shapes. I-RAVEN-X's are numbers like any other.
        is_shape = channel.attribute == "type" and values[0] > 0
        has_arithmetic = not is_shape and operand_count * values[0] <= values[-1]
        # Both fit a row whose later operands are 0. I-RAVEN-X generates such rows only under
        # minus, so minus comes first and has a slightly higher prior.
        minus, plus = make_arithmetic("minus", np.subtract), make_arithmetic("plus", np.add, 0.9)
        arithmetic = [minus, plus] if has_arithmetic else []
    progressions = [_make_step_rule("progression", s, partial(add_step, step=s)) for s in steps]
    return CONSTANT, *progressions, *arithmetic
