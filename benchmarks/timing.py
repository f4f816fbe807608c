"""The result type of the benchmarks, and functions that measure time and memory."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Measurement:
    """One row of the benchmark table.

    Attributes:
        label: What was measured.
        value: The measured value.
        unit: The unit of `value`.
        maximum: The largest value that meets the target, if there is one.
        minimum: The smallest value that meets the target, if there is one.
    """

    label: str
    value: float
    unit: str
    maximum: float | None = None
    minimum: float | None = None

    @property
    def misses_target(self) -> bool:
        """Whether `value` is above `maximum` or below `minimum`."""
        is_too_high = self.maximum is not None and self.value > self.maximum
        return is_too_high or (self.minimum is not None and self.value < self.minimum)


def time_call(function: Callable[[], object], repeats: int = 3) -> float:
    """Call `function` `repeats` times, and return the median wall time in seconds."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median_high(durations)


def measure_scaling(small: Callable[[], object], tenfold: Callable[[], object]) -> float:
    """Return the median ratio of the wall time of `tenfold` to that of `small`.

    The calls alternate, because a machine's speed drifts.
    """
    return statistics.median(
        timeit.timeit(tenfold, number=1) / (timeit.timeit(small, number=10) / 10) for _ in range(5)
    )


def measure_peak_bytes(*functions: Callable[[], object]) -> int:
    """Call `functions`, and return the peak number of bytes that Python and NumPy allocate."""
    tracemalloc.start()
    for function in functions:
        function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes


def run_python(*arguments: object, status: int = 0) -> tuple[float, float]:
    """Run Python with `arguments` in a new process, which must exit with `status`.

    Returns:
        The wall time in seconds, and the peak resident memory of the process tree in GB.
    """
    has_exited, memory_samples = threading.Event(), [0]

    def sample_memory(parent: psutil.Process) -> None:
        while not has_exited.wait(0.2):
            with suppress(psutil.Error):
                processes = [parent, *parent.children(recursive=True)]
                memory_samples.append(sum(process.memory_info().rss for process in processes))

    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        threading.Thread(
            target=sample_memory, args=[psutil.Process(child.pid)], daemon=True
        ).start()
        child.wait()
        seconds = time.perf_counter() - start
        has_exited.set()
        if child.returncode != status:
            log.seek(0)
            sys.stderr.buffer.write(log.read())
            raise subprocess.CalledProcessError(child.returncode, child.args)
    return seconds, max(memory_samples) / 1e9
