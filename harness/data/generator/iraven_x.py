"""The I-RAVEN-X generator: long rows, wide ranges and confounders.

Contexts are sampled as in the official generator. Given only the last context panel and the
candidates, a wrong value is as likely as the correct one, except at the ends of the range.
"""

import itertools

import numpy as np
from numpy.random import Generator

from harness.core.beliefs import Values
from harness.core.layout import CANDIDATE_COUNT, ENTITY_ATTRIBUTES, ROW_COUNT, make_iraven_x_layout
from harness.core.limits import (
    MAX_COLUMN_COUNT,
    MAX_CONFOUNDER_COUNT,
    MAX_ROW_PANEL_COUNT,
    MAX_VALUE_RANGE,
    check_limit,
)
from harness.core.rules import PROGRESSION_STEPS, match_rules
from harness.data.puzzles import RULE_ATTRIBUTES, RULES, Puzzles, split_by_last_digit
from harness.data.validation import check_puzzle_count, require_minimums
from harness.errors import InputError

CONSTANT, PROGRESSION, ARITHMETIC, DISTRIBUTE = _ALL_RULES = range(len(RULES))
_TYPE_RULES = (CONSTANT, PROGRESSION, DISTRIBUTE)
_PROPOSAL_COUNT = 8  # wrong values that a rule proposes per puzzle; the first valid one is used
_POOL_SIZE = 20_000  # arithmetic rows from which wrong values are taken

RuleSample = tuple[Values, Values]
"""Matrices, (n, row, column), and proposals for their wrong values, (n, _PROPOSAL_COUNT)."""


def generate_iraven_x(
    columns: int = 10,
    value_range: int = 1000,
    confounders: int = 0,
    count: int = 10_000,
    seed: int = 0,
) -> Puzzles:
    """Generate I-RAVEN-X puzzles. Equal arguments give equal puzzles.

    Args:
        columns: The number of panels per row.
        value_range: The number of values per attribute.
        confounders: The number of noise attributes. They do not change the other attributes.
        count: The number of puzzles.
        seed: The random seed.

    Returns:
        Puzzles with rule labels, split 6:2:2 by the last digit of the id.
    """
    require_minimums(columns=(columns, 3), confounders=(confounders, 0))
    require_minimums(count=(count, 1), seed=(seed, 0))
    check_limit("columns", columns, MAX_COLUMN_COUNT)
    check_limit("confounders", confounders, MAX_CONFOUNDER_COUNT)
    check_limit("count x columns", int(count) * columns, MAX_ROW_PANEL_COUNT)
    min_range = max(PROGRESSION_STEPS) * (columns - 1) + 1
    if not min_range <= value_range <= MAX_VALUE_RANGE:
        raise InputError(
            f"the range must be at least {min_range}, to hold a progression over {columns} "
            f"columns, and at most {MAX_VALUE_RANGE}, not {value_range}"
        )
    layout = make_iraven_x_layout(columns, value_range, confounders)
    check_puzzle_count(count, [layout])
    rng = np.random.default_rng([seed, columns, value_range])
    shape = count, layout.context_panel_count + CANDIDATE_COUNT
    panels = np.empty((*shape, len(layout.attributes)), np.int16)
    rules = np.full((count, 1, len(RULE_ATTRIBUTES)), CONSTANT, np.int16)
    # Bit i of a candidate's entry is set if its attribute i is wrong.
    wrong_bits = rng.permuted(np.tile(np.arange(CANDIDATE_COUNT), (count, 1)), axis=1)
    for index, attribute in enumerate(layout.attributes):
        if attribute.name not in ENTITY_ATTRIBUTES:
            panels[..., index] = rng.integers(value_range, size=shape, dtype=np.int16)
            continue
        labels = rng.choice(_TYPE_RULES if attribute.name == "type" else _ALL_RULES, count)
        matrices, wrong = _sample_attribute(rng, labels, columns, value_range)
        context, correct = np.hsplit(matrices.reshape(count, -1), [-1])
        panels[:, :-CANDIDATE_COUNT, index] = context
        panels[:, -CANDIDATE_COUNT:, index] = np.where(wrong_bits >> index & 1, wrong, correct)
        rules[:, 0, RULE_ATTRIBUTES.index(attribute.name)] = labels
    ids, answers = np.arange(count), wrong_bits.argmin(axis=1)
    return Puzzles(layout, panels[:, :, None, None], answers, ids, split_by_last_digit(ids), rules)


def _sample_attribute(rng: Generator, labels: Values, columns: int, limit: int) -> RuleSample:
    """Return matrices that obey the rules in `labels`, and a wrong last value of each, (n, 1)."""
    matrices = np.empty((len(labels), ROW_COUNT, columns), np.int64)
    proposals = np.empty((len(labels), _PROPOSAL_COUNT), np.int64)
    samplers = _sample_constant, _sample_progression, _sample_arithmetic, _sample_distribute
    for label, sample_rule in enumerate(samplers):
        mask = labels == label
        matrices[mask], proposals[mask] = sample_rule(rng, int(mask.sum()), columns, limit)

    wrong_matrices, pending = matrices.copy(), np.arange(len(labels))
    uniform_proposals = (rng.integers(limit, size=len(labels)) for _ in itertools.count())
    for values in itertools.chain(proposals.T, uniform_proposals):
        wrong = wrong_matrices[pending, -1, -1] = values[pending]
        matches = match_rules(wrong_matrices[pending], PROGRESSION_STEPS).values()
        pending = pending[np.any([wrong < 0, wrong > limit, *matches], axis=0)]
        if not len(pending):
            break
    return matrices, wrong_matrices[:, -1, -1:]


def _sample_constant(rng: Generator, count: int, columns: int, limit: int) -> RuleSample:
    """Propose the value that a progression would give: the last context value plus a step."""
    values = rng.integers(limit, size=(count, ROW_COUNT, 1))
    steps = rng.choice(PROGRESSION_STEPS, (count, _PROPOSAL_COUNT))
    return values.repeat(columns, axis=-1), values[:, -1] + steps


def _sample_progression(rng: Generator, count: int, columns: int, limit: int) -> RuleSample:
    """Propose the value that a constant would give: the last context value."""
    offsets = rng.choice(PROGRESSION_STEPS, (count, 1, 1)) * np.arange(columns)
    low, high = np.maximum(-offsets[..., -1:], 0), limit - np.maximum(offsets[..., -1:], 0)
    matrices = rng.integers(low, high, (count, ROW_COUNT, 1)) + offsets
    return matrices, matrices[:, -1, [-2] * _PROPOSAL_COUNT]


def _sample_distribute(rng: Generator, count: int, columns: int, limit: int) -> RuleSample:
    """Propose other values of the last row. As in the official files, `limit` itself occurs."""
    values = np.zeros((count, columns), np.int64)
    for column in range(columns):
        values[:, column] = rng.integers(limit + 1 - column, size=count)
        for previous in np.sort(values[:, :column]).T:
            values[:, column] += values[:, column] >= previous
    shifts = rng.choice((-1, 1), (count, 1, 1)) * np.arange(ROW_COUNT)[:, None]
    matrices = np.take_along_axis(values[:, None], (np.arange(columns) + shifts) % columns, -1)
    other_columns = rng.integers(columns - 2, size=(count, _PROPOSAL_COUNT))
    return matrices, np.take_along_axis(matrices[:, -1], other_columns, -1)


def _sample_arithmetic(rng: Generator, count: int, columns: int, limit: int) -> RuleSample:
    """Propose the last values of other rows with the same sign and a similar penultimate value."""
    is_minus = rng.integers(2, size=(count, 1, 1))
    rows = _sample_sums(rng, count * ROW_COUNT, columns, limit).reshape(count, ROW_COUNT, columns)
    matrices = np.where(is_minus, np.roll(rows, 1, axis=-1), rows)

    pool = _sample_sums(rng, _POOL_SIZE, columns, limit)
    proposals = np.empty((count, _PROPOSAL_COUNT), np.int64)
    for sign in (0, 1):
        mask = is_minus[:, 0, 0] == sign
        penultimate, last = np.roll(pool, sign, axis=-1).T[-2:]
        keys = penultimate + rng.random(_POOL_SIZE)
        order = keys.argsort()
        queries = matrices[mask, -1, -2, None] + rng.random((mask.sum(), _PROPOSAL_COUNT))
        proposals[mask] = last[order].take(keys[order].searchsorted(queries), mode="clip")
    return matrices, proposals


def _sample_sums(rng: Generator, count: int, columns: int, limit: int) -> Values:
    """Return rows of operands and their sum, (`count`, `columns`). The last operand is not 0."""
    operands = np.zeros((count, columns - 1), np.int64)
    while (is_zero := ~operands.any(axis=1)).any():
        budget = rng.integers(limit // 2, limit, is_zero.sum())
        for column in range(columns - 1):
            operands[is_zero, column] = operand = rng.integers(budget + 1)
            budget -= operand
    operands = rng.permuted(operands, axis=1)
    rows = np.flatnonzero(operands[:, -1] == 0)
    first = (operands[rows] > 0).argmax(axis=1)
    operands[rows, -1], operands[rows, first] = operands[rows, first], 0
    return np.column_stack([operands, operands.sum(axis=1)])
