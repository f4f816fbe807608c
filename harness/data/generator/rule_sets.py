"""Rule sets: the rules that may govern each attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from harness.core.rules import PROGRESSION_STEPS
from harness.data.generator import rules
from harness.data.puzzles import RULE_ATTRIBUTES, RULES, Mask
from harness.errors import InputError


@dataclass(frozen=True)
class RuleSet:
    """The rules that the generator samples from.

    Rules of one attribute that share a name are variants: a name is sampled, then one of its
    variants, until the rule fits the attribute's values.

    Attributes:
        number: Rules on the entity count. A grid has one rule, from `number` or `position`.
        position: Rules on the slot occupancy.
        type: Rules on the values 1 to 5.
        size: Rules on the values 1 to 6.
        color: Rules on the values 0 to 9.
    """

    number: Sequence[rules.ValueRule]
    position: Sequence[rules.PositionRule]
    type: Sequence[rules.ValueRule]
    size: Sequence[rules.ValueRule]
    color: Sequence[rules.ValueRule]

    def __post_init__(self) -> None:
        for attribute in RULE_ATTRIBUTES:
            rule_union = rules.PositionRule if attribute == "position" else rules.ValueRule
            for rule in getattr(self, attribute):
                if not isinstance(rule, rule_union):
                    names = ", ".join(rule_type.__name__ for rule_type in get_args(rule_union))
                    raise InputError(f"a rule on {attribute} must be one of {names}, not {rule!r}")
                if not (isinstance(rule.name, str) and rule.name):
                    raise InputError(f"a rule on {attribute} needs a name, not {rule.name!r}")

    @property
    def names(self) -> tuple[str, ...]:
        """The rule names, in the order of `Puzzles.rule_names`."""
        names = {rule.name for attribute in RULE_ATTRIBUTES for rule in getattr(self, attribute)}
        return (*RULES, *sorted(names.difference(RULES)))


def _is_union_allowed(a: Mask, b: Mask) -> Mask:
    """Return where neither `a` nor `b` is full, and `b` is not a subset of `a`."""
    return ~a.all(axis=-1) & ~b.all(axis=-1) & np.any(b & ~a, axis=-1)


def _is_difference_allowed(a: Mask, b: Mask) -> Mask:
    """Return where both `a` and `b` are at least half full, and neither is full."""
    slot_count, counts = a.shape[-1], np.stack([a.sum(axis=-1), b.sum(axis=-1)])
    return np.all((2 * counts >= slot_count) & (counts < slot_count), axis=0)


_PROGRESSION = [rules.Step("progression", step) for step in PROGRESSION_STEPS]
_ARITHMETIC = [
    rules.Formula("arithmetic", lambda a, b: a + b, revealing=lambda a, b: b != 0),
    rules.Formula("arithmetic", lambda a, b: a - b, revealing=lambda a, b: b != 0),
]
_DISTRIBUTE = rules.Rotation("distribute-three")

I_RAVEN = RuleSet(
    number=(*_PROGRESSION, *_ARITHMETIC, _DISTRIBUTE),
    position=(
        rules.SAME_SLOTS,
        *(rules.Shift("progression", step, empty=2 * abs(step)) for step in PROGRESSION_STEPS),
        rules.SlotFormula("arithmetic", lambda a, b: a | b, _is_union_allowed),
        rules.SlotFormula("arithmetic", lambda a, b: a & ~b, _is_difference_allowed),
        rules.SlotRotation("distribute-three"),
    ),
    type=(rules.CONSTANT, *_PROGRESSION, _DISTRIBUTE),
    size=(rules.CONSTANT, *_PROGRESSION, *_ARITHMETIC, _DISTRIBUTE),
    color=(rules.CONSTANT, *_PROGRESSION, *_ARITHMETIC, _DISTRIBUTE),
)

_RELATIONS = (
    rules.Formula("c = 2a - b + 1", lambda a, b: 2 * a - b + 1),
    rules.Formula("c = b - a", lambda a, b: b - a),
    rules.Formula("c = a + b - 2", lambda a, b: a + b - 2),
    rules.Step("step 3", 3),
    rules.Step("step -4", -4),
)

UNFAMILIAR = RuleSet(
    number=_RELATIONS,
    position=(
        rules.SlotFormula("a XOR b", lambda a, b: a ^ b),
        rules.SlotFormula("a AND b", lambda a, b: a & b),
        rules.SlotFormula("b AND NOT a", lambda a, b: b & ~a),
        rules.Shift("shift 3", 3, empty=4),
        rules.Shift("shift -4", -4, empty=4),
    ),
    type=_RELATIONS,
    size=_RELATIONS,
    color=_RELATIONS,
)
"""A rule set that is disjoint from I-RAVEN's, to test whether a solver learns its rules."""
