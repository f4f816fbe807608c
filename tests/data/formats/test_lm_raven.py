"""lm-raven's files, whose answer is the first candidate, are detected and shuffled."""

import json
from dataclasses import replace

import numpy as np
import pytest

from harness import open_data
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate
from tests.helpers.official_data import load_official_puzzles, requires_official_data
from tests.helpers.raven_files import (
    CENTER,
    SETS,
    get_read_error,
    get_read_warnings,
    to_json,
    write_json,
    write_records,
)


def test_missing_targets_are_detected_without_constant_rules(tmp_path):
    puzzles = generate("center", 100)
    records = to_json(puzzles[(puzzles.rules[:, 0, 2:] != 0).all(axis=1)])
    untargeted = {key: {"rpm": record["rpm"]} for key, record in records.items()}
    assert "puzzles have a better candidate" in get_read_error(
        write_records(tmp_path / "a.json", untargeted)
    )


@pytest.mark.parametrize("keys", [["rpm", "rules"], ["rpm"]])
def test_ibm_json_without_targets_is_not_read_as_lm_raven(tmp_path, keys):
    records = to_json(generate("center", 30))
    subset = {index: {key: record[key] for key in keys} for index, record in records.items()}
    (tmp_path / "center_single.json").write_text(json.dumps(subset))
    assert "not in lm-raven format" in get_read_error(tmp_path)


def test_file_is_rejected_if_no_known_rule_identifies_the_answers(tmp_path):
    panels = CENTER.panels.copy()
    panels[:, :8, 0, 0, :3] = np.array([1, 1, 5, 2, 4, 3, 1, 2])[:, None]
    assert "candidates tie" in get_read_error(
        write_json(tmp_path, replace(CENTER, panels=panels), True)
    )


@pytest.mark.parametrize("name", CONSTELLATIONS)
def test_small_unlabeled_lm_raven_files_read_with_a_warning(tmp_path, caplog, name):
    records = to_json(SETS[name][:3], True)
    path = write_json(tmp_path, SETS[name])
    write_records(path, {key: {"rpm": record["rpm"]} for key, record in records.items()})
    assert "the first candidate is taken as the answer" in get_read_warnings(path, caplog)


@requires_official_data
def test_official_puzzles_as_lm_raven_json_keep_their_answers(tmp_path):
    sets = [load_official_puzzles(name)[:100] for name in CONSTELLATIONS]
    for puzzles in sets:
        actual = open_data(write_json(tmp_path, puzzles, True)).load(puzzles.layout.name)
        answers = [item.panels[np.arange(100), 8 + item.answers] for item in (actual, puzzles)]
        np.testing.assert_array_equal(*answers)
