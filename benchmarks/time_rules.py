"""`nvsa` and `prae`: scoring speed, and how time and memory grow with range and columns."""

import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Measurement, measure_peak_bytes, run_python, time_call
from harness import Problems, Runtime
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import Puzzles
from harness.tasks.noise import Smoothing, apply_noise
from solvers.nvsa import Nvsa
from solvers.prae import Prae

SOLVERS = {"nvsa": Nvsa(), "prae": Prae()}
PUZZLE_COUNT = 10_000
SEED = 7  # differs from the seed of the puzzles that were used for tuning
# (columns, value range)
SIZES = ((10, 50), (10, 1_000), (10, 32_000), (3, 1_000), (30, 1_000), (100, 1_000))


def _make_problems(puzzles: Puzzles) -> Problems:
    return Problems(puzzles.layout, puzzles.panels)


def _measure_scoring(
    label: str, problems: Problems, minimum: float | None = None
) -> Iterator[Measurement]:
    for name, solver in SOLVERS.items():
        score = partial(solver.score, problems, Runtime())
        speed = len(problems) / time_call(score)
        yield Measurement(f"`{name}`, scoring {label}", speed, "puzzles/s", minimum=minimum)
        yield Measurement("its memory", measure_peak_bytes(score) / 1e6, "MB")


def _measure_runs() -> Iterator[Measurement]:
    for name in SOLVERS:
        for task in ("x/range-1000", "x/confounders"):
            with tempfile.TemporaryDirectory() as directory:
                arguments = "--solvers", name, "--tasks", task, "--jobs", 1, "--out", directory
                seconds, memory = run_python("-m", "harness", "run", *arguments)
            yield Measurement(f"`run` of `{name}` on {task}", seconds, "s", maximum=120)
            yield Measurement("its memory", memory, "GB", maximum=2)


def measure_speed() -> Iterator[Measurement]:
    """Yield the scoring speed and memory at several sizes, then the cost of whole runs."""
    yield from _measure_scoring(
        "3x3", _make_problems(generate("3x3", PUZZLE_COUNT, SEED)), minimum=10_000
    )
    for columns, value_range in SIZES:
        problems = _make_problems(generate_iraven_x(columns, value_range, 0, PUZZLE_COUNT, SEED))
        yield from _measure_scoring(f"3 x {columns}, range {value_range:,}", problems)
    puzzles = generate_iraven_x(10, 1_000, 10, PUZZLE_COUNT, SEED)
    smoothed = Problems(puzzles.layout, *apply_noise(puzzles, Smoothing(0.51)))
    yield from _measure_scoring("3 x 10, range 1,000, 10 confounders, smoothed", smoothed)
    yield from _measure_runs()
