"""The command line as a user runs it, and small plugins to pass to it."""

import csv
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pandas as pd
import pytest

from harness.data.generator import generate
from harness.data.puzzles import Dataset

ROOT = Path(__file__).resolve().parents[2]
HARNESS = [sys.executable, "-m", "harness"]


def make_small_dataset(seed_of_2x2=0, count=100):
    puzzles = {"center": generate("center", count), "2x2": generate("2x2", count, seed_of_2x2)}
    return Dataset.from_puzzles("small", "I-RAVEN", puzzles)


def run_harness(*arguments, cwd, status=0, **options):
    process = subprocess.run(
        [*HARNESS, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, **options
    )
    assert process.returncode == status, process.stderr
    return process


def write_plugin(path, body="", fields="panel: int = 7", top=""):
    """Write a plugin that runs `body`, then picks the candidate most similar to one panel.

    `top` is on line 5, and `body` starts on line 10.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "import os, time, pathlib\n"
        "from dataclasses import dataclass\n"
        "import numpy as np\n"
        "from harness import *\n"
        f"{top}\n"
        "@dataclass\n"
        "class Plug(Solver):\n"
        f"    {fields}\n"
        "    def score(self, problems, runtime):\n"
        f"{textwrap.indent(body, ' ' * 8)}\n"
        "        same = problems.candidates == problems.context[:, [self.panel]]\n"
        "        return same.reshape(len(problems), 8, -1).mean(axis=-1)\n"
    )
    return str(path)


def read_summary(directory):
    with (directory / "summary.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_job_files(directory):
    return {path.name: pd.read_parquet(path) for path in (directory / "jobs").glob("*.parquet")}


def assert_same_results(first_directory, second_directory):
    first, second = read_job_files(first_directory), read_job_files(second_directory)
    assert first and first.keys() == second.keys()
    assert all(first[name].equals(second[name]) for name in first)


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            pytest.fail(f"the condition was not met within {timeout} s")
        time.sleep(0.02)


_BUILT_IN = [path.stem for path in (ROOT / "solvers").glob("[!_]*.py") if path.stem != "llm"]
_SLOW = ("scl", "arlc", "learn_vrf")
SOLVER_CASES = [
    pytest.param(name, id=Path(name).name, marks=[pytest.mark.slow] * (Path(name).stem in _SLOW))
    for name in [*sorted(_BUILT_IN), *sorted(map(str, (ROOT / "examples").glob("*.py")))]
]
"""Every built-in solver that needs no server, and every example."""
