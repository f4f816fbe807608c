"""`check`: tests for common solver bugs, on a few generated puzzles."""

import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.core.layout import CANDIDATE_COUNT
from harness.core.problems import Examples, Problems
from harness.core.solver import Solver
from harness.evaluation.environment import use_seed
from harness.evaluation.pipeline import Pipeline
from harness.utils.process_state import preserve_process_state

Fit = Callable[[Pipeline, tuple[Examples, Examples]], Solver]


def _is_close(expected: NDArray[np.float64], actual: NDArray[np.float64]) -> bool:
    """Allow the error of float32 sums in another order."""
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(expected, actual, rtol=0, atol=1e-4 * scale)


@contextmanager
def _isolate_step(pipeline: Pipeline, directory: Path) -> Iterator[Pipeline]:
    """Yield `pipeline` with a copy of its checkpoints in `directory`, and restore process state.

    A job calls `fit` and `score` once, so one call of the check must not see another's effects.
    """
    checkpoints = Path(tempfile.mkdtemp(dir=directory), "checkpoints")
    if (source := pipeline.runtime.checkpoints) and source.exists():
        shutil.copytree(source, checkpoints)
    with preserve_process_state():
        yield replace(pipeline, runtime=replace(pipeline.runtime, checkpoints=checkpoints))


def _find_dependences(
    score: Callable[[Problems], NDArray[np.float64]],
    problems: Problems,
    scores: NDArray[np.float64],
) -> Iterator[str]:
    identity = np.tile(np.arange(CANDIDATE_COUNT), (len(problems), 1))
    order = np.random.default_rng(0).permuted(identity, axis=1)
    reordered = score(problems.reorder_candidates(order))
    if not _is_close(np.take_along_axis(scores, order, 1), reordered):
        yield "its scores depend on the order of the candidates"
    batches = slice(None, None, -1), slice(3, 10), slice(10, 11)
    if not all(_is_close(scores[batch], score(problems[batch])) for batch in batches):
        yield "a puzzle's scores depend on the other puzzles of the batch"


def run_solver_checks(pipeline: Pipeline, fit: Fit, directory: Path) -> list[str]:
    """Return one line for each check that the solver from `fit` fails in `pipeline`.

    Checkpoints go to the temporary `directory`.
    """
    examples, problems = pipeline.prepare_examples(), pipeline.prepare_problems()
    inputs = problems, [(split.problems, split.answers) for split in examples]
    original_inputs = pickle.dumps(inputs)

    def score(batch: Problems) -> NDArray[np.float64]:
        with _isolate_step(fitted, directory) as step:
            return step.score_problems(solver, batch)

    with _isolate_step(pipeline, directory) as fitted:
        solver = fit(fitted, examples)
        with _isolate_step(fitted, directory) as step:
            scores = step.score_problems(solver, problems)
            step.describe_solver(solver)
        if pickle.dumps(inputs) != original_inputs:
            return ["it changes its inputs: work on a copy"]
        # Another seed exposes the use of global generators.
        with _isolate_step(fitted, directory) as step, use_seed(step.runtime.seed + 1, step.source):
            reseeded = solver.score(problems, step.runtime)
        failures = list(_find_dependences(score, problems, scores))
    # Last, because a fit imports the solver's modules again.
    with _isolate_step(pipeline, directory) as fitted:
        solver = fit(fitted, examples)
        if not np.array_equal(scores, reseeded) or not np.array_equal(scores, score(problems)):
            return ["it is not repeatable: take all randomness from runtime.seed"]
    return failures
