"""A generator of I-RAVEN puzzles (Hu et al. 2021), under its rules or any others."""

from harness.data.generator.puzzles import generate
from harness.data.generator.rule_sets import I_RAVEN, UNFAMILIAR, RuleSet
from harness.data.generator.rules import (
    CONSTANT,
    SAME_SLOTS,
    Formula,
    Rotation,
    Shift,
    SlotFormula,
    SlotRotation,
    Step,
)
