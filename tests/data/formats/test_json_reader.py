"""IBM's and I-RAVEN-X's JSON files read as the puzzles that were written, or are rejected."""

import json
import re

import numpy as np
import pytest

from harness import convert_data, generate_data, open_data
from harness.core.layout import make_iraven_x_layout
from harness.data.generator import generate
from tests.helpers.official_data import extract_official_sample, requires_official_data
from tests.helpers.raven_files import (
    CENTER,
    GRID,
    SETS,
    assert_reads_as,
    get_read_error,
    get_read_warnings,
    to_json,
    write_json,
    write_records,
)

JSON_VARIANTS = {
    "crlf and bom": lambda d: json.dumps(d, indent=4).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda d: json.dumps(d).encode("utf-16"),
    "key order": lambda d: json.dumps(dict(reversed(d.items())), sort_keys=False).encode(),
    "sorted keys": lambda d: json.dumps(d, sort_keys=True).encode(),
    "numbers": lambda d: re.sub(r': "(\d+)"', r": \1", json.dumps(d)).encode(),
    "strings": lambda d: re.sub(r'("target": )(\d)', r'\1"\2"', json.dumps(d)).encode(),
}


@pytest.mark.parametrize("variant", JSON_VARIANTS)
def test_json_formatting_does_not_change_the_puzzles(tmp_path, variant):
    (path := tmp_path / "my puzzles.JSON").write_bytes(JSON_VARIANTS[variant](to_json(GRID)))
    assert_reads_as(path, GRID)


def test_ibm_json_is_read_for_every_constellation(tmp_path):
    for puzzles in SETS.values():
        write_json(tmp_path, puzzles)
    assert_reads_as(tmp_path, *SETS.values())


def test_file_name_may_list_components_in_any_order(tmp_path):
    puzzles, name = SETS["out-in-grid"], "out_center_single_in_distribute_four.json"
    assert_reads_as(write_records(tmp_path / name, to_json(puzzles)), puzzles)


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda puzzle: puzzle.pop("target"), "the answer is missing"),
        (lambda puzzle: puzzle.update(target=8), "target is 8, out of range"),
        (lambda puzzle: puzzle.update(target=True), "target is True, not an integer"),
        (lambda puzzle: puzzle.update(split="holdout"), "split is 'holdout', not one of"),
        (lambda puzzle: puzzle.pop("rpm"), "'rpm' is missing"),
        (lambda puzzle: puzzle["rpm"].pop(), "15 panels, not 16"),
        (lambda puzzle: puzzle["rpm"][2][0]["entities"][0].update(Size=6), "panel 2 has size 6"),
        (lambda puzzle: puzzle["rpm"][2][0]["positions"].pop(), "positions for"),
        (lambda puzzle: puzzle["rules"][0].update(Size=None), "the rule on Size has no name"),
    ],
)
def test_invalid_json_is_rejected_with_its_cause(tmp_path, corrupt, cause):
    records = to_json(GRID)
    corrupt(records["3"])
    corrupt(records["7"])
    (path := tmp_path / "distribute_four.json").write_text(json.dumps(records))
    message = get_read_error(path)
    assert "distribute_four.json: puzzle 3: " in message and cause in message
    assert "2 invalid puzzles in total" in message


def test_repeated_key_is_rejected(tmp_path):
    path = write_json(tmp_path, GRID)
    path.write_text(path.read_text().replace('"4": {', '"3": {'))
    assert "the key '3' occurs twice" in get_read_error(path)


@pytest.mark.parametrize("key", ["answer", "label", "Target"])
def test_answer_under_another_key_is_rejected(tmp_path, key):
    records = {index: {**record, key: 3} for index, record in to_json(CENTER, True).items()}
    assert f"not under '{key}'" in get_read_error(write_records(tmp_path / "a.json", records))


@pytest.mark.parametrize(
    ("field", "factor", "shift"), [("Angle", 45, 0), ("Type", 1, -1), ("Size", 1, 1)]
)
def test_incorrectly_encoded_iraven_is_not_read_as_iraven_x(tmp_path, field, factor, shift):
    records = to_json(generate("center", 50))
    for record in records.values():
        for (entity,) in record["rpm"]:
            entity[field] = int(entity[field]) * factor + shift
    message = get_read_error(write_records(tmp_path / "mine.json", records))
    assert f"has {field.lower()} " in message and "out of the range" in message


@pytest.mark.parametrize("columns", [3, 5])
@pytest.mark.parametrize("field", ["Color", "Angle"])
def test_one_corrupt_level_does_not_set_the_range(tmp_path, caplog, columns, field):
    data = generate_data(count=40, columns=columns, value_range=50)
    (path,) = convert_data(data, tmp_path / "x")
    path = path.rename(tmp_path / "mine.json")
    assert "read as I-RAVEN-X with range 50" in get_read_warnings(path, caplog)
    records = json.loads(path.read_text())
    records["3"]["rpm"][5][0][field] = "5000"
    assert "5000, out of the range 0 to 50" in get_read_error(write_records(path, records))


@requires_official_data
@pytest.mark.slow
def test_official_iraven_x_is_read_under_any_file_name(tmp_path):
    root = extract_official_sample("I-RAVEN-X", tmp_path)
    for name, columns, value_range, confounders in (
        ("n_3_maxval_10", 3, 10, 0),
        ("n_10_maxval_50", 10, 50, 0),
        ("n_10_maxval_1000_nconf_10", 10, 1000, 10),
    ):
        path = root / f"center_single_shuffle_{name}.json"
        dataset, records = open_data(path), list(json.loads(path.read_text()).values())
        puzzles = dataset.load("center")
        assert dataset.benchmark == "I-RAVEN-X"
        assert puzzles.layout == make_iraven_x_layout(columns, value_range, confounders)
        assert puzzles.answers.tolist() == [int(item["target"]) for item in records]
        last_rows = records[-1]["rpm"][-(3 * columns + 7) :]
        levels = [list(map(int, entity.values())) for (entity,) in last_rows]
        assert puzzles.panels[-1, :, 0, 0].tolist() == levels
        assert puzzles.splits.tolist() == np.repeat([0, 0, 0, 1, 2], len(records) // 5).tolist()
        assert_reads_as(path.rename(tmp_path / "renamed.json"), puzzles)
