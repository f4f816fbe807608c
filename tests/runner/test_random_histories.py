"""After any sequence of edits, runs, kills and reports, each figure equals a fresh evaluation.

The fresh evaluation is `compute_picks`, which shares no code with the harness or the plugin.
"""

import importlib
import random
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.results.store import Store
from tests.helpers.cli import HARNESS, make_small_dataset

pytestmark = pytest.mark.usefixtures("in_empty_directory")

PLUGIN = """
import dataclasses, os, pathlib, runpy
import numpy as np
import harness
import history_helper

@dataclasses.dataclass
class Net(harness.Solver):
    weights: str = "weights"

    def fit(self, train, val, runtime):
        checkpoint = runtime.checkpoints / "sum"
        if not checkpoint.exists():
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            (part := checkpoint.with_suffix(".part")).write_text(open("ta" + "ble").read())
            part.replace(checkpoint)
        self.offset = int(checkpoint.read_text()) + runtime.seed

    def score(self, problems, runtime):
        terms = [{code}, history_helper.K, runpy.run_path("dynamic.py")["K"]]
        terms += [np.loadtxt(self.weights + "/w"), int(os.environ["HISTORY_TERM"]), self.offset]
        return np.eye(8)[(problems.context[:, 0, 0, :, 2].max(axis=1) + int(sum(terms))) % 8]
"""
FILES = {
    "code": ("history_net.py", PLUGIN),
    "helper": ("history_helper.py", "K = {helper}"),
    "dynamic": ("dynamic.py", "K = {dynamic}"),
    "table": ("table", "{table}"),
    "weights": ("weights/w", "{weights}"),
}
TASKS = {"id/center": "center", "id/2x2": "2x2", "transfer/center/2x2": "2x2"}
TEST_SPLITS = {name: make_small_dataset().load(name).get_split("test") for name in TASKS.values()}


def compute_picks(terms, task, seed, count):
    colors = TEST_SPLITS[TASKS[task]].panels[:count, 0, 0, :, 2].max(axis=1)
    return (colors + sum(terms.values()) + seed) % 8


class History:
    """A project directory, the present `terms` of its plugin, and counts of what was verified."""

    def __init__(self, seed, monkeypatch):
        self.rng, self.monkeypatch, self.counts = random.Random(seed), monkeypatch, Counter()
        self.terms = dict.fromkeys([*FILES, "variable"], 0)
        Path("weights").mkdir()
        for name in self.terms:
            self.write_term(name)

    def write_term(self, name):
        if name == "variable":
            self.monkeypatch.setenv("HISTORY_TERM", str(self.terms[name]))
        else:
            path, text = FILES[name]
            Path(path).write_text(text.format(**self.terms))

    def edit_term(self):
        name = self.rng.choice([*self.terms])
        self.terms[name] = self.rng.randrange(3)  # also restores an earlier value
        self.write_term(name)

    def sample_options(self):
        options = {"tasks": self.rng.sample([*TASKS], self.rng.randint(1, 3))}
        return options | {
            "seeds": self.rng.randint(1, 3),
            "limit": self.rng.choice([None, None, 9]),
        }

    def verify_report(self, report, is_run=False):
        for result in report.results:
            job, is_marked = result.job, result.message.startswith("outdated")
            assert not is_run or (result.status == "done" and not is_marked), result.message
            if result.status == "done":
                expected = compute_picks(self.terms, job.task, job.seed, job.limit)
                assert is_marked or np.array_equal(result.records.pick, expected), job
                self.counts["marked" if is_marked else "equal"] += 1

    def run_jobs(self):
        solver = "history_net.py"
        if self.rng.random() < 0.3:
            for name in "history_net", "history_helper":
                sys.modules.pop(name, None)
            importlib.invalidate_caches()
            solver = importlib.import_module("history_net").Net()
        options = self.sample_options() | {"force": self.rng.random() < 0.1}
        self.verify_report(harness.run(solver, data=make_small_dataset(), out="o", **options), True)

    def kill_run(self):
        """Stop a run between two results, with the checkpoints of its current job on disk."""
        remaining = iter(range(self.rng.randrange(3)))
        write_result = Store.write_result

        def write_or_interrupt(store, result):
            if next(remaining, None) is None:
                raise KeyboardInterrupt
            write_result(store, result)

        with self.monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Store, "write_result", write_or_interrupt)
            patch.setattr("harness.runner.executors.request_runner.remove_checkpoints", str)
            harness.run(
                "history_net.py", data=make_small_dataset(), out="o", **self.sample_options()
            )

    def read_report(self):
        if any(Path("o").glob("runs/*.json")):
            self.verify_report(harness.read_results("o"))

    def apply_steps(self, count):
        steps = self.edit_term, self.run_jobs, self.kill_run, self.read_report
        for step in self.rng.choices(steps, weights=(3, 3, 2, 3), k=count):
            step()
        assert self.counts["equal"]


@pytest.mark.usefixtures("executed_jobs", "disable_report_files")
@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 0)) for seed in range(12)]
)
def test_every_figure_equals_a_fresh_evaluation(seed, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    History(seed, monkeypatch).apply_steps(30)


class CommandHistory(History):
    """The same through the command line, with real workers, SIGKILL and the report's files."""

    def start_run(self):
        options = self.sample_options()
        options["tasks"] = ",".join(options["tasks"])
        arguments = [f"--{key}={value}" for key, value in options.items() if value]
        command = [*HARNESS, "run", "--solvers=history_net.py", "--data=data.npz", "--out=o"]
        return subprocess.Popen([*command, *arguments], stderr=subprocess.PIPE, text=True)

    def verify_summary(self, path):
        for row in pd.read_csv(path, keep_default_na=False).query("status == 'done'").itertuples():
            if not row.message.startswith("outdated"):
                count = int(row.n)
                picks = compute_picks(self.terms, row.task, row.seed, count)
                correct = picks == TEST_SPLITS[TASKS[row.task]].answers[:count]
                assert float(row.accuracy) == pytest.approx(100 * correct.mean(), abs=0.01)
                self.counts["equal"] += 1

    def run_jobs(self):
        process = self.start_run()
        log = process.communicate()[1]
        assert process.returncode == 0, log
        self.verify_summary(Path(log.rpartition("Wrote ")[2].strip()).with_name("summary.csv"))
        self.verify_report(harness.read_results("o"))

    def kill_run(self):
        with self.start_run() as process:
            for _ in range(self.rng.randint(1, 4)):
                process.stderr.readline()
            process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_every_figure_of_the_command_line_equals_a_fresh_evaluation(seed, monkeypatch):
    harness.convert_data(make_small_dataset(), "data.npz")
    CommandHistory(seed, monkeypatch).apply_steps(20)
