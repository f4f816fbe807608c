"""Formulas proposed from complete matrices, (n, row, column), for `search` to select from."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from harness import ROW_COUNT, Channel
from harness.core.beliefs import Values, decode_position
from solvers._induce import formulas

Occupancy = NDArray[np.bool_]  # (n, row, column, slot)
Proposals = Iterator[formulas.InducedFormula]
Constants = tuple[int, ...]

_MAX_PROPOSALS = 12  # per formula class, channel and round
_TRIALS_PER_INPUT = 200  # regressions per input column, for up to ten columns
_VALIDATION_SAMPLE_SIZE = 300  # matrices on which an expensive proposal is tested
_MAX_SLOPE = 9
_DENOMINATORS = np.arange(1, 6)  # tried on a regression's coefficients
_MODULAR_WEIGHTS = [(*pair, 1) for pair in product(range(-2, 3), repeat=2)]


def propose_formulas(matrices: Values, channel: Channel, rng: Generator) -> Proposals:
    """Yield the formulas that hold on the most `matrices` of `channel`, sampling with `rng`."""
    columns = matrices.shape[-1]
    matrices = matrices[(matrices <= channel.high).all(axis=(1, 2))]  # not the multiset hashes
    if not len(matrices):
        return
    for sources in _select_frequent(_find_reorderings(matrices)):
        yield formulas.Reordering(columns, sources)
    if channel.attribute == "position":
        yield from _propose_positional(decode_position(matrices, channel.slot_count), columns)
    else:
        yield from _propose_arithmetic(matrices, columns, rng)
        yield from _propose_modular(matrices, columns, len(channel.plain_values))


def _propose_positional(occupancy: Occupancy, columns: int) -> Proposals:
    for steps in _select_frequent(_find_shifts(occupancy)):
        yield (formulas.Shifts if any(steps) else formulas.Steps)(columns, steps)
    for steps in filter(any, _select_frequent(_find_shifts(occupancy.swapaxes(1, 2)))):
        yield formulas.RowShifts(columns, steps)
    for targets in _select_frequent(_find_slot_permutations(occupancy)):
        yield formulas.SlotPermutation(columns, targets)
    for index in range(len(formulas.TRUTH_TABLES)):
        yield formulas.Logic(columns, (index,))
    for constants in _find_shifted_logic(occupancy[:_VALIDATION_SAMPLE_SIZE]):
        yield formulas.ShiftedLogic(columns, constants)


def _propose_arithmetic(matrices: Values, columns: int, rng: Generator) -> Proposals:
    for index in range(len(formulas.OPERATIONS)):
        yield formulas.BinaryFunction(columns, (index,))
    for steps in _select_frequent(_filter_row_invariant(np.diff(matrices))):
        yield formulas.Steps(columns, steps)
    for constants in _select_frequent(_find_lines(matrices)):
        yield formulas.Line(columns, constants)
    fits = _fit_integer_weights(matrices, rng)
    if columns > 3:
        # Long rows need many matrices of one relation, but only one if the inner weights are equal.
        merged = np.add.reduceat(matrices, [0, 1, columns - 1], axis=-1)
        merged_fits = _fit_integer_weights(merged, rng).repeat([1, columns - 2, 1], axis=-1)
        fits = np.vstack([fits, merged_fits])
    for weights in _select_top_weights(fits, matrices[:_VALIDATION_SAMPLE_SIZE]):
        sums = _filter_row_invariant(matrices @ np.array(weights)[:, None])
        if totals := _select_frequent(sums)[:3]:
            yield formulas.Invariant(columns, weights)
            yield from (formulas.Relation(columns, weights + total) for total in totals)


def _propose_modular(matrices: Values, columns: int, value_count: int) -> Proposals:
    """Yield modular formulas, from `_MODULAR_WEIGHTS`, because regression cannot fit a modulus."""
    differences = _reduce_symmetrically(np.diff(matrices), np.array(value_count))
    for steps in filter(any, _select_frequent(_filter_row_invariant(differences))):
        yield formulas.Steps(columns, steps, value_count)
    weights = np.pad(_MODULAR_WEIGHTS, [(0, 0), (columns - 3, 0)])
    sums = matrices @ weights.T
    moduli = np.gcd.reduce(np.diff(sums, axis=1), axis=1)  # the largest under which the rows agree
    # On a wide range, small moduli match much noise by chance, and are slow to reject.
    matrix, trial = np.nonzero((moduli >= max(3, value_count // 4)) & (moduli <= value_count))
    moduli = moduli[matrix, trial]
    totals = _reduce_symmetrically(sums[matrix, 0, trial], moduli)
    for *constants, modulus in _select_frequent(np.column_stack([weights[trial], totals, moduli])):
        yield formulas.Relation(columns, tuple(constants), modulus)


def _reduce_symmetrically(values: Values, modulus: Values) -> Values:
    """Return the residues of `values` modulo `modulus` that are nearest to 0."""
    half = (modulus - 1) // 2
    return (values + half) % modulus - half


def _select_top(vectors: Values, votes: Values) -> list[Constants]:
    """Return the `_MAX_PROPOSALS` `vectors` with the most `votes`; ties go to the lower L1 norm."""
    order = np.lexsort((np.abs(vectors).sum(axis=1), -votes))
    return [tuple(vector) for vector in vectors[order[:_MAX_PROPOSALS]].tolist()]


def _select_frequent(vectors: Values) -> list[Constants]:
    return _select_top(*np.unique(vectors, axis=0, return_counts=True))


def _select_top_weights(weights: Values, matrices: Values) -> list[Constants]:
    """Return the `weights` under which the most `matrices` have equal sums in all rows."""
    distinct = np.unique(weights, axis=0)
    differences = np.diff(matrices, axis=1).astype(float) @ distinct.T
    return _select_top(distinct, (differences == 0).all(axis=1).sum(axis=0))


def _filter_row_invariant(features: Values) -> Values:
    """Return the `features` of the matrices whose rows all agree: (n, row, f) -> (m, f)."""
    return features[(features == features[:, :1]).all(axis=(1, 2)), 0]


def _find_reorderings(matrices: Values) -> Values:
    """Return the `Reordering` constants of `matrices` whose rows have the same distinct values."""
    is_equal = matrices.reshape(len(matrices), -1, 1) == matrices[:, :1]
    ordered = np.sort(matrices)
    is_reordered = (ordered == ordered[:, :1]).all(axis=(1, 2)) & np.diff(ordered).all(axis=(1, 2))
    return is_equal[is_reordered, matrices.shape[-1] :].argmax(axis=-1)


def _find_lines(matrices: Values) -> Values:
    """Return the `Line` constants of `matrices` with collinear rows, except those of `Steps`."""
    deltas = matrices[:, 1] - matrices[:, 0]
    slopes = deltas // np.gcd.reduce(deltas, axis=1, keepdims=True).clip(1) * np.sign(deltas[:, :1])
    is_line = ((slopes != 0) & (abs(slopes) <= _MAX_SLOPE)).all(axis=1) & (slopes != 1).any(axis=1)
    matrices, slopes = matrices[is_line], slopes[is_line, None].repeat(ROW_COUNT, axis=1)
    offsets = slopes[..., :1] * matrices - slopes * matrices[..., :1]
    return _filter_row_invariant(np.dstack([slopes, offsets[..., 1:]]))


def _list_shifts(slot_count: int) -> Values:
    """Return every cyclic shift of `slot_count` slots, by increasing magnitude."""
    return np.array(sorted(range(-((slot_count - 1) // 2), slot_count // 2 + 1), key=abs))


def _find_shifted_logic(occupancy: Occupancy) -> list[Constants]:
    """Return the `ShiftedLogic` constants that hold on the most matrices of `occupancy`."""
    shifts = _list_shifts(occupancy.shape[-1])
    a, b, c = np.moveaxis(occupancy[:, :, -3:], 2, 0).astype(np.uint8)
    a, b = (np.stack([np.roll(panel, shift, -1) for shift in shifts]) for panel in (a, b))
    # Bit 4c + 2a + b is set if some slot of a matrix has these three values.
    observed = np.bitwise_or.reduce(1 << 4 * c + 2 * a[:, None] + b, axis=(-2, -1))
    constants, votes = [], []
    for table, text in enumerate(formulas.TRUTH_TABLES):
        match_counts = (observed & (table | (15 - table) << 4) == 0).sum(axis=-1)
        for (i, a_step), (j, b_step) in product(enumerate(shifts), repeat=2):
            if (i or j) and (not i or "{a}" in text) and (not j or "{b}" in text):
                constants.append((table, a_step, b_step))
                votes.append(match_counts[i, j])
    return _select_top(np.reshape(constants, (-1, 3)), np.array(votes))


def _find_shifts(occupancy: Occupancy) -> Values:
    """Return the smallest cyclic shift from each column to the next, where all rows share one."""
    shifts = _list_shifts(occupancy.shape[-1])
    left, right = occupancy[:, :, :-1], occupancy[:, :, 1:]
    matches = np.stack([(np.roll(left, s, -1) == right).all(axis=(1, 3)) for s in shifts], axis=-1)
    return shifts[matches[matches.any(axis=-1).all(axis=-1)].argmax(axis=-1)]


def _find_slot_permutations(occupancy: Occupancy) -> Values:
    """Return each slot's target, where `occupancy` determines it and it is not a cyclic shift."""
    maps_to = (occupancy[:, :, :-1, :, None] == occupancy[:, :, 1:, None, :]).all(axis=(1, 2))
    is_bijective = ((maps_to.sum(axis=1) == 1) & (maps_to.sum(axis=2) == 1)).all(axis=-1)
    targets = maps_to[is_bijective].argmax(axis=-1)
    return targets[(np.diff(targets) % occupancy.shape[-1] != 1).any(axis=-1)]


def _fit_integer_weights(matrices: Values, rng: Generator) -> Values:
    """Return integer weights, (m, column), that give equal row sums on a few random `matrices`.

    Each trial regresses the last column on the one, two or all columns before it, on the minimum
    number of matrices that determines the coefficients. If those matrices obey one relation, the
    coefficients are fractions with one of `_DENOMINATORS`.
    """
    columns = matrices.shape[-1]
    centered = matrices - matrices.mean(axis=1, keepdims=True)  # removes any constant term
    fits = []
    for input_count in sorted({1, 2, columns - 1}):
        trial_count = _TRIALS_PER_INPUT * min(input_count, 10)
        indices = rng.integers(len(matrices), size=(trial_count, (input_count + 1) // 2))
        rows = centered[indices, :, -input_count - 1 :].reshape(trial_count, -1, input_count + 1)
        moments = rows.mT @ rows + 1e-4 * np.eye(input_count + 1)  # a ridge, for collinear rows
        coefficients = np.linalg.solve(moments[:, :-1, :-1], moments[:, :-1, -1:])[..., 0]
        weights = np.pad(-coefficients, [(0, 0), (columns - 1 - input_count, 1)])
        weights[:, -1] = 1
        scaled = weights[:, None] * _DENOMINATORS[:, None]
        is_integer = (np.abs(scaled - scaled.round()) < 0.15).all(axis=-1)
        has_solution = is_integer.any(axis=1)
        fits.append(scaled[has_solution, is_integer[has_solution].argmax(axis=1)].round())
    return np.vstack(fits).astype(np.int64)
