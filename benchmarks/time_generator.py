"""Generating I-RAVEN, at the default size and at a tenth and ten times that."""

from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Measurement, time_call
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate


def generate_all(count: int) -> None:
    for constellation in CONSTELLATIONS:
        generate(constellation, count)


def measure_speed() -> Iterator[Measurement]:
    """Yield the time to generate all constellations at each size."""
    for count in (1_000, 10_000, 100_000):
        total = count * len(CONSTELLATIONS)
        seconds = time_call(partial(generate_all, count))
        yield Measurement(f"generate {total:,} puzzles", seconds, "s", maximum=5 * count / 10_000)
