"""The command line, each command in a new process: start-up, the main job, resuming, reports."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.timing import Measurement, run_python, time_call

USAGE_ERRORS = "run --solvers none", "run --solvers vrf[none=1]", "run --tasks no", "run --data no"

run_harness = partial(run_python, "-m", "harness")


def measure_speed() -> Iterator[Measurement]:
    """Yield the wall time of each command, and the memory of the main job."""
    for command, status in {"--help": 0, "list": 0, **dict.fromkeys(USAGE_ERRORS, 2)}.items():
        seconds = time_call(partial(run_harness, *command.split(), status=status), repeats=5)
        yield Measurement(f"`{command}`", seconds, "s", maximum=0.5)

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        caches = {key: str(directory / key) for key in ("RAVEN_HARNESS_CACHE", "NUMBA_CACHE_DIR")}
        main_job = "run", "--solvers", "vrf,mlp,nvsa", "--jobs", 2, "--out", directory / "run"
        with patch.dict(os.environ, caches):
            seconds, memory = run_harness(*main_job)
            yield Measurement("the main job, with empty caches", seconds, "s", maximum=90)
            yield Measurement("its memory", memory, "GB", maximum=1.5)
            seconds = time_call(partial(run_harness, *main_job))
            yield Measurement("the same command again", seconds, "s", maximum=3)
            seconds, _ = run_harness("report", directory / "run", "--out", directory / "report")
            yield Measurement("`report`, with plots", seconds, "s")
            seconds, _ = run_harness("show", "--solvers", "nvsa,vrf", "--out", directory / "a.png")
            yield Measurement("`show --solvers nvsa,vrf`", seconds, "s")
            yield Measurement("`check vrf`", run_harness("check", "vrf")[0], "s")
