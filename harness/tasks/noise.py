"""Perception noise: PMFs instead of the true values, on layouts of single slots."""

from dataclasses import dataclass

import numpy as np

from harness.core.beliefs import Belief, Levels, Values, compute_channel_values
from harness.core.layout import Channel
from harness.data.puzzles import Puzzles

_OFFSETS = np.array([0, -1, 1])


def _sample_weights(min_center: float, samples: np.ndarray) -> np.ndarray:
    """Return weights for _OFFSETS, (..., 3), the first uniform in [`min_center`, 1]."""
    center = min_center + (1 - min_center) * samples[..., 0]
    below = (1 - center) * samples[..., 1]
    return np.stack([center, below, (1 - center) * (1 - samples[..., 1])], axis=-1)


@dataclass(frozen=True)
class Smoothing:
    """The true value keeps at least `min_probability`, and its two neighbors share the rest."""

    min_probability: float
    argmax_only = False

    @property
    def key(self) -> str:
        """The text that stored task fingerprints hash."""
        return f"Smoothing(least={self.min_probability})"

    def sample_belief(self, true_values: Values, channel: Channel, samples: np.ndarray) -> Belief:
        """Return unsorted PMFs for `true_values` on `channel`, from uniform `samples` (..., 3)."""
        values = true_values[..., None] + _OFFSETS
        clipped = values.clip(channel.low, channel.high)
        weights = _sample_weights(self.min_probability, samples) * (values == clipped)
        return Belief(clipped, weights / weights.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Misreading:
    """A fraction `rate` of the most probable values is off by one, and the PMFs are calibrated.

    The error is sampled from the PMF, so the PMF's shape leaks nothing more about the true value.
    The range wraps around, so that the rate is the same for every value. With `argmax_only`,
    solvers get only the most probable values.
    """

    rate: float
    argmax_only: bool = False

    @property
    def key(self) -> str:
        """The text that stored task fingerprints hash."""
        return f"Misreading(rate={self.rate}, likeliest_only={self.argmax_only})"

    def sample_belief(self, true_values: Values, channel: Channel, samples: np.ndarray) -> Belief:
        """Return unsorted PMFs for `true_values` on `channel`, from uniform `samples` (..., 3)."""
        weights = _sample_weights(1 - 2 * self.rate, samples)
        true_index = (samples[..., 2:] > weights.cumsum(axis=-1)[..., :2]).sum(axis=-1)
        values = (true_values - _OFFSETS[true_index])[..., None] + _OFFSETS
        return Belief((values - channel.low) % channel.size + channel.low, weights)


Noise = Smoothing | Misreading


def apply_noise(puzzles: Puzzles, noise: Noise) -> tuple[Levels, dict[Channel, Belief]]:
    """Return the most probable levels of `puzzles` under `noise`, and each channel's PMFs.

    The noise is the same for every solver and seed, and a prefix of a split gets a prefix of it.
    """
    layout, panels, beliefs = puzzles.layout, puzzles.panels.copy(), {}
    for channel_index, channel in enumerate(layout.channels):
        true_values = compute_channel_values(puzzles.panels, layout, channel)
        rng = np.random.default_rng([channel_index, *puzzles.splits[:1]])
        belief = noise.sample_belief(true_values, channel, rng.random((*true_values.shape, 3)))
        order = np.argsort(-belief.probabilities, axis=-1, kind="stable")
        values = np.take_along_axis(belief.values, order, -1)
        weights = np.take_along_axis(belief.probabilities, order, -1)
        index = layout.get_attribute_index(channel.attribute)
        panels[:, :, channel.component, 0, index] = values[..., 0] - layout.attributes[index].offset
        if not noise.argmax_only:
            beliefs[channel] = Belief(values, weights.astype(np.float32))
    return panels, beliefs
