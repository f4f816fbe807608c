"""The name of a JSON file, or of its directory, sets the split unless a `split` key does."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from harness import convert_data, generate_data, open_data
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import Dataset
from tests.helpers.raven_files import (
    CENTER,
    SPLITS,
    assert_reads_as,
    get_read_error,
    to_json,
    write_records,
)


def write_file(path, puzzles=CENTER):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_records(path, to_json(puzzles))


def set_split(puzzles, split):
    return replace(puzzles, splits=np.full_like(puzzles.splits, SPLITS.index(split)))


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("center_single_test.json", "test"),
        ("TEST.JSON", "test"),
        ("center_singleTestSet.json", "test"),
        ("center_single.testing200.json", "test"),
        ("Training-center_single.json", "train"),
        ("center_single_valset.json", "val"),
        ("dev.json", "val"),
        ("Validation/center_single.json", "val"),
        ("I-RAVEN_test_set/center_single.json", "test"),
        ("train/center_single_test.json", "test"),
        ("latest.json", None),
        ("contest_interval_constraint.json", None),
        ("center_single_maxVal_50.json", None),
        ("test_run/center_single.json", None),
        ("tests/center_single.json", None),
        ("center_single_train_val_test.json", None),
    ],
)
def test_name_sets_the_split_of_every_puzzle(tmp_path, name, split):
    path = write_file(tmp_path / name)
    for source in (path, path.parent, tmp_path):
        assert_reads_as(source, set_split(CENTER, split) if split else CENTER)
    assert not open_data(tmp_path).warnings


def test_split_from_the_name_of_the_root_gives_a_warning(tmp_path):
    path = write_file(tmp_path / "test" / "center_single.json")
    assert "all read as test puzzles: the directory" in open_data(path).warnings[0]
    (tmp_path / "dev").symlink_to(path.parent)
    assert_reads_as(path.parent, set_split(CENTER, "test"))
    assert_reads_as(tmp_path / "dev", CENTER)


@pytest.mark.parametrize("spelling", ["val", "validation", "Valid", " VALIDATION ", "dev"])
def test_split_key_in_any_usual_spelling_overrides_the_name(tmp_path, spelling):
    records = to_json(CENTER)
    records["3"]["split"] = spelling
    dataset = open_data(write_records(tmp_path / "center_single_test.json", records))
    assert dataset.load("center").splits.tolist() == [2, 2, 2, 1, 2, 2, 2, 2, 2, 2]
    assert "named as test data, but read as val, test" in dataset.warnings[0]


@pytest.mark.parametrize("template", ["center_single_{}.json", "{}/center_single.json"])
def test_files_of_distinct_splits_form_one_copy(tmp_path, template):
    root = tmp_path / "data"
    for split in SPLITS:
        write_file(root / template.format(split), CENTER.get_split(split))
    assert_reads_as(root, CENTER)
    assert_reads_as(shutil.make_archive(root, "zip", root), CENTER)

    for split in SPLITS:
        part = CENTER.get_split(split)
        write_file(root / template.format(split), replace(part, ids=np.arange(len(part))))
    puzzles = open_data(root).load("center")
    assert puzzles.get_split("test").ids.tolist() == [0, 1]
    for split in SPLITS:
        for name in ("panels", "answers", "rules"):
            actual, expected = (part.get_split(split).arrays[name] for part in (puzzles, CENTER))
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("name", ["center_single.json", "test_2.json", "other/train.json"])
def test_files_that_are_not_distinct_splits_of_one_copy_are_rejected(tmp_path, name):
    write_file(tmp_path / "center_single_test.json")
    write_file(tmp_path / name)
    assert "contains 2 copies of center" in get_read_error(tmp_path)


def test_merged_files_keep_their_own_rule_names(tmp_path):
    for split, rule in (("train", "b"), ("test", "a")):
        records = to_json(CENTER[:1])
        records["0"]["rules"][0]["Color"] = rule
        write_records(tmp_path / f"{split}.json", records)
    puzzles = open_data(tmp_path).load("center")
    assert [*puzzles.get_rule_labels().values()][-1].tolist() == ["a", "b"]


def test_merged_files_may_differ_only_in_their_range(tmp_path):
    for split, value_range in (("train", 50), ("test", 100)):
        puzzles = set_split(generate_iraven_x(4, value_range, count=5), split)
        convert_data(Dataset.from_puzzles("", "I-RAVEN-X", {"center": puzzles}), tmp_path / split)
    assert open_data(tmp_path).load("center").layout.attributes[0].high == 100
    write_file(tmp_path / "center_single_val.json")
    assert "differ in their benchmark, columns or confounders" in get_read_error(tmp_path)


def test_export_to_a_directory_named_after_a_split_reads_back(tmp_path):
    dataset = generate_data(tmp_path / "test", count=10, constellations="center")
    assert open_data(tmp_path / "test").fingerprint == dataset.fingerprint
