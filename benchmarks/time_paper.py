"""One seed of the paper's protocol."""

import tempfile
from collections.abc import Iterator

from benchmarks.timing import Measurement, run_python


def measure_speed() -> Iterator[Measurement]:
    """Yield the wall time and memory of `run --config paper`."""
    with tempfile.TemporaryDirectory() as output_directory:
        command = "run", "--config", "paper", "--jobs", 2, "--out", output_directory
        seconds, memory = run_python("-m", "harness", *command)
    yield Measurement("`run --config paper`", seconds, "s", maximum=600)
    yield Measurement("its memory", memory, "GB")
