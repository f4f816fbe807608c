"""Importing 70,000 full-size puzzles, loading them again, and loading large compact files.

The puzzles are 70 samples, repeated as hard links: the official ones if $RAVEN_OFFICIAL_DATA is
set, else generated ones with masks and images of the official size. So the page cache holds them.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import Measurement, measure_peak_bytes, run_python, time_call
from harness import convert_data, open_data
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate
from harness.data.puzzles import Dataset
from tests.helpers.official_data import OFFICIAL_DATA_DIRECTORY, extract_official_sample
from tests.helpers.raven_files import write_directory

SAMPLE_COUNT = 10
COUNT = 10_000
TOTAL_COUNT = COUNT * len(CONSTELLATIONS)


def write_samples(directory: Path) -> str:
    """Write the samples to `directory`, and return their source for the label."""
    if OFFICIAL_DATA_DIRECTORY:
        extract_official_sample("I-RAVEN", directory)
        return "official"
    arrays = {"image": np.zeros((16, 160, 160), np.uint8)}
    for name in CONSTELLATIONS:
        write_directory(directory, generate(name, SAMPLE_COUNT), mask="12345,67," * 90, **arrays)
    return "generated"


def create_links(samples: Path, directory: Path) -> None:
    for sample in samples.rglob("RAVEN_*"):
        _, index, suffix = sample.name.split("_")
        (target := directory / sample.parent.name).mkdir(parents=True, exist_ok=True)
        for key in range(int(index), COUNT, SAMPLE_COUNT):
            (target / f"RAVEN_{key}_{suffix}").hardlink_to(sample)


def measure_compact_load(path: Path, count: int) -> tuple[float, float]:
    """Return the seconds and the peak GB to open a file of `count` puzzles per constellation."""
    ids = np.arange(count)
    sets = {name: replace(generate(name, 1000)[ids % 1000], ids=ids) for name in CONSTELLATIONS}
    convert_data(Dataset.from_puzzles("", "I-RAVEN", sets), path, force=True)
    del sets
    peak_bytes = measure_peak_bytes(lambda: open_data(path))
    return time_call(lambda: open_data(path)), peak_bytes / 1e9


def measure_speed() -> Iterator[Measurement]:
    """Yield the time and memory of an import, a cached load, and loads of compact files."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        source = write_samples(root / "samples")
        create_links(root / "samples", root / "data")
        program = (
            "import harness, os, sys; os.environ['RAVEN_HARNESS_CACHE'] = sys.argv[2];"
            "data = harness.open_data(sys.argv[1]);"
            f"assert sum(len(data.load(name)) for name in data.constellations) == {TOTAL_COUNT}"
        )
        label = f"import {TOTAL_COUNT:,} {source} puzzles (XML and NPZ)"
        seconds, memory = run_python("-c", program, root / "data", root / "cache")
        yield Measurement(label, TOTAL_COUNT / seconds, "puzzles/s", minimum=2000)
        yield Measurement(f"{label}, all processes", memory, "GB", maximum=1)
        seconds, _ = run_python("-c", program, root / "data", root / "cache")
        yield Measurement("load them again, with Python's start", seconds, "s", maximum=2)

        small, large = (
            measure_compact_load(root / "compact.npz", count) for count in (COUNT, 10 * COUNT)
        )
        for unit, small_value, large_value in zip(("s", "GB"), small, large, strict=True):
            yield Measurement(
                f"load {TOTAL_COUNT:,} puzzles in the compact format", small_value, unit
            )
            # Linear growth, with a margin of 20% for noise.
            yield Measurement(
                "load ten times as many", large_value, unit, maximum=round(12 * small_value, 2)
            )
