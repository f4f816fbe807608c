"""What `describe_data` counts and detects."""

from dataclasses import replace

import numpy as np
import pytest

from harness import describe_data
from harness.data.generator import generate
from harness.data.puzzles import Dataset

CENTER = generate("center", 20)


def make_dataset(puzzles):
    return Dataset.from_puzzles("mine", "unknown", {puzzles.layout.name: puzzles})


def test_summary_counts_rules_and_finds_repeats_ignoring_candidates_and_angles():
    assert "ignoring angles): none." in describe_data(make_dataset(CENTER)).text()
    panels = CENTER.panels.copy()
    panels[[1, 9, 18], :8] = panels[0, :8]
    panels[18, ..., 3] = 7 - panels[18, ..., 3]
    panels[19, :8] = panels[6, :8]
    summary = describe_data(make_dataset(replace(CENTER, panels=panels)))
    assert summary.repeats.to_numpy().tolist() == [
        ["center", "test", 9, "train", 0],
        ["center", "test", 18, "train", 0],
        ["center", "test", 19, "val", 6],
    ]
    assert "center: 2 of test also in train, the first being 9 = 0" in summary.text()
    assert summary.counts.loc[0, ["puzzles", "train", "val", "test"]].tolist() == [20, 12, 4, 4]
    sizes = summary.rules.query("channel == 'size'").set_index("rule").puzzles
    assert sizes["arithmetic"] == (CENTER.rules[:, 0, 3] == 2).sum() and sizes.sum() == 20
    assert "no rule labels" in describe_data(make_dataset(replace(CENTER, rules=None))).text()


def test_summary_shows_candidates_that_leak_the_answer():
    panels, answers = CENTER.panels.copy(), np.zeros(20, np.int64)
    panels[:, 8:] = 1
    for k in range(1, 8):
        panels[:, 8 + k, 0, 0, k % 3] = 2 + k // 3
    biased = replace(CENTER, panels=panels, answers=answers)
    assert describe_data(make_dataset(biased)).counts.typical[0] == 100
    assert describe_data(make_dataset(CENTER)).counts.typical[0] == pytest.approx(12.5, abs=5)
