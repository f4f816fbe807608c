"""`induce`: the speed of fitting and scoring, and how time and memory scale on I-RAVEN-X."""

import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Measurement, measure_peak_bytes, run_python, time_call
from harness import Runtime
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import Puzzles
from harness.tasks.splits import make_task
from solvers.induce import Induce

IRAVEN_X_SIZES = ((10, 50), (10, 1_000), (10, 30_000), (3, 1_000), (30, 1_000))  # columns, range


def _make_calls(puzzles: Puzzles) -> tuple[partial, partial]:
    """Return calls that fit a new solver on the training split, and score all `puzzles` with it."""
    task, solver, runtime = make_task(puzzles, puzzles), Induce(), Runtime()
    fit = partial(solver.fit, task.make_examples(task.train), task.make_examples(task.val), runtime)
    return fit, partial(solver.score, task.make_problems(puzzles), runtime)


def _measure_grids() -> Iterator[Measurement]:
    for count in (10_000, 100_000):
        fit, score = _make_calls(generate("3x3", count))
        label = f"induce, 3x3, {count:,} puzzles"
        yield Measurement(f"{label}: fit", time_call(fit), "s", maximum=5)
        yield Measurement(f"{label}: score", count / time_call(score), "puzzles/s", minimum=10_000)
        yield Measurement(f"{label}: memory to score", measure_peak_bytes(score) / 1e6, "MB")


def _measure_iraven_x() -> Iterator[Measurement]:
    for columns, value_range in IRAVEN_X_SIZES:
        fit, score = _make_calls(generate_iraven_x(columns, value_range))
        label = f"induce, {columns} columns, range {value_range:,}, 10,000 puzzles"
        yield Measurement(f"{label}: fit", time_call(fit, repeats=1), "s")
        yield Measurement(f"{label}: score", time_call(score, repeats=1), "s")
        yield Measurement(f"{label}: memory", measure_peak_bytes(fit, score) / 1e6, "MB")


def _measure_commands() -> Iterator[Measurement]:
    for task_id in ("x/range-1000", "x/50-to-1000", "x/confounders", "misread/0.1"):
        with tempfile.TemporaryDirectory() as output_directory:
            arguments = "--solvers", "induce", "--tasks", task_id, "--out", output_directory
            seconds, peak_gb = run_python("-m", "harness", "run", *arguments)
        yield Measurement(f"run induce on {task_id}", seconds, "s", maximum=120)
        yield Measurement(f"run induce on {task_id}: memory", peak_gb, "GB", maximum=2)


def measure_speed() -> Iterator[Measurement]:
    """Yield the measurements of `induce` on grids, on I-RAVEN-X and as whole commands."""
    yield from _measure_grids()
    yield from _measure_iraven_x()
    yield from _measure_commands()
