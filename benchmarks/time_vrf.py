"""Learn-VRF against the dense baseline, and the cost of whole runs of `vrf` and `arlc`."""

import statistics
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator

from benchmarks.dense_baseline import time_dense_baseline
from benchmarks.timing import Measurement, measure_scaling, run_python
from harness import Runtime
from harness.data.generator import generate
from harness.tasks.splits import make_task
from solvers.vrf import LearnVRF


def _measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the median CPU time of `function`, the baseline's clock, without the compilation."""
    return statistics.median(timeit.repeat(function, timer=time.process_time, number=1, repeat=21))


def _make_workloads(count: int) -> list[Callable[[], object]]:
    """Return functions that train one epoch and score, on the splits of `count` center puzzles."""
    puzzles = generate("center", count)
    task = make_task(puzzles, puzzles)
    train, val = task.make_examples(task.train), task.make_examples(task.val)
    test = task.make_problems(task.test)
    solver, runtime = LearnVRF(epochs=1, restarts=1), Runtime()
    solver.fit(train, val, runtime)
    return [lambda: solver.fit(train, val, runtime), lambda: solver.score(test, runtime)]


def _measure_run(solver: str, tasks: str) -> tuple[float, float]:
    """Return the wall seconds and peak GB of a `run` command with `solver` on `tasks`."""
    with tempfile.TemporaryDirectory() as directory:
        options = "--solvers", solver, "--tasks", tasks, "--jobs", 1, "--out", directory
        return run_python("-m", "harness", "run", *options)


def measure_speed() -> Iterator[Measurement]:
    """Yield the speed-up and scaling of training and scoring, then the cost of whole runs."""
    workloads = zip(_make_workloads(10_000), _make_workloads(100_000), strict=True)
    cases = [
        ("one pass over 6,000 center puzzles", time_dense_baseline(6000, train=True), 3000),
        ("scoring 2,000 center puzzles", time_dense_baseline(2000, train=False), 2000),
    ]
    for (label, baseline, target), (small, tenfold) in zip(cases, workloads, strict=True):
        seconds = _measure_cpu_seconds(small)
        yield Measurement(f"vrf, {label}", 1000 * seconds, "ms")
        yield Measurement(f"dense baseline, {label}", baseline, "s")
        yield Measurement(f"vrf, {label}: speed-up", baseline / seconds, "times", minimum=target)
        scaling = measure_scaling(small, tenfold)
        yield Measurement(f"vrf, {label}: tenfold", scaling, "times", maximum=11)

    yield Measurement("run vrf, 18 tasks, one core", _measure_run("vrf", "id,ood")[0], "s")
    seconds, memory = _measure_run("arlc", "x/confounders")
    yield Measurement("run arlc, x/confounders", seconds, "s", maximum=120)
    yield Measurement("run arlc, x/confounders: memory", memory, "GB", maximum=2)
