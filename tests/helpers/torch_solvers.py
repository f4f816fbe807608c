"""Small torch solvers, and a direct call of `fit` for tests that need their own `Runtime`."""

from dataclasses import replace

from harness import Runtime
from solvers.mlp import Mlp
from solvers.scl import Scl
from tests.helpers.tasks import split_task

SMALL_MLP = Mlp(width=16, epochs=2)
SMALL_SCL = Scl(size=8, epochs=1)


def fit_copy(solver, puzzles, **runtime_arguments):
    """Return a copy of `solver` fitted on the splits of `puzzles`, and the test problems."""
    solver, task, pixels_only = replace(solver), split_task(puzzles), solver.reads == "pixels"
    train, val = (task.make_examples(split, pixels_only) for split in (task.train, task.val))
    solver.fit(train, val, Runtime(**runtime_arguments))
    return solver, task.make_problems(task.test, pixels_only)
