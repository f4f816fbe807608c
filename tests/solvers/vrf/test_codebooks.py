"""The choice of codebook, and the wide codebook's similarities."""

import numpy as np

from harness.core.layout import CONSTELLATIONS, make_iraven_x_layout
from solvers._vrf.codebooks import LANES, make_wide_codebook, supports_ring_codebook


def test_ring_codebook_is_limited_to_iraven_ranges():
    assert all(map(supports_ring_codebook, CONSTELLATIONS.values()))
    assert not supports_ring_codebook(make_iraven_x_layout(3, 10))


def test_wide_codes_do_not_alias():
    """No two values that a formula of 22 terms can reach at range 1,000 have similar codes."""
    spectra = make_wide_codebook(1000).codes[1].astype(float)
    angles = np.arctan2(spectra[:, LANES:], spectra[:, :LANES]).ravel()
    cosines = np.cos(np.arange(1, 12_001)[:, None] * angles).mean(axis=1)
    assert np.abs(cosines).max() < 0.2
