"""`mlp` and `scl` beyond the other benchmarks. Long trainings are timed on a few epochs."""

import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Measurement, run_python, time_call
from harness import Runtime, Solver
from harness.data.generator import generate
from harness.tasks.splits import make_task
from solvers.mlp import Mlp
from solvers.scl import Scl


def _time_fit(solver: Solver, constellation: str, count: int = 10_000) -> float:
    puzzles = generate(constellation, count)
    task = make_task(puzzles, puzzles)
    train, val = task.make_examples(task.train), task.make_examples(task.val)
    return time_call(partial(solver.fit, train, val, Runtime()), repeats=1)


def _measure_scoring(solver: Scl, constellation: str, count: int) -> Measurement:
    puzzles = generate(constellation, count, seed=1)
    problems = make_task(puzzles, puzzles).make_problems(puzzles)
    seconds = time_call(partial(solver.score, problems, Runtime()), repeats=1)
    return Measurement(f"scl, scoring {count:,} of {constellation}", count / seconds, "puzzles/s")


def _measure_command(task_id: str) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = "--solvers", "mlp", "--tasks", task_id, "--jobs", 1, "--out", output_directory
        seconds, peak_gb = run_python("-m", "harness", "run", *arguments)
    yield Measurement(f"run mlp on {task_id}", seconds, "s", maximum=120)
    yield Measurement(f"run mlp on {task_id}, memory", peak_gb, "GB", maximum=2)


def measure_speed() -> Iterator[Measurement]:
    """Yield the training and scoring speeds of `mlp` and `scl`."""
    _time_fit(Mlp(epochs=1), "center", 100)  # imports torch
    mlp = Mlp(epochs=5, batch_size=32, learning_rate=1e-4, weight_decay=0, anneal=False)
    yield Measurement("mlp, an Appendix B epoch of center", _time_fit(mlp, "center") / 5, "s")
    yield from _measure_command("x/confounders")

    for constellation in ("center", "3x3"):
        scl = Scl(epochs=1)
        seconds = _time_fit(scl, constellation, 500)  # 300 of them are training puzzles
        yield Measurement(f"scl, training on {constellation}", 300 / seconds, "puzzles/s")
        yield _measure_scoring(scl, constellation, 2_000)
