"""Fractional power codes as spectra: the code of value v is exp(i·v·θ) at each frequency θ."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness import Belief, Channel, Layout

LANES = 16
BLOCK_LENGTH = 256
MAX_RING_LEVEL = 9  # I-RAVEN's highest level, for which the paper's ring is designed
WIDE_FREQUENCY_COUNT = 512
COARSE_FREQUENCY_COUNT = 32

Spectra = NDArray[np.float32]
"""(..., band, 2 * LANES): the real parts of LANES frequencies, then their imaginary parts."""


class SpectralCodebook(NamedTuple):
    """The `codes` of the values from 0, and a per-frequency `gain` that preserves dot products."""

    codes: Spectra
    gain: Spectra


class Inputs(NamedTuple):
    """The kernel's input: beliefs on some channels, and their codebooks, padded to common sizes.

    Attributes:
        values, probabilities: (n, channel, panel, k).
        codes: (channel, value, band, lane).
        gains: (channel, band, lane).
        band_counts: (channel,) the number of bands that are not padding.
    """

    values: NDArray[np.uint16]
    probabilities: NDArray[np.float32]
    codes: Spectra
    gains: Spectra
    band_counts: NDArray[np.int64]


def _to_spectra(numbers: NDArray[np.complexfloating]) -> Spectra:
    """Return complex `numbers`, (..., frequency), as zero-padded bands."""
    padding = np.zeros((*numbers.shape[:-1], -numbers.shape[-1] % LANES))
    bands = np.concatenate([numbers, padding], axis=-1).reshape(*numbers.shape[:-1], -1, LANES)
    return np.concatenate([bands.real, bands.imag], axis=-1, dtype=np.float32)


def _make_codebook(max_value: int, angles: NDArray, weights: NDArray) -> SpectralCodebook:
    """Return the codes of 0 to `max_value` at frequencies `angles`, with relative `weights`."""
    codes = np.exp(1j * np.arange(max_value + 1)[:, None] * angles)
    return SpectralCodebook(_to_spectra(codes), _to_spectra(np.sqrt(weights / weights.sum()) + 0j))


@lru_cache(32)
def make_ring_codebook(max_value: int, term_count: int) -> SpectralCodebook:
    """Return the smallest ring that gives exactly the cosines of the paper's block code.

    A formula's exponents span `term_count` · `max_value` + 1 cells. Real vectors need only half of
    the spectrum.
    """
    cycles = np.fft.rfftfreq(min(term_count * max_value + 1, BLOCK_LENGTH))
    return _make_codebook(max_value, 2 * np.pi * cycles, np.where(cycles % 0.5 == 0, 1.0, 2.0))


@lru_cache(4)
def make_wide_codebook(max_value: int) -> SpectralCodebook:
    """Return nearly orthogonal codes up to `max_value`. Uneven frequencies prevent aliasing."""
    indices = np.arange(WIDE_FREQUENCY_COUNT)
    angles = np.pi * (indices + (indices + 1) ** 2 * np.sqrt(2) % 1) / WIDE_FREQUENCY_COUNT
    return _make_codebook(max_value, angles, np.ones(WIDE_FREQUENCY_COUNT))


@lru_cache(4)
def make_coarse_codebook(max_value: int) -> SpectralCodebook:
    """Return codes up to `max_value` that are similar for close values, at every scale.

    A prediction that is close to its target therefore has a gradient.
    """
    angles = np.geomspace(1 / max_value, 3, COARSE_FREQUENCY_COUNT)
    return _make_codebook(max_value, angles, np.ones(COARSE_FREQUENCY_COUNT))


def supports_ring_codebook(layout: Layout) -> bool:
    """Return whether the attribute ranges of `layout` are small enough for the ring codebook."""
    return all(attribute.high <= MAX_RING_LEVEL for attribute in layout.attributes)


def select_codebook(
    layout: Layout, channel: Channel, term_count: int, training: bool = False
) -> SpectralCodebook:
    """Return the `training` or scoring codebook of `channel` in `layout`, for `term_count`."""
    if supports_ring_codebook(layout):
        return make_ring_codebook(channel.high, term_count)
    return make_coarse_codebook(channel.high) if training else make_wide_codebook(channel.high)


def _pad_and_stack(arrays: Sequence[NDArray]) -> NDArray:
    """Stack `arrays` on a new first axis, zero-padded to their largest shape."""
    shape = np.max([array.shape for array in arrays], axis=0)
    stacked = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for target, array in zip(stacked, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return stacked


def encode_beliefs(beliefs: Sequence[Belief], codebooks: Sequence[SpectralCodebook]) -> Inputs:
    """Return the kernel's input for `beliefs`, (n, panel, k), and `codebooks`: one per channel."""
    values = _pad_and_stack([belief.values.astype(np.uint16) for belief in beliefs])
    probabilities = _pad_and_stack([belief.probabilities.astype(np.float32) for belief in beliefs])
    values, probabilities = values.swapaxes(0, 1).copy(), probabilities.swapaxes(0, 1).copy()
    codes, gains = map(_pad_and_stack, zip(*codebooks, strict=True))
    band_counts = np.array([len(codebook.gain) for codebook in codebooks])
    return Inputs(values, probabilities, codes, gains, band_counts)
