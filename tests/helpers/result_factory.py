"""Results with given picks, for the tests of the analysis and the report."""

from dataclasses import fields, replace
from functools import cache

import numpy as np

from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate
from harness.data.puzzles import Dataset
from harness.report import Report
from harness.results.schema import Job, Records, Result
from harness.tasks.registry import expand_task_ids, load_task

RESULT_FIELDS = {field.name for field in fields(Result)}
DEFAULT_JOB_FIELDS = {
    "parameters": {},
    "reads": "attributes",
    "role": "reasoner",
    "columns": {},
    "code": "code",
    "revision": "revision",
    "origin": "origin",
    "device": "cpu",
    "data": "generated I-RAVEN",
    "benchmark": "I-RAVEN",
    "data_fingerprint": "0123456789",
    "limit": None,
}


@cache
def get_dataset():
    """Return a dataset with 100 test puzzles in each constellation."""
    puzzles = {name: generate(name, 500) for name in CONSTELLATIONS}
    return Dataset.from_puzzles("generated I-RAVEN", "I-RAVEN", puzzles)


@cache
def get_test_split(task_id):
    return load_task(task_id, get_dataset()).test


def fail_first(count):
    """Return a function from puzzles to picks that are wrong only on the first `count`."""
    return lambda puzzles: (puzzles.answers + (np.arange(len(puzzles)) < count)) % 8


def get_normalized_text(report):
    """Return the terminal text of `report` with each run of whitespace as one space."""
    return " ".join(report.text().split())


def make_records(puzzles, accuracy, seed):
    rng, count = np.random.default_rng(seed), len(puzzles)
    if callable(accuracy):
        picks = accuracy(puzzles)
    else:
        is_wrong = rng.random(count) >= accuracy
        picks = (puzzles.answers + is_wrong * rng.integers(1, 8, count)) % 8
    scores = np.where(picks[:, None] < 0, -np.inf, rng.random((count, 8)) + np.eye(8)[picks])
    return Records(puzzles.ids, puzzles.answers, picks, np.zeros(count, bool), scores)


class ResultFactory:
    """A list of results and their test splits."""

    def __init__(self):
        self.results, self.puzzles = [], {}

    def add_results(self, solver, tasks, accuracy=1.0, seeds=(0,), split=None, **overrides):
        """Add a result for each task and seed, and return this factory.

        Args:
            solver: The label.
            tasks: Task ids or prefixes, as for `--tasks`, or a list of any ids.
            accuracy: The probability of a correct pick, or a function from the puzzles to picks.
            seeds: The seeds.
            split: The test puzzles, by default the task's.
            **overrides: Fields of the job or of the result. Default: seed-independent.
        """
        result_fields = {name: overrides.pop(name) for name in RESULT_FIELDS & overrides.keys()}
        for task_id in expand_task_ids(tasks.split(",")) if isinstance(tasks, str) else tasks:
            puzzles = get_test_split(task_id) if split is None else split
            self.puzzles[puzzles.fingerprint] = puzzles
            hashes = dict.fromkeys(("task_fingerprint", "test_fingerprint"), puzzles.fingerprint)
            for seed in seeds:
                job = Job(solver, task_id, seed, solver, **DEFAULT_JOB_FIELDS | hashes | overrides)
                result = Result(job, "done", fit_seconds=1.5, score_seconds=0.25)
                result = replace(result, **{"is_seed_dependent": False} | result_fields)
                if result.status == "done":
                    records = make_records(puzzles, accuracy, len(self.results))
                    result = replace(result, records=records)
                self.results.append(result)
        return self

    def make_report(self, published=False):
        return Report(self.results, self.puzzles, published)

    def make_tables(self, published=False):
        return self.make_report(published).tables()
