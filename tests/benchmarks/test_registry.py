"""One module defines a benchmark, and the harness finds it by layout, by files and by content."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import harness
import harness.benchmarks
from harness.benchmarks.registry import detect_benchmark, find_benchmark, get_benchmarks
from harness.core.layout import make_iraven_x_layout
from harness.data.generator import UNFAMILIAR, generate
from harness.data.generator.iraven_x import generate_iraven_x
from tests.helpers.raven_files import (
    CENTER,
    GRID,
    assert_reads_as,
    get_read_error,
    get_read_warnings,
    write_directory,
)


@dataclass
class MirrorPixels(harness.Solver):
    reads = "pixels"

    def score(self, problems, runtime):
        context, candidates = problems.images(4)
        return (candidates == context[:, [6]]).mean(axis=(2, 3))


@pytest.fixture
def add_modules(monkeypatch):
    """Return a function that adds the modules in a directory to `harness.benchmarks`."""

    def add_directory(directory):
        search_path = [*harness.benchmarks.__path__, str(directory)]
        monkeypatch.setattr(harness.benchmarks, "__path__", search_path)
        get_benchmarks.cache_clear()

    yield add_directory
    get_benchmarks.cache_clear()


@pytest.fixture
def toy_file(add_modules, tmp_path):
    add_modules(Path(__file__).with_name("extra"))
    rng, lines = np.random.default_rng(0), []
    for index in range(20):
        context, candidates, answer = rng.integers(20, size=8), rng.permutation(20)[:8], index % 8
        context[[2, 5, 6]] = context[0], context[3], candidates[answer]
        lines.append([index, answer, *context, *candidates])
    (tmp_path / "data").mkdir()
    np.savetxt(path := tmp_path / "data" / "a.shades", lines[::-1], "%d")
    return path


def test_added_benchmark_is_opened_from_a_file_a_directory_and_a_zip(toy_file, tmp_path, caplog):
    archive = shutil.make_archive(tmp_path / "toy", "zip", toy_file.parent)
    for path in (toy_file, toy_file.parent, archive):
        assert not get_read_warnings(path, caplog)
        dataset = harness.open_data(path)
        assert (dataset.benchmark, dataset.constellations) == ("Toy", ("center",))
        assert dataset.load("center").get_split("test").ids.tolist() == list(range(1, 20, 2))


def test_added_benchmark_is_converted_to_the_compact_format(toy_file, tmp_path):
    (path,) = harness.convert_data(toy_file, tmp_path / "toy.npz")
    assert_reads_as(path, harness.open_data(toy_file).load("center"))
    assert harness.open_data(path).benchmark == "Toy"
    with pytest.raises(harness.InputError, match="only the compact format"):
        harness.convert_data(path, tmp_path / "json")


def test_added_benchmark_is_described(toy_file):
    summary = harness.describe_data(toy_file)
    assert "benchmark: Toy\n" in summary.text()
    assert summary.counts.loc[0, ["shades", "train", "val", "test"]].tolist() == [20, 10, 0, 10]
    assert summary.rules.to_numpy().tolist() == [["center", "color", "mirror", 20]]


def test_added_benchmark_is_evaluated_with_a_pixel_solver(toy_file):
    records = harness.evaluate(MirrorPixels(), "id/center", data=toy_file)
    assert records.correct.tolist() == [True] * 10


@pytest.mark.parametrize(
    ("line", "cause"),
    [("20 0" + " 20" * 16, "has color 20, out of the range 0 to 19"), ("20 0 1", "columns")],
)
def test_output_of_an_added_reader_is_validated(toy_file, line, cause):
    toy_file.write_text(toy_file.read_text() + line)
    message = get_read_error(toy_file)
    assert str(toy_file) in message and cause in message


def test_added_benchmark_does_not_affect_raven_files(toy_file, tmp_path):
    assert_reads_as(directory := write_directory(tmp_path, CENTER), CENTER)
    assert harness.open_data(directory).benchmark == "I-RAVEN"


def test_variant_is_detected_first_and_leaves_the_layouts_to_its_base(add_modules, tmp_path):
    (tmp_path / "variant.py").write_text(
        "from dataclasses import replace\n"
        "from harness.benchmarks.iraven import BENCHMARK as BASE\n"
        "matches = lambda sets: all(p.has_rule('color', 'constant').all() for p in sets)\n"
        "BENCHMARK = replace(BASE, name='Variant', matches_puzzles=matches, priority=1)\n"
    )
    add_modules(tmp_path)
    puzzles = generate("center", 100)
    assert detect_benchmark([puzzles[puzzles.has_rule("color", "constant")[:, 0]]]) == "Variant"
    assert detect_benchmark([puzzles]) == find_benchmark(puzzles.layout).name == "I-RAVEN"


@pytest.mark.parametrize(
    ("sets", "expected"),
    [
        ([CENTER, GRID], "I-RAVEN"),
        ([generate_iraven_x(3, 10, count=1)], "I-RAVEN-X"),
        ([CENTER[:9]], "unknown"),
        ([replace(CENTER, rules=None)], "unknown"),
        ([generate("center", 10, rules=UNFAMILIAR)], "unknown"),
        ([generate_iraven_x(3, 10, count=1), GRID], "unknown"),
    ],
)
def test_benchmark_is_detected_from_layouts_rule_names_and_puzzles(sets, expected):
    assert detect_benchmark(sets) == expected


@pytest.mark.parametrize(
    "layout",
    [replace(GRID.layout, columns=4), make_iraven_x_layout(2, 10), make_iraven_x_layout(3, 0)],
)
def test_other_layouts_belong_to_no_benchmark(layout):
    assert find_benchmark(layout) is None


def test_benchmark_modules_import_no_heavy_library():
    code = (
        "import sys, harness.benchmarks.registry as registry; registry.get_benchmarks();"
        "assert not {'lxml', 'joblib', 'pandas', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
