"""Generated and converted data reads back unchanged, from Python and from the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest

from harness import InputError, convert_data, describe_data, generate_data, open_data
from harness.data.generator import UNFAMILIAR, generate
from harness.data.puzzles import Dataset
from tests.helpers.cli import run_harness
from tests.helpers.raven_files import to_json, write_directory

CENTER = generate("center", 20)


def make_dataset(puzzles):
    return Dataset.from_puzzles("mine", "unknown", {puzzles.layout.name: puzzles})


@pytest.mark.parametrize("out", ["a.npz", "json"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rules": UNFAMILIAR, "constellations": ["3x3", "center"]},
        {"columns": 3, "value_range": 5},
        {"value_range": 50, "confounders": 11},
    ],
)
def test_generated_data_reads_back_unchanged(tmp_path, out, options):
    generated = generate_data(tmp_path / out, count=23, seed=4, **options)
    actual = open_data(tmp_path / out)
    assert (actual.fingerprint, actual.benchmark) == (generated.fingerprint, generated.benchmark)
    assert generate_data(count=23, seed=4, **options).fingerprint == generated.fingerprint
    assert generate_data(count=23, seed=5, **options).fingerprint != generated.fingerprint


@pytest.mark.parametrize("name", ["center", "left-right", "out-in-grid"])
def test_directory_export_equals_ibm_json(tmp_path, name):
    puzzles = generate(name, 10)
    (path,) = convert_data(make_dataset(puzzles), tmp_path)
    assert json.loads(path.read_text()) == to_json(puzzles)


def test_exported_iraven_x_has_as_many_rows_as_columns_and_all_obey_the_rules(tmp_path):
    generate_data(tmp_path, count=40, columns=6, value_range=100)
    records = json.loads((tmp_path / "center_single_shuffle_n_6_maxval_100.json").read_text())
    for record in records.values():
        panels = [*record["rpm"][:35], record["rpm"][35 + int(record["target"])]]
        assert len(record["rpm"]) == 35 + 8 and "split" not in record
        for attribute in ("Type", "Size", "Color"):
            rows = np.reshape([int(entity[attribute]) for (entity,) in panels], (6, 6))
            rule_masks = {
                "Constant": [np.diff(rows) == 0],
                "Progression": [np.diff(rows) == step for step in (-2, -1, 1, 2)],
                "Arithmetic": [rows.sum(axis=1) == 2 * rows[:, end] for end in (0, -1)],
                "Distribute_Three": [np.roll(rows[:-1], k, axis=1) == rows[1:] for k in (-1, 1)],
            }
            assert any(mask.all() for mask in rule_masks[record["rules"][0][attribute]])


def test_json_preserves_custom_splits_and_the_absence_of_labels(tmp_path, caplog):
    custom = make_dataset(replace(CENTER, splits=np.full(20, 2, np.int8), rules=None))
    convert_data(custom, tmp_path)
    assert open_data(tmp_path).fingerprint == custom.fingerprint
    assert "other tools ignore" in caplog.text


def test_nothing_is_overwritten_without_force(tmp_path):
    for existing, out in (("a.npz", "a.npz"), ("json/center_single.json", "json")):
        (tmp_path / existing).parent.mkdir(exist_ok=True)
        (tmp_path / existing).write_text("mine")
        with pytest.raises(InputError, match="--force"):
            generate_data(tmp_path / out, count=1)
        with pytest.raises(InputError, match="--force"):
            convert_data(make_dataset(CENTER), tmp_path / out)
        assert (tmp_path / existing).read_text() == "mine"
        convert_data(make_dataset(CENTER), tmp_path / out, force=True)
        assert len(open_data(tmp_path / out).load("center")) == 20


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("a.json", {}, "or a directory for JSON files"),
        ("file", {"force": True}, "is not a directory"),
        ("file/a.npz", {"count": 1}, "cannot write"),
        ("a.npz", {"count": 0}, "at least 1"),
        ("a.npz", {"count": 10**9}, "count must be at most"),
        ("a.npz", {"seed": -1}, "at least 0"),
        ("a.npz", {"constellations": "center,4x4"}, "unknown constellation '4x4'; choose from"),
        ("a.npz", {"columns": 2}, "columns must be at least 3"),
        ("a.npz", {"columns": 5, "constellations": "2x2"}, "exclude constellations"),
    ],
)
def test_invalid_requests_write_nothing(tmp_path, out, options, cause):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        generate_data(tmp_path / out, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_data_commands_generate_convert_and_describe(tmp_path):
    def run_data(words, status=0):
        return run_harness("data", *words.split(), cwd=tmp_path, status=status)

    run_data("generate x --count 10 --seed 3 --columns 4 --range 20 --confounders 1")
    generated = generate_data(count=10, seed=3, columns=4, value_range=20, confounders=1)
    assert open_data(tmp_path / "x").fingerprint == generated.fingerprint
    write_directory(tmp_path, CENTER)
    run_data("convert center_single a.npz")
    assert "a.npz exists" in run_data("convert x a.npz", status=2).stderr
    assert CENTER.fingerprint in run_data("describe a.npz").stdout
    assert "benchmark: I-RAVEN\n" in describe_data(tmp_path / "a.npz").text()
