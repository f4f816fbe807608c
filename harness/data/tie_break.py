"""An order of each puzzle's candidates that depends only on their content."""

import numpy as np
from numpy.typing import NDArray

from harness.core.layout import CANDIDATE_COUNT
from harness.data.puzzles import Puzzles


def _mix_bits(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Apply SplitMix64's finalizer: each input bit changes half of the output bits."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def compute_tie_priorities(puzzles: Puzzles) -> NDArray[np.uint64]:
    """Return a hash of each candidate of `puzzles` with its context, (n, 8)."""
    levels = puzzles.panels.reshape(*puzzles.panels.shape[:2], np.prod(puzzles.layout.panel_shape))
    panel_hashes = np.zeros(levels.shape[:2], np.uint64)
    for level in np.moveaxis(levels, -1, 0):
        panel_hashes = _mix_bits(panel_hashes + (level + 2).astype(np.uint64))
    context_hashes = np.zeros(len(puzzles), np.uint64)
    for panel_hash in panel_hashes.T[:-CANDIDATE_COUNT]:
        context_hashes = _mix_bits(context_hashes + panel_hash)
    return _mix_bits(context_hashes[:, None] + panel_hashes[:, -CANDIDATE_COUNT:])
