"""PrAE's hypotheses for grids whose entities differ, which one value per panel cannot describe.

The baseline is noise that is sampled per entity. The input is each slot's most probable value,
because there are no PMFs on slots.
"""

import math

import numpy as np
from numpy.typing import NDArray

from harness import CANDIDATE_COUNT, EMPTY, ROW_COUNT
from harness.core.beliefs import Values
from solvers._abduction.hypotheses import Evidence, Hypothesis, format_entities
from solvers._abduction.rules import ROTATIONS, STEPS
from solvers._abduction.sparse_distribution import Floats


def propose_entity_rules(evidence: Evidence, prior: float) -> tuple[Floats, list[Hypothesis]]:
    """Return the support of per-entity noise, and the hypotheses that entities keep their values.

    Each has weight `prior`. Supports on `evidence` are ratios to noise that is sampled once per
    panel, like those of the rules on values.
    """
    channel, value_count = evidence.channel, len(evidence.channel.plain_values)
    context, candidates = evidence.problems.slot_values(channel)
    counts = (context != EMPTY).sum(axis=-1)
    noise = math.log(prior) - math.log(value_count) * (counts - 1).sum(axis=-1)

    # Only puzzles in which each panel has the same multiset of values as its predecessor remain.
    later = np.flatnonzero(np.arange(context.shape[1]) % evidence.columns)
    multisets = np.sort(context)
    puzzles = np.flatnonzero((multisets[:, later] == multisets[:, later - 1]).all(axis=(1, 2)))
    context, candidates = context[puzzles], candidates[puzzles]
    ordered = noise[puzzles] + math.log(value_count) * counts[puzzles][:, later].sum(axis=-1)
    shuffled = ordered - _compute_log_arrangements(context[:, later]).sum(axis=-1)

    def make_hypothesis(weight: Floats, holds: NDArray, is_match: NDArray) -> Hypothesis:
        """Return the hypothesis with log `weight` where it `holds`, and candidates `is_match`."""
        support, match = np.full(len(evidence), -np.inf), np.zeros((len(evidence), CANDIDATE_COUNT))
        support[puzzles[holds]], match[puzzles] = weight[holds], value_count * is_match
        return Hypothesis(channel, "constant", support, match, lambda: format_entities(context))

    is_match = _is_equal(np.sort(candidates), multisets[puzzles, -1:])
    hypotheses = [make_hypothesis(shuffled, np.ones(len(puzzles), bool), is_match)]
    for rotation in ROTATIONS:
        holds, is_match = _match_slot_order(context, candidates, rotation, channel.high + 2)
        hypotheses.append(make_hypothesis(shuffled, holds, is_match))
    for step in (0, *STEPS):
        shifted = np.roll(context, step, axis=-1)
        holds = np.all(_is_equal(shifted[:, later - 1], context[:, later]), axis=-1)
        hypotheses.append(make_hypothesis(ordered, holds, _is_equal(candidates, shifted[:, -1:])))
    return noise, hypotheses


def _is_equal(a: Values, b: Values) -> NDArray:
    return np.all(a == b, axis=-1)


def _match_slot_order(
    context: Values, candidates: Values, rotation: int, base: int
) -> tuple[NDArray, NDArray]:
    """Return whether `context`, (n,), and `candidates`, (n, 8), keep each position's slot order.

    When positions are distributed with `rotation`, each position assigns the entities to its slots
    in the same order in every row. So a slot's values in the three rows, read as the digits of one
    number in `base`, recur in each position.
    """
    columns = (context.shape[1] + 1) // ROW_COUNT
    first_row = context[:, (np.arange(columns) + 2 * rotation) % columns]
    second_row = context[:, columns + (np.arange(columns) + rotation) % columns]
    prefixes = base * (base * first_row + second_row)
    keys = np.sort(prefixes[:, :-1] + context[:, 2 * columns :])
    holds = np.all(_is_equal(keys, keys[:, :1]), axis=-1)
    return holds, _is_equal(np.sort(prefixes[:, -1:] + candidates), keys[:, :1])


def _compute_log_arrangements(values: Values) -> Floats:
    """Return the log number of distinct orders of `values` in their slots: (..., slot) -> (...)."""
    occupied = values != EMPTY
    repeat_counts = np.tril(values[..., :, None] == values[..., None, :]).sum(axis=-1)
    return np.log(np.where(occupied, occupied.cumsum(axis=-1) / repeat_counts, 1)).sum(axis=-1)
