"""Rendering panels, in the batches that an image solver requests."""

from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Measurement, measure_peak_bytes, time_call
from harness import Problems
from harness.benchmarks.registry import find_renderer
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate

PANEL_COUNT = 16
BATCH_SIZE = 32


def _make_problems(constellation: str, count: int) -> Problems:
    puzzles = generate(constellation, count)
    renderer = find_renderer(puzzles.layout)
    return Problems(puzzles.layout, puzzles.panels, pixels_only=True, renderer=renderer)


def _render_batches(problems: Problems, size: int) -> None:
    for _, batch in problems.iterate_batches(BATCH_SIZE):
        batch.images(size)


def _measure_rate(name: str, count: int, size: int, minimum: float | None = None) -> Measurement:
    """Time a single pass, so that it includes filling the cache of shape masks."""
    seconds = time_call(partial(_render_batches, _make_problems(name, count), size), repeats=1)
    label = f"rendering {count:,} {name} puzzles at {size} x {size}"
    return Measurement(label, count * PANEL_COUNT / seconds, "panels/s", minimum=minimum)


def measure_speed() -> Iterator[Measurement]:
    """Yield rendering rates by constellation and image size, and the peak memory."""
    for constellation in CONSTELLATIONS:
        yield _measure_rate(constellation, 2_000, 80, minimum=20_000)
    yield _measure_rate("3x3", 20_000, 80, minimum=20_000)
    yield _measure_rate("3x3", 2_000, 32)
    yield _measure_rate("3x3", 2_000, 160)
    yield _measure_rate("3x3", 200, 224)

    for count in (500, 5_000):
        problems = _make_problems("out-in-grid", count)
        peak_bytes = measure_peak_bytes(partial(_render_batches, problems, 80))
        label = f"memory for rendering {count:,} out-in-grid puzzles at 80 x 80"
        yield Measurement(label, peak_bytes / 1e6, "MB", maximum=50)
