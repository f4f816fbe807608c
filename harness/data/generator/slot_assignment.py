"""The assignment of a panel's entities to its slots."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from harness.core.beliefs import Levels, Values
from harness.core.layout import EMPTY

SlotAssignment = NDArray[np.int8]
"""(..., slot): an index into the panel's list of entities, or EMPTY."""


def sample_permutations(shape: tuple[int, ...], length: int, rng: Generator) -> NDArray[np.int8]:
    """Return independent permutations of range(`length`) from `rng`, (*`shape`, `length`)."""
    return rng.random((*shape, length)).argsort(axis=-1).astype(np.int8)


def sample_slots(counts: Values, slot_count: int, rng: Generator) -> SlotAssignment:
    """Return random slots from `rng` for `counts` entities: (...) -> (..., `slot_count`)."""
    order = sample_permutations(counts.shape, slot_count, rng)
    return np.where(order < counts[..., None], order, EMPTY)


def sample_other_slots(counts: Values, excluded: SlotAssignment, rng: Generator) -> SlotAssignment:
    """Return random slots from `rng` for `counts` entities: (n,) -> (n, slot).

    The occupancy differs from that of each assignment in `excluded`, (n, k, slot).
    """
    slot_count = excluded.shape[-1]
    slots = np.empty((len(counts), slot_count), np.int8)
    pending = np.arange(len(counts))
    while len(pending):
        slots[pending] = sample_slots(counts[pending], slot_count, rng)
        is_equal = (slots[pending, None] == EMPTY) == (excluded[pending] == EMPTY)
        pending = pending[is_equal.all(axis=-1).any(axis=-1)]
    return slots


def assign_slots(entities: Levels, slots: SlotAssignment) -> Levels:
    """Return `entities`, (..., entity, attribute), in their `slots`: (..., slot, attribute)."""
    entity_count, width = entities.shape[-2:]
    table = np.vstack([entities.reshape(-1, width), np.full(width, EMPTY, np.int16)])
    offsets = np.arange(0, len(table) - 1, entity_count).reshape(*entities.shape[:-2], 1)
    return table.take(np.where(slots == EMPTY, -1, offsets + slots), axis=0)
