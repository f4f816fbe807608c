"""Each solver on several task families through the Python API, and at ten times the puzzles."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial

import harness
from benchmarks.timing import (
    Measurement,
    measure_peak_bytes,
    measure_scaling,
    run_python,
    time_call,
)

SOLVERS = ("nvsa", "prae", "induce", "vrf", "arlc", "mlp", "candidates-only")
TASKS = ("id/center", "id/3x3", "id/out-in-grid", "smooth/0.51", "x/range-1000")
PUZZLE_COUNTS = (10_000, 100_000)
SEED = 7  # not the seed of the puzzles on which the solvers were tuned


def measure_tasks() -> Iterator[Measurement]:
    """Yield the time of each solver to fit and to score each task that it supports."""
    dataset = harness.generate_data(seed=SEED)
    for name in SOLVERS:
        # A warm-up, which compiles the kernels.
        harness.evaluate(harness.fit(name, "curve/center/30", data=dataset), data=dataset)
        for task in TASKS:
            data = None if task.startswith("x/") else dataset  # x/ tasks generate their own
            try:
                start = time.perf_counter()
                solver = harness.fit(name, task, data=data)
                fit_seconds = time.perf_counter() - start
                score_seconds = time_call(partial(harness.evaluate, solver, task, data=data))
            except harness.Skip:
                continue
            yield Measurement(f"`{name}` on {task}: fit", fit_seconds, "s")
            yield Measurement(f"`{name}` on {task}: score", score_seconds, "s")


def measure_score_scaling() -> Iterator[Measurement]:
    """Yield how each solver's scoring time and memory grow with ten times the puzzles.

    Memory is the peak that Python and NumPy allocate while the task is built and scored.
    """
    small, large = (
        harness.generate_data(count=count, seed=SEED, constellations="3x3")
        for count in PUZZLE_COUNTS
    )
    added_bytes = large.load("3x3").panels.nbytes - small.load("3x3").panels.nbytes
    for name in SOLVERS:
        solver = harness.fit(name, "curve/3x3/300", data=small)
        score_small = partial(harness.evaluate, solver, "id/3x3", data=small)
        score_large = partial(harness.evaluate, solver, "id/3x3", data=large)
        label = f"`{name}`, scoring ten times the 3x3 puzzles"
        time_ratio = measure_scaling(score_small, score_large)
        yield Measurement(f"{label}: time", time_ratio, "times", maximum=11)
        added_peak = measure_peak_bytes(score_large) - measure_peak_bytes(score_small)
        yield Measurement(f"{label}: memory", added_peak / added_bytes, "times the added data")


def measure_run_scaling() -> Iterator[Measurement]:
    """Yield the time and memory of `run` on a dataset, and on one ten times as large."""
    durations = []
    with tempfile.TemporaryDirectory() as directory:
        for count in PUZZLE_COUNTS:
            path, output_directory = f"{directory}/{count}.npz", f"{directory}/{count}"
            run_python("-m", "harness", "data", "generate", path, "--count", count, "--seed", SEED)
            options = "--tasks", "id/center,id/3x3", "--data", path, "--out", output_directory
            seconds, memory = run_python("-m", "harness", "run", *options)
            durations.append(seconds)
            yield Measurement(f"`run` on center and 3x3, {count:,} puzzles each", seconds, "s")
            yield Measurement("its memory", memory, "GB")
    yield Measurement("ten times the puzzles", durations[1] / durations[0], "times", maximum=11)


def measure_speed() -> Iterator[Measurement]:
    """Yield all measurements of this module."""
    yield from measure_tasks()
    yield from measure_score_scaling()
    yield from measure_run_scaling()
