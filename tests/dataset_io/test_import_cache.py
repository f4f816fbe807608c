"""The import cache is reused until a file or IMPORT_VERSION changes."""

import json
import os
import re
import shutil
from dataclasses import replace

from harness import convert_data, open_data
from harness.dataset_io.import_cache import IMPORT_VERSION
from harness.utils.hashing import compute_hash
from tests.helpers.cli import ROOT
from tests.helpers.raven_files import (
    CENTER,
    assert_reads_as,
    get_read_warnings,
    to_json,
    write_directory,
    write_json,
    write_records,
)

FIXTURES = ROOT / "tests" / "fixtures"
# By IMPORT_VERSION. Never edit an entry: users' caches would keep the old output.
GOLDEN_HASHES = {1: "21fbcb672dfe353891e9", 2: "86fd2a0e25cd65f7119e", 3: "00d648337fab7a740fdb"}


def test_cache_is_reused_until_a_file_changes(tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "harness")
    monkeypatch.setenv("RAVEN_HARNESS_CACHE", str(tmp_path / "cache"))
    directory = write_directory(tmp_path / "data", CENTER)
    assert_reads_as(directory, CENTER)
    assert_reads_as(directory, CENTER)
    assert caplog.text.count("Importing") == 1

    (entry,) = (tmp_path / "cache").rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:500])
    assert_reads_as(directory, CENTER)

    # The same size and the same modification time, as after `cp -p` or `rsync -t`.
    file, panels = directory / "RAVEN_0_train.xml", CENTER.panels.copy()
    before = file.stat()
    file.write_text(re.sub(r'Angle="(\d)"', lambda m: f'Angle="{7 - int(m[1])}"', file.read_text()))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    panels[0, ..., 3] = 7 - panels[0, ..., 3]
    assert_reads_as(directory, replace(CENTER, panels=panels))

    for file in directory.glob("RAVEN_0_*"):
        file.unlink()
    assert_reads_as(directory, CENTER[1:])
    assert len(list((tmp_path / "cache").rglob("*.npz"))) == 1


def test_new_import_version_imports_again(tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "harness")
    path = write_json(tmp_path, CENTER)
    for version in (1, 1, 2):
        monkeypatch.setattr("harness.dataset_io.import_cache.IMPORT_VERSION", version)
        open_data(path)
    assert caplog.text.count("Importing") == 2


def write_every_format(root):
    """Write small inputs of each format under `root`, from stored puzzles: not the generator's."""
    center, grid = open_data(FIXTURES / "compact_v1.npz").load_all().values()
    for puzzles in (center, grid):
        write_directory(root / "iraven", puzzles)
        write_directory(root / "raven", replace(puzzles, rules=None), with_answer=False)
        write_json(root / "ibm", puzzles)
        write_json(root / "lm-raven", puzzles, answer_first=True)
    (root / "iraven" / "extra.tar").touch()
    shutil.make_archive(root / "iraven", "zip", root / "iraven")

    records = to_json(center)
    records["2"]["rules"][0] |= {"Size": "Modulo", "Type": "distribute three"}
    records["3"]["split"] = "test"
    records["4"]["split"] = "Training"
    write_records(root / "center_single_val.json", records)
    for split in ("train", "test"):
        write_json(root / "splits" / split, center)
    shutil.copy(next((root / "raven").rglob("RAVEN_0_*.npz")), root / "raven/RAVEN_0_train.80.npz")

    wide = open_data(FIXTURES / "results_v1_roles_noise/puzzles/049176029afc335fc91f.npz")
    (path,) = convert_data(wide, root / "iraven-x")
    records = json.loads(path.read_text())
    for record in records.values():
        del record["split"]
    write_records(path, records)
    write_records(root / "renamed.json", records)


def test_reader_output_is_pinned_to_the_import_version(tmp_path, caplog):
    write_every_format(tmp_path)
    outputs = {}
    for path in tmp_path.iterdir():
        warnings = get_read_warnings(path, caplog).replace(str(tmp_path), "")
        dataset = open_data(path)
        outputs[path.name] = dataset.benchmark, dataset.fingerprint, warnings
    assert compute_hash(outputs) == GOLDEN_HASHES.get(IMPORT_VERSION), (
        f"the readers' output changed: increment IMPORT_VERSION and add its hash\n{outputs}"
    )
