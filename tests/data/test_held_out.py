"""Data whose test rules never occur in training is named as held-out. Other data is not."""

from dataclasses import replace

import numpy as np
import pytest

from harness import convert_data, describe_data, generate_data, open_data
from harness.data.formats.npz import write_compact
from harness.data.generator import UNFAMILIAR, generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.held_out import find_held_out_pairs
from harness.data.puzzles import Dataset
from harness.tasks.registry import load_task
from tests.helpers.official_data import extract_official_sample, requires_official_data
from tests.helpers.raven_files import write_directory

CENTER, GRID = generate("center", 100), generate("2x2", 300)
COLOR_RULES = ["color: arithmetic", "color: distribute-three", "color: progression"]


def make_dataset(*parts, benchmark="I-RAVEN"):
    return Dataset.from_puzzles("mine", benchmark, {part.layout.name: part for part in parts})


def hold_out_attribute(puzzles, attribute, rule="constant"):
    """Keep `rule` on `attribute` in train and val, and the other rules in test, like A-I-RAVEN."""
    return puzzles[puzzles.has_rule(attribute, rule)[:, -1] == (puzzles.splits < 2)]


def hold_out_pair(puzzles, attribute, rule):
    """Remove `rule` on `attribute` from the training split only."""
    return puzzles[~puzzles.has_rule(attribute, rule).any(axis=1) | (puzzles.splits > 0)]


def test_held_out_data_is_named_in_every_format(tmp_path):
    puzzles = hold_out_attribute(CENTER, "color")
    write_compact(tmp_path / "version-1.npz", {"center": puzzles}, "I-RAVEN")
    directory = write_directory(tmp_path / "xml", puzzles)
    copies = [tmp_path / "copy.npz", tmp_path / "json"]
    for path in copies:
        convert_data(directory, path)
    for data in (make_dataset(puzzles), tmp_path / "version-1.npz", directory, *copies):
        summary = describe_data(open_data(data))
        assert (summary.benchmark, summary.held_out_rules) == ("held-out I-RAVEN", COLOR_RULES)
        assert summary.name.count("held-out") == 1
        assert f"never in training: {', '.join(COLOR_RULES)}\n" in summary.text()


@pytest.mark.parametrize(
    ("puzzles", "attribute", "rule"),
    [
        (CENTER, "type", "constant"),
        (CENTER, "size", "arithmetic"),
        (GRID, "number", "progression"),
        (GRID, "position", "distribute-three"),
        (generate_iraven_x(3, 50, count=100), "color", "progression"),
        (generate("center", 300, rules=UNFAMILIAR), "color", "step 3"),
    ],
)
def test_one_held_out_pair_is_detected(puzzles, attribute, rule):
    dataset = make_dataset(generate("3x3", 100), hold_out_pair(puzzles, attribute, rule))
    task = load_task(f"id/{puzzles.layout.name}", dataset, limit=1)
    assert task.held_out_rules == [f"{attribute}: {rule}"]
    assert load_task("id/3x3", dataset).held_out_rules == []


def test_held_out_layout_is_detected_in_a_small_sample():
    puzzles = hold_out_attribute(GRID, "position")
    sample = puzzles[[*np.flatnonzero(puzzles.splits == 0)[:8], puzzles.splits.argmax()]]
    dataset = make_dataset(CENTER, sample)
    assert len(load_task("id/2x2", dataset).held_out_rules) == 1
    assert load_task("id/center", dataset).held_out_rules == []


def test_family_that_holds_rules_out_by_design_lists_none():
    dataset = make_dataset(hold_out_attribute(CENTER, "color"), GRID)
    assert load_task("smooth/0.9", dataset).held_out_rules == COLOR_RULES
    for task_id in ("ood/color-progression", "unseen/color", "transfer/2x2/center"):
        assert load_task(task_id, dataset).held_out_rules == []
    assert load_task("curve/center/1", make_dataset(CENTER)).held_out_rules == []


def test_data_without_training_puzzles_or_labels_is_not_held_out():
    assert not find_held_out_pairs(make_dataset(CENTER.get_split("test")))
    assert not find_held_out_pairs(make_dataset(replace(CENTER, rules=None)))


@pytest.mark.parametrize("rules", [None, UNFAMILIAR])
def test_small_ordinary_samples_are_not_held_out(rules):
    parts = generate_data(count=1200, rules=rules).load_all().values()
    for count in (10, 30, 60, 150):
        for start in range(0, 8 * count, count):
            assert not find_held_out_pairs(make_dataset(*(p[start : start + count] for p in parts)))


@requires_official_data
def test_official_a_i_raven_is_held_out_and_i_raven_is_not(tmp_path):
    root = extract_official_sample("A-I-RAVEN-color", tmp_path)
    summary = describe_data(root)
    assert (summary.benchmark, summary.held_out_rules) == ("held-out I-RAVEN", COLOR_RULES)
    for path in (root, root / "center_single"):
        assert load_task("id/center", open_data(path)).held_out_rules == ["color: arithmetic"]
    assert open_data(extract_official_sample("I-RAVEN", tmp_path)).benchmark == "I-RAVEN"


def test_rule_of_many_test_puzzles_is_held_out_from_few_training_puzzles():
    puzzles = hold_out_pair(CENTER, "color", "arithmetic")
    is_arithmetic = puzzles.get_rule_labels()[puzzles.layout.channels[-1]] == "arithmetic"
    training = np.flatnonzero(puzzles.splits == 0)[:20]
    test = np.flatnonzero((puzzles.splits == 2) & is_arithmetic)
    assert find_held_out_pairs(make_dataset(puzzles[[*training, *test]])) == {
        ("color", "arithmetic")
    }
    assert not find_held_out_pairs(make_dataset(puzzles[[*training, test[0]]]))
