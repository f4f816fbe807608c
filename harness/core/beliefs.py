"""Channel values computed from entity levels, and distributions over those values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.layout import EMPTY, Channel, Layout

Levels = NDArray[np.int16]
Values = NDArray[np.int64]
Probabilities = NDArray[np.float32]


class Belief(NamedTuple):
    """A sparse PMF over the last axis, of length k. k is 1 when the input is certain.

    Attributes:
        values: (..., k) channel values, most probable first.
        probabilities: (..., k). An entry with probability 0 is padding, and its value is in range.
    """

    values: Values
    probabilities: Probabilities

    def to_pmf(self, channel: Channel) -> Probabilities:
        """Return the dense PMF over `channel`, (..., channel.size); index 0 is `channel.low`."""
        indices = self.values.reshape(-1, self.values.shape[-1]) - channel.low
        weights = self.probabilities.reshape(indices.shape)
        dense = np.zeros((len(indices), channel.size), np.float32)
        for index, weight in zip(indices.T, weights.T, strict=True):
            dense[np.arange(len(indices)), index] += weight
        return dense.reshape(*self.values.shape[:-1], channel.size)


def compute_slot_values(panels: Levels, layout: Layout, channel: Channel) -> Values:
    """Return each entity's value on `channel`, (..., slot), for `panels` of `layout`."""
    index = layout.get_attribute_index(channel.attribute)
    levels = panels[..., channel.component, : channel.slot_count, index].astype(np.int64)
    return np.where(levels == EMPTY, EMPTY, levels + layout.attributes[index].offset)


def compute_channel_values(panels: Levels, layout: Layout, channel: Channel) -> Values:
    """Return one value of `channel` for each of the `panels` of `layout`, (...)."""
    occupied = panels[..., channel.component, : channel.slot_count, 0] != EMPTY
    if channel.attribute == "number":
        return occupied.sum(axis=-1, dtype=np.int64)
    if channel.attribute == "position":
        return occupied @ (1 << np.arange(channel.slot_count, dtype=np.int64)[::-1])
    values = compute_slot_values(panels, layout, channel)
    if channel.mixed is None:
        return values[..., 0]
    max_values = values.max(axis=-1)
    is_mixed = (occupied & (values != max_values[..., None])).any(axis=-1)
    return np.where(is_mixed, channel.mixed, max_values)


def decode_position(position: Values, slot_count: int) -> NDArray[np.bool_]:
    """Return the occupancy that `position` values encode: (...) -> (..., `slot_count`)."""
    return (np.asarray(position)[..., None] >> np.arange(slot_count)[::-1]) & 1 == 1


def enumerate_values(values: Values, width: int) -> Belief:
    """Return each of `values`, (m,), as a certain candidate of one puzzle: (1, m, `width`)."""
    probabilities = np.zeros((1, len(values), width), np.float32)
    probabilities[..., 0] = 1
    return Belief(np.broadcast_to(values[:, None], probabilities.shape), probabilities)
