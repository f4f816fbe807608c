"""Output of the authors' generators, for the tests that compare with it.

Those tests are skipped if $RAVEN_OFFICIAL_DATA is unset or empty. If it is set, it must name a
directory with these files, and a test whose file is missing fails:

    iraven/<name>.npz           for each <name> in FILE_NAMES: 10,000 I-RAVEN puzzles, by index
        entities                (n, 16, component, slot, 4): the 8 context panels, then the 8
                                candidates; type, size, color and angle levels; slots in row-major
                                order; -1 in an empty slot
        target                  (n,): the index of the correct candidate
        rule                    (n, component, 5): the rule on number, position, type, size and
                                color: 0 constant, 1 progression, 2 arithmetic, 3 distribute three,
                                -1 none. A constant layout is 0 on both number and position.
    samples/<benchmark>.tar.xz  for I-RAVEN, RAVEN and RAVEN-F, with the members
                                <benchmark>/<name>/RAVEN_<k>_<split>.xml and .npz for k = 0 to 9;
                                the NPZ files need `target` and `image`, (16, 160, 160)
    samples/I-RAVEN-X.tar.xz    with the members I-RAVEN-X/center_single_shuffle_<size>.json, for
                                <size> in n_3_maxval_10, n_10_maxval_50, n_10_maxval_1000 (1,000
                                puzzles each) and n_10_maxval_1000_nconf_10 (200 puzzles)
    samples/A-I-RAVEN-color.tar.xz  like I-RAVEN's sample, from A-I-RAVEN's `color` regime
    cases/resized-npz.tar.xz    resized-npz/beside and resized-npz/cache-directory: 10 center
                                puzzles each, with a resized copy of every NPZ file
    cases/center_singleArithmetic_shuffle_n_3_maxval_50.json  I-RAVEN-X with `--rule Arithmetic`

The arrays may have any integer type, and other arrays are ignored. docs/generator.md says how to
produce the files.
"""

import os
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from harness import open_data
from harness.core.layout import CONSTELLATIONS
from harness.data.puzzles import Puzzles, split_by_last_digit
from tests.helpers.raven_files import FILE_NAMES

OFFICIAL_DATA_DIRECTORY = os.environ.get("RAVEN_OFFICIAL_DATA")

requires_official_data = pytest.mark.skipif(
    not OFFICIAL_DATA_DIRECTORY, reason="RAVEN_OFFICIAL_DATA is not set"
)


def get_official_path(name):
    """Return the path of file `name` in $RAVEN_OFFICIAL_DATA, or fail the test if it is missing."""
    if not (path := Path(OFFICIAL_DATA_DIRECTORY, name)).is_file():
        pytest.fail(f"RAVEN_OFFICIAL_DATA is set, but {path} is missing; see docs/generator.md")
    return path


def load_official_puzzles(constellation):
    """Return the 10,000 official I-RAVEN puzzles of `constellation`."""
    with np.load(get_official_path(f"iraven/{FILE_NAMES[constellation]}.npz")) as file:
        panels, answers = file["entities"].astype(np.int16), file["target"].astype(np.int64)
        ids, rules = np.arange(len(answers)), file["rule"].astype(np.int16)
    layout = CONSTELLATIONS[constellation]
    return Puzzles(layout, panels, answers, ids, split_by_last_digit(ids), rules)


def extract_official_sample(benchmark, directory):
    """Extract the sample of `benchmark` into `directory`, and return the sample's root."""
    with tarfile.open(get_official_path(f"samples/{benchmark}.tar.xz")) as archive:
        archive.extractall(directory, filter="data")
    return Path(directory, benchmark)


@cache
def load_official_sample(benchmark, file=""):
    """Return the dataset in the sample of `benchmark`, or in one `file` of it."""
    with tempfile.TemporaryDirectory() as directory:
        return open_data(extract_official_sample(benchmark, directory) / file)
