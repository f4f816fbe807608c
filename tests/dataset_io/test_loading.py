"""Opened data gives the same results in every format, and reports missing labels and splits."""

import json
import re
from dataclasses import dataclass, replace

import numpy as np
import pytest

import harness
from harness import convert_data, open_data
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate
from tests.helpers.raven_files import (
    CENTER,
    GRID,
    assert_reads_as,
    get_read_error,
    to_json,
    write_directory,
    write_json,
    write_records,
)


@dataclass
class EqualScores(harness.Solver):
    def score(self, problems, runtime):
        return np.zeros((len(problems), 8))


@dataclass
class FirstCandidate(harness.Solver):
    def score(self, problems, runtime):
        return np.tile(-np.arange(8), (len(problems), 1))


@dataclass
class NearestPanel(harness.Solver):
    def score(self, problems, runtime):
        is_equal = problems.candidates == problems.context[:, [7]]
        return is_equal.reshape(len(problems), 8, -1).mean(axis=-1)


@dataclass
class Learner(EqualScores):
    def fit(self, train, val, runtime):
        self.train_count = len(train)


def get_correct_mask(solver, data, task="id/center"):
    records = harness.evaluate(solver, task, data=data)
    return (records.pick == records.answer).to_numpy()


def test_path_without_puzzles_is_rejected(tmp_path):
    assert "no puzzles found" in get_read_error(tmp_path)
    assert "no such file or directory" in get_read_error(tmp_path / "absent")
    (tmp_path / "all.tar").touch()
    assert "unknown file type" in get_read_error(tmp_path / "all.tar")


@pytest.mark.parametrize("name", CONSTELLATIONS)
def test_equal_puzzles_give_equal_scores_in_every_format(tmp_path, name):
    puzzles = generate(name, 200, seed=1).get_split("test")
    directory = write_directory(tmp_path, puzzles)
    paths = [write_json(tmp_path / "ibm", puzzles), write_json(tmp_path / "lm", puzzles, True)]
    paths += harness.convert_data(directory, tmp_path / "compact.npz")
    for solver in (NearestPanel(), EqualScores()):
        expected = get_correct_mask(solver, directory, f"id/{name}")
        assert 0 < expected.sum() < len(puzzles)
        for path in paths:
            np.testing.assert_array_equal(get_correct_mask(solver, path, f"id/{name}"), expected)


def test_lm_raven_gives_chance_to_equal_scores_and_to_the_first_candidate(tmp_path):
    puzzles = generate("center", 10_000).get_split("test")
    dataset = open_data(write_json(tmp_path, puzzles, answer_first=True))
    actual, indices = dataset.load("center"), np.arange(len(puzzles))
    answers = [item.panels[indices, 8 + item.answers] for item in (actual, puzzles)]
    np.testing.assert_array_equal(*answers)
    three_sigma = 3 * np.sqrt(1 / 8 * 7 / 8 / len(puzzles))
    assert np.bincount(actual.answers) / len(actual) == pytest.approx(1 / 8, abs=three_sigma)
    for solver in (EqualScores(), FirstCandidate()):
        assert get_correct_mask(solver, dataset).mean() == pytest.approx(1 / 8, abs=three_sigma)


def test_unlabeled_data_reports_the_unavailable_tasks(tmp_path, caplog):
    directory = write_directory(tmp_path, replace(CENTER, rules=None))
    jobs = harness.dry_run(NearestPanel(), data=directory, out=tmp_path / "out")
    assert list(jobs.task) == ["id/center"]
    assert "the data has no rule labels: ood/type-constant" in caplog.text


def test_one_missing_label_is_reported_and_no_label_is_used(tmp_path, caplog):
    rules = CENTER.rules.copy()
    rules[3, 0, 4] = -1
    assert_reads_as(
        write_directory(tmp_path, replace(CENTER, rules=rules)), replace(CENTER, rules=None)
    )
    assert "1 of 10 puzzles lack a rule label (the first is 3)" in caplog.text


def test_unknown_rule_names_are_preserved(tmp_path, caplog):
    records = to_json(CENTER)
    records["2"]["rules"][0]["Size"] = "Arithmetic_Modulo é"
    (path := tmp_path / "center_single.json").write_text(json.dumps(records))
    labels = open_data(path).load("center").get_rule_labels()
    assert [item[2] for key, item in labels.items() if key.attribute == "size"] == [
        "Arithmetic_Modulo é"
    ]
    assert "Arithmetic_Modulo é" in caplog.text


def test_data_with_only_a_test_split_skips_solvers_that_learn(tmp_path):
    directory = write_directory(tmp_path, CENTER.get_split("test"))
    assert len(get_correct_mask(NearestPanel(), directory)) == 2
    with pytest.raises(harness.Skip, match="no training puzzles"):
        harness.fit(Learner(), data=directory)


def test_every_logged_warning_is_in_the_dataset_and_its_compact_copy(tmp_path, caplog):
    records = to_json(CENTER)
    records["2"]["rules"][0]["Size"] = "Modulo"
    (root := tmp_path / "data").mkdir()
    write_records(root / "center_single.json", records)
    records = to_json(GRID, answer_first=True)
    del records["3"]["rules"]
    write_records(root / "distribute_four.json", records)
    (root / "extra.tar").touch()

    warnings = open_data(root).warnings
    assert [f"In {root}: {warning}" for warning in warnings] == caplog.messages[-4:]
    assert len(warnings) == 4 and str(tmp_path) not in "".join(warnings)
    (copy,) = convert_data(root, tmp_path / "copy.npz")
    for data in (root, open_data(root), copy):
        assert open_data(data).warnings == warnings


def test_copy_of_the_training_file_as_test_file_is_warned_about(tmp_path):
    data = harness.generate_data(count=10, constellations=["center"])
    (path,) = harness.convert_data(data, tmp_path / "json")
    (tmp_path / "copies").mkdir()
    text = re.sub(r'"split": ?"\w+", ?|_(train|val|test)', "", path.read_text())
    for split in "train", "test":
        (tmp_path / "copies" / f"center_single_{split}.json").write_text(text)
    warnings = harness.open_data(tmp_path / "copies").warnings
    assert "center: 10 of 10 test puzzles are also in training." in warnings
