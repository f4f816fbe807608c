"""I-RAVEN's candidates: all combinations of the correct and wrong values of a few attributes."""

from collections.abc import Sequence
from itertools import product
from math import comb

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from harness.core.beliefs import Levels, Values
from harness.core.layout import CANDIDATE_COUNT, EMPTY
from harness.data.generator import slot_assignment
from harness.data.generator.matrices import NUMBER, POSITION, Matrices
from harness.data.puzzles import RULE_ATTRIBUTES, Mask

Changes = NDArray[np.int8]
"""(n, 8, ..., rule attribute): 0 for a candidate's correct value, k for the k-th wrong value."""

# (design, candidate, changed attribute). Only a grid can have fewer than three changeable
# attributes, and number is then one of them: it takes the first column.
_DESIGN_LISTS = [
    [(number, 0, 0) for number in range(8)],
    [(number, other, 0) for number in range(4) for other in range(2)],
    list(product(range(2), repeat=3)),
    [(number, 0, 0) for number in range(7)] + [(0, 1, 0)],
]
_DESIGNS = np.array(_DESIGN_LISTS, np.int8)
_NUMBER_AND_POSITION_DESIGN = 3


def sample_changes(components: Sequence[Matrices], rng: Generator) -> tuple[Changes, Values]:
    """Return each candidate's changes to `components` from `rng`, and the answers, (n,).

    The changes are (n, 8, component, rule attribute). The answer is the candidate without any.
    """
    is_changeable = np.hstack([component.is_changeable for component in components])
    n, changeable_counts = len(is_changeable), is_changeable.sum(axis=1)
    keys = np.where(is_changeable, rng.random(is_changeable.shape), np.inf)
    keys[changeable_counts < 3, NUMBER] = -np.inf
    changed_attributes = keys.argsort(axis=1)[:, None, :3]
    design = np.minimum(changeable_counts, 3) - 1
    design[(changeable_counts == 2) & is_changeable[:, POSITION]] = _NUMBER_AND_POSITION_DESIGN
    order = slot_assignment.sample_permutations((n,), CANDIDATE_COUNT, rng)
    changes = np.zeros((n, CANDIDATE_COUNT, is_changeable.shape[1]), np.int8)
    np.put_along_axis(changes, changed_attributes, _DESIGNS[design[:, None], order], axis=-1)
    return changes.reshape(n, CANDIDATE_COUNT, len(components), -1), order.argmin(axis=1)


def sample_candidates(matrices: Matrices, changes: Changes, rng: Generator) -> Levels:
    """Return the answers of `matrices` with `changes` from `rng`, (n, 8, slot, attribute)."""
    answer, slots = matrices.entities[:, -1, -1], matrices.slots[:, -1, -1]
    counts = (slots != EMPTY).sum(axis=-1)
    entities = np.repeat(answer[:, None], CANDIDATE_COUNT, axis=1)
    for index, (attribute, level_range) in enumerate(matrices.level_ranges.items()):
        if attribute in RULE_ATTRIBUTES:
            is_changed = changes[..., RULE_ATTRIBUTES.index(attribute), None] > 0
            indices = np.flatnonzero(is_changed.any(axis=1))
            correct = answer[indices, :, index]
            masks = matrices.is_mixed[indices, index], matrices.has_permuted_slots[indices]
            wrong = _sample_wrong_levels(correct, counts[indices], level_range, *masks, rng)
            levels = np.where(is_changed[indices], wrong[:, None], correct[:, None])
            entities[indices, :, :, index] = levels
    candidate_slots = _sample_candidate_slots(slots, counts, changes, rng)
    return slot_assignment.assign_slots(entities, candidate_slots)


def _sample_wrong_levels(
    correct: Levels, counts: Values, domain: range, is_mixed: Mask, permuted: Mask, rng: Generator
) -> Levels:
    """Return a level other than `correct` per panel, or per entity if `is_mixed`: (n, entity)."""
    is_absent = np.arange(correct.shape[1]) >= counts[:, None]
    wrong = np.empty_like(correct)
    pending = np.arange(len(correct))
    while len(pending):
        steps = rng.integers(1, len(domain), correct[pending].shape)
        steps = np.where(is_mixed[pending, None], steps, steps[:, :1])
        wrong[pending] = (correct[pending] - domain.start + steps) % len(domain) + domain.start
        # Where slots are permuted, a permutation of the correct levels would be a second answer.
        pending = pending[permuted[pending]]
        multisets = np.sort(np.where(is_absent[pending], EMPTY, [correct[pending], wrong[pending]]))
        pending = pending[(multisets[0] == multisets[1]).all(axis=-1)]
    return wrong


def _sample_wrong_counts(counts: Values, slot_count: int, twice: Mask, rng: Generator) -> Values:
    """Return seven counts other than `counts`, (n, 7).

    They are sampled in rounds: each count occurs once per round while it has unused patterns.
    Where `twice` is true, the first count needs two patterns, so it is not the full grid.
    """
    options = np.arange(1, slot_count + 1)
    rounds = np.arange(-(-(CANDIDATE_COUNT - 1) // (slot_count - 1)))[:, None]
    pattern_counts = np.array([comb(slot_count, count) for count in options])
    keys = rounds + rng.random((len(counts), len(rounds), slot_count))
    is_exhausted = rounds + twice[:, None, None] >= pattern_counts
    keys[is_exhausted | (options == counts[:, None, None])] = np.inf
    order = keys.reshape(len(counts), -1).argsort(axis=1)
    return options[order[:, : CANDIDATE_COUNT - 1] % slot_count]


def _sample_candidate_slots(
    correct: slot_assignment.SlotAssignment, counts: Values, changes: Changes, rng: Generator
) -> slot_assignment.SlotAssignment:
    """Return each candidate's slots for the answer's entities: (n, slot) -> (n, 8, slot)."""
    n, slot_count = correct.shape
    if slot_count == 1:
        return np.repeat(correct[:, None], CANDIDATE_COUNT, axis=1)
    number, position = changes[..., NUMBER], changes[..., POSITION]
    # Variant 0 is the answer's assignment, 1 moves its entities, and 2 to 8 have wrong counts. A
    # change of both number and position is variant 3: the entities of variant 2, moved.
    variant = position + np.where(number > 0, number + 1, 0)
    both = np.any((number > 0) & (position > 0), axis=1)
    sizes = np.column_stack([counts, counts, _sample_wrong_counts(counts, slot_count, both, rng)])
    sizes[both, 3] = sizes[both, 2]
    variants = np.full((n, sizes.shape[1], slot_count), EMPTY, np.int8)
    variants[:, 0] = correct
    entity_order = np.empty((n, slot_count), np.int8)
    for index in range(1, sizes.shape[1]):
        indices = np.flatnonzero((variant == index).any(axis=1))
        resampled = indices[~both[indices]] if index == 3 else indices
        entity_order[resampled] = _sample_entity_order(counts[resampled], slot_count, rng)
        excluded = variants[indices, :index]
        slots = slot_assignment.sample_other_slots(sizes[indices, index], excluded, rng)
        entities = entity_order[indices[:, None], slots]
        variants[indices, index] = np.where(slots == EMPTY, EMPTY, entities)
    return variants[np.arange(n)[:, None], variant]


def _sample_entity_order(counts: Values, slot_count: int, rng: Generator) -> Values:
    """Return a permutation of `counts` entities, repeated to fill the grid: (n,) -> (n, slot)."""
    indices = np.arange(slot_count)
    keys = np.where(indices < counts[:, None], rng.random((len(counts), slot_count)), np.inf)
    return np.take_along_axis(keys.argsort(axis=1), indices % counts[:, None], axis=1)
