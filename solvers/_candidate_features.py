"""Features that compare one component of a candidate with that of the other seven candidates.

Every sum over candidates is a sum of integers, so their order changes no bit of a feature.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from harness.core.beliefs import Levels, Values
from harness.core.layout import EMPTY, RAVEN_ATTRIBUTES


def compare_candidates(array: np.ndarray) -> NDArray[np.bool_]:
    """Return which pairs of candidates are equal in `array`: (n, 8, ...) -> (n, 8, 8)."""
    flat = array.reshape(*array.shape[:2], -1)
    return np.all(flat[:, :, None] == flat[:, None], axis=-1)


def compute_features(panels: Levels, component: int) -> NDArray[np.float32]:
    """Return the features, (n, 8, feature), of `panels`, (n, 8, slot, attribute), of `component`.

    All layouts have the same features.
    """
    panels = panels[..., : len(RAVEN_ATTRIBUTES)]  # further attributes are confounders
    occupancy = panels[..., 0] != EMPTY
    count = occupancy.sum(axis=-1)
    other_count = _compute_mean_of_others(count, count)
    frequencies = [compare_candidates(array).sum(axis=-1) for array in (count, occupancy, panels)]
    features = [np.full(count.shape, component), np.full(count.shape, occupancy.shape[-1])]
    features += [count, other_count, count - other_count, *frequencies]
    agreement = frequencies[0] + frequencies[1]
    # (slot, slot, n, 8, 8): slots come first, because NumPy is slow along a short last axis.
    is_present = np.ascontiguousarray(np.moveaxis(occupancy, -1, 0))
    are_present = is_present[:, None, :, :, None] & is_present[None, :, :, None, :]
    is_same_entity = are_present.copy()
    for levels in np.ascontiguousarray(panels.transpose(3, 2, 0, 1)):
        is_equal = are_present & (levels[:, None, :, :, None] == levels[None, :, :, None, :])
        is_same_entity &= is_equal
        frequency, *others = _compute_multiset_features(is_equal, is_present, count)
        max_level = levels.max(axis=0).astype(np.int64)
        features += [frequency, *others, max_level, _compute_mean_of_others(max_level, max_level)]
        agreement += frequency
    features += [*_compute_multiset_features(is_same_entity, is_present, count), agreement]
    features.append(agreement - agreement.max(axis=1, keepdims=True))
    return np.stack(features, axis=-1, dtype=np.float32)


def _compute_mean_of_others(values: Values, keys: Values) -> np.ndarray:
    """Return the mean of `values` over the candidates with other `keys`, or else the own value."""
    differs = ~compare_candidates(keys)
    count = differs.sum(axis=-1)
    return np.where(count, (values[:, None] * differs).sum(axis=-1) / count.clip(1), values)


def _compute_multiset_features(
    is_equal: NDArray[np.bool_], is_present: NDArray[np.bool_], count: Values
) -> Iterator[np.ndarray]:
    """Yield features of the multiset of entities. `is_equal` is (slot of i, slot of j, n, i, j).

    A distractor with a wrong `count` cycles through the answer's entities. So the answer has few
    duplicates, and the distractors can be derived from it. The first feature is the number of
    candidates with an equal multiset.
    """
    copies = is_equal.sum(axis=1, dtype=np.int8)  # how often j has the entity in each slot of i
    own = np.diagonal(copies, axis1=-2, axis2=-1)
    cycles = (count[:, None] // count[:, :, None].clip(1)).astype(np.int8)
    is_cyclic = (copies >= cycles * own[..., None]) & (copies <= (cycles + 1) * own[..., None])
    is_subset = np.all((copies > 0) | ~is_present[..., None], axis=0).swapaxes(1, 2)
    is_derivable = is_cyclic.all(axis=0) & is_subset  # j can be derived from i
    has_same_count = compare_candidates(count)
    duplicate_count = own.sum(axis=0) - count
    is_resized = is_derivable & ~has_same_count
    yield (is_derivable & has_same_count).sum(axis=2)
    yield is_resized.sum(axis=2)
    yield is_resized.sum(axis=2) - is_resized.sum(axis=1)
    yield duplicate_count / (count * (count - 1)).clip(1)
    yield duplicate_count - _compute_mean_of_others(duplicate_count, count)
