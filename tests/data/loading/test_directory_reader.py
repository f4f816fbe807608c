"""Every file of a directory or a zip archive is read, reported or deliberately ignored."""

import os
import shutil
import tarfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import open_data
from harness.data.formats.npz import write_compact
from harness.data.generator import generate
from harness.data.loading import file_parsing
from harness.data.loading.file_listing import SIZE_LIMITS
from tests.helpers.cli import run_harness
from tests.helpers.official_data import get_official_path, requires_official_data
from tests.helpers.raven_files import (
    CENTER,
    GRID,
    SETS,
    assert_reads_as,
    get_read_error,
    get_read_warnings,
    to_json,
    write_directory,
    write_json,
    write_records,
)

XML, NPZ = "RAVEN_3_train.xml", "RAVEN_3_train.npz"


def truncate_file(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.fixture
def directory(tmp_path):
    return write_directory(tmp_path / "data", GRID)


@pytest.fixture
def full_directory(tmp_path):
    root = tmp_path / "Données de l'été" / "I-RAVEN"
    for puzzles in SETS.values():
        write_directory(root, puzzles)
    return root


def test_path_may_be_a_parent_a_dataset_a_constellation_or_a_file(full_directory):
    assert_reads_as(full_directory, *SETS.values())
    assert_reads_as(full_directory.parent, *SETS.values())
    assert_reads_as(full_directory / "distribute_four", GRID)
    assert_reads_as(full_directory / "distribute_four" / "RAVEN_8_test.xml", GRID[[8]])
    assert open_data(full_directory).benchmark == "I-RAVEN"


def test_flat_directory_is_read(full_directory, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for file in list(full_directory.glob("*/*")):
        file.rename(flat / f"{file.parent.name}_{file.name}")
    assert_reads_as(flat, *SETS.values())


def test_files_of_other_tools_are_ignored_in_a_directory_and_in_a_zip(full_directory, tmp_path):
    for name in (
        ".DS_Store",
        "center_single/._RAVEN_0_train.xml",
        "center_single/RAVEN_0_train_rule_comp0.npz",
        "center_single_extracted_with_rules/RAVEN_0_train.npz",
        "__MACOSX/center_single/RAVEN_0_train.xml",
        "config.json",
        "README.md",
    ):
        (full_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (full_directory / name).write_bytes(b"\0\5\26\7")
    assert_reads_as(full_directory, *SETS.values())
    assert_reads_as(
        shutil.make_archive(tmp_path / "all", "zip", full_directory.parent), *SETS.values()
    )


def test_several_workers_read_the_same_puzzles(full_directory, monkeypatch):
    monkeypatch.setattr(file_parsing, "PUZZLES_PER_WORKER", 10)
    monkeypatch.setattr(file_parsing, "cpu_count", lambda: 2)
    assert_reads_as(full_directory, *SETS.values())


def test_ids_and_splits_come_from_the_file_names(tmp_path):
    custom = replace(CENTER, ids=CENTER.ids * 7 + 95, splits=CENTER.splits[::-1])
    assert_reads_as(write_directory(tmp_path, custom), custom)


def test_subdirectories_named_after_splits_form_one_copy(tmp_path, caplog):
    directory = write_directory(tmp_path, CENTER)
    for split, name in (("train", "Train"), ("val", "validation"), ("test", "test")):
        (directory / name).mkdir()
        for file in list(directory.glob(f"*_{split}.*")):
            shutil.move(file, directory / name)
    assert_reads_as(tmp_path, CENTER)
    assert not get_read_warnings(tmp_path, caplog)
    for file in list(directory.glob("Train/RAVEN_0_*")):
        shutil.move(file, directory / "test")
    assert "test/: named as test data, but read as train, test" in get_read_warnings(
        tmp_path, caplog
    )


@pytest.mark.parametrize(
    "template",
    ["{name}/{stem}.small.npz", "{name}/{stem}_80.npz", "cache/{split}_80/{name}/{stem}.npz"],
)
def test_resized_copies_are_named_and_a_lone_npz_is_rejected(tmp_path, caplog, template):
    for puzzles in (CENTER, GRID):
        for file in list(write_directory(tmp_path, puzzles).glob("*.npz")):
            fields = {"name": file.parent.name, "split": file.stem.split("_")[-1]}
            (copy := tmp_path / template.format(stem=file.stem, **fields)).parent.mkdir(
                parents=True, exist_ok=True
            )
            copy.write_bytes(b"resized")
    assert_reads_as(tmp_path, CENTER, GRID)
    (warning,) = open_data(tmp_path).warnings
    assert "and 13 more: not read: copies of puzzles" in warning

    # The other constellation still has a puzzle of this index and split.
    for suffix in ("xml", "npz"):
        (tmp_path / f"center_single/RAVEN_8_test.{suffix}").unlink()
    message = get_read_error(tmp_path)
    assert "1 invalid file" in message and "RAVEN_8_test" in message and "XML is missing" in message


def test_npz_beside_other_puzzles_xml_files_is_never_a_copy(tmp_path):
    for puzzles, name in ((CENTER, "a"), (GRID, "b")):
        write_directory(tmp_path, puzzles).rename(tmp_path / name)
    (tmp_path / "b/RAVEN_8_test.xml").unlink()
    assert "b/RAVEN_8_test.npz: its XML is missing" in get_read_error(tmp_path)


@requires_official_data
@pytest.mark.parametrize("name", ["beside", "cache-directory"])
def test_copies_left_by_official_training_code_are_named(tmp_path, name):
    with tarfile.open(get_official_path("cases/resized-npz.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    dataset = open_data(tmp_path / "resized-npz" / name)
    assert len(dataset.load("center")) == 10
    assert "and 3 more: not read: copies of puzzles" in dataset.warnings[0]


def test_renamed_json_is_read_in_utf_16_and_rejected_if_empty(tmp_path):
    write_json(tmp_path, CENTER)
    write_records(tmp_path / "2x2.json", to_json(GRID), "utf-16")
    assert_reads_as(tmp_path, CENTER, GRID)
    (tmp_path / "distribute_nine_v2.json").touch()
    assert "distribute_nine_v2.json: truncated or malformed" in get_read_error(tmp_path)


@pytest.mark.parametrize("name", ["distribute_nine.json.gz", "3x3.json", "3x3.npz", "more.zip"])
def test_unread_files_are_named_in_a_warning(tmp_path, caplog, name):
    write_json(tmp_path, CENTER)
    assert not get_read_warnings(tmp_path, caplog)
    (tmp_path / name).touch()
    assert f"{name}: not read" in get_read_warnings(tmp_path, caplog)


def test_dangling_link_is_rejected_only_if_named_like_data(tmp_path, caplog):
    write_directory(tmp_path, CENTER)
    (tmp_path / "latest-run").symlink_to(tmp_path / "absent")
    assert "latest-run (a dangling link): not read" in get_read_warnings(tmp_path, caplog)
    (tmp_path / "distribute_four").symlink_to(tmp_path / "absent")
    assert "distribute_four is a dangling link" in get_read_error(tmp_path)


def test_missing_file_of_a_pair_is_reported(tmp_path):
    directory = write_directory(tmp_path, GRID, with_answer=False)
    (directory / NPZ).unlink()
    (directory / "RAVEN_8_test.xml").unlink()
    message = get_read_error(directory)
    assert f"{XML}: the answer is missing" in message
    assert "RAVEN_8_test.npz: its XML is missing" in message


def test_npz_with_a_name_suffix_needs_its_xml(tmp_path):
    for file in list(write_directory(tmp_path, GRID).iterdir()):
        file.rename(file.with_stem(f"{file.stem}_grid"))
    next(tmp_path.rglob("RAVEN_8_test_grid.xml")).unlink()
    assert "RAVEN_8_test_grid.npz: its XML is missing" in get_read_error(tmp_path)


def test_every_invalid_file_is_counted_and_the_run_exits_with_status_2(directory, tmp_path):
    write_directory(directory.parent, generate("center", 10))
    for file in list(directory.parent.glob("*/RAVEN_[0-7]_*")):
        truncate_file(file)
    truncate_file(write_json(directory.parent, generate("3x3", 2)))
    arguments = "run", "--solvers", "chance", "--data", "data", "--out", "out"
    process = run_harness(*arguments, cwd=tmp_path, status=2)
    assert "33 invalid files in data:" in process.stderr and "and 13 more" in process.stderr
    assert "center_single/RAVEN_0_train.npz: truncated or corrupt archive" in process.stderr
    assert (
        not process.stdout and "Traceback" not in process.stderr and not (tmp_path / "out").exists()
    )


@pytest.mark.parametrize("names", [[], ["notes.txt"]])
def test_empty_constellation_directory_is_rejected(directory, tmp_path, names):
    (directory.parent / "center_single").mkdir()
    for name in names:
        (directory.parent / "center_single" / name).touch()
    for path in (directory.parent, shutil.make_archive(tmp_path / "all", "zip", directory.parent)):
        assert "center_single/: the directory has no puzzles" in get_read_error(path)


def test_truncated_zip_is_rejected(directory, tmp_path):
    shutil.make_archive(tmp_path / "all", "zip", directory)
    truncate_file(tmp_path / "all.zip")
    assert "all.zip: truncated or corrupt archive" in get_read_error(tmp_path / "all.zip")


def test_two_datasets_are_never_merged(directory, tmp_path):
    write_directory(tmp_path / "other", generate("2x2", 2))
    assert "contains 2 copies of 2x2" in get_read_error(tmp_path)
    shutil.copy(directory / XML, directory / "RAVEN_3_train (1).xml")
    assert "has the same index as" in get_read_error(directory)


def test_puzzle_with_another_name_or_directory_is_rejected(directory):
    shutil.copy(directory / XML, directory / "mine.xml")
    assert "mine.xml: the name must give index and split" in get_read_error(directory)
    assert "is 2x2, not center_single" in get_read_error(
        directory.rename(directory.with_name("center_single"))
    )


@pytest.mark.parametrize("name", [XML, NPZ, "center_single.json"])
def test_file_above_its_size_limit_is_rejected(directory, name):
    (path := directory / name).touch()
    os.truncate(path, SIZE_LIMITS[path.suffix] + 1)
    assert f"{name}: too large" in get_read_error(directory)


@given(st.sampled_from([XML, NPZ, "distribute_four.json", "a.npz"]), st.floats(0, 0.999))
def test_file_truncated_anywhere_is_rejected(tmp_path_factory, name, share):
    root = tmp_path_factory.mktemp("cut")
    directory = write_directory(root, GRID[[3]])
    write_json(root, GRID[[3]])
    write_compact(root / "a.npz", {"2x2": GRID}, "I-RAVEN")
    path = next(root.rglob(name))
    os.truncate(path, int(path.stat().st_size * share))
    assert name in get_read_error(directory if path.parent == directory else path)
