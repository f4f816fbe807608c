"""The compact format: version 1 files open, and invalid files are rejected."""

from dataclasses import replace

import numpy as np
import pytest

from harness import open_data
from harness.core.layout import CONSTELLATIONS
from harness.data.formats.npz import write_compact
from tests.helpers.cli import ROOT
from tests.helpers.raven_files import GRID, get_read_error, write_directory


def test_version_1_file_opens():
    dataset = open_data(ROOT / "tests" / "fixtures" / "compact_v1.npz")
    assert (dataset.benchmark, dataset.constellations) == ("I-RAVEN", ("center", "out-in-grid"))
    center = dataset.load("center")
    assert center.layout == CONSTELLATIONS["center"]
    assert center.splits.tolist() == [0] * 6 + [1] * 2 + [2] * 2
    assert center.answers.tolist() == [3, 7, 1, 3, 0, 0, 2, 5, 1, 5]
    assert center.panels[0, :3, 0, 0].tolist() == [[1, 2, 6, 1], [3, 1, 0, 1], [4, 4, 1, 1]]
    assert [str(labels[0]) for labels in center.get_rule_labels().values()] == [
        "distribute-three",
        "arithmetic",
        "distribute-three",
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"answers": GRID.answers + 8}, "out of the range 0 to 7"),
        ({"answers": GRID.answers.astype(object)}, "allow_pickle=False"),
        ({"panels": GRID.panels[:, 1:]}, "panels is int16 (10, 15, 1, 4, 4), not"),
        ({"panels": np.where(GRID.panels == 5, 50, GRID.panels)}, "50, out of the range"),
        ({"ids": GRID.ids // 2}, "two puzzles with the index 0"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, changes, cause):
    write_compact(path := tmp_path / "bad.npz", {"2x2": replace(GRID, **changes)}, "I-RAVEN")
    assert cause in get_read_error(path)


def test_other_npz_files_later_versions_and_oversized_files_are_rejected(tmp_path, monkeypatch):
    path = write_directory(tmp_path, GRID) / "RAVEN_3_train.npz"
    assert "for RAVEN NPZ files, give the directory" in get_read_error(path)
    with monkeypatch.context() as patch:
        patch.setattr("harness.data.formats.npz.VERSION", 2)
        write_compact(path := tmp_path / "later.npz", {"2x2": GRID}, "I-RAVEN")
    assert "format version 2 needs a later release" in get_read_error(path)
    monkeypatch.setattr("harness.data.formats.npz.MAX_DATASET_SIZE", 1000)
    assert "too large" in get_read_error(path)


@pytest.mark.parametrize(
    ("sets", "name", "cause"),
    [
        ({"2x2": GRID}, "PGM", "unknown benchmark 'PGM'; choose from: I-RAVEN, I-RAVEN-X, unknown"),
        ({"3x3": GRID}, "I-RAVEN", "3x3 has the layout 2x2"),
        (
            {"a": replace(GRID, layout=replace(GRID.layout, name="a"))},
            "unknown",
            "a is not a layout",
        ),
        ({"2x2": GRID[:0]}, "I-RAVEN", "2x2 has no puzzles"),
        ({}, "I-RAVEN", "no puzzles found"),
    ],
)
def test_file_needs_puzzles_of_a_registered_benchmark(tmp_path, sets, name, cause):
    write_compact(path := tmp_path / "a.npz", sets, name)
    assert cause in get_read_error(path)
