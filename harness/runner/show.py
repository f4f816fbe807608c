"""`show`: run solvers on one test puzzle, in workers like those of `run`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.solver import Explanation, Runtime, Scores
from harness.errors import InputError, Skip
from harness.evaluation.pipeline import Pipeline
from harness.plugins.plugin import PluginError
from harness.plugins.solver_config import SolverConfig
from harness.tasks.task import Task
from harness.utils.text import format_message


def _predict_puzzle(
    config: SolverConfig, task: Task, selection: list[int], runtime: Runtime
) -> Iterator[tuple[Scores, int, list[Explanation]] | InputError]:
    """Run in a worker."""
    from harness.runner.worker import fit_solver

    try:
        with config.plugin.wrap_errors():
            try:
                pipeline = Pipeline(task, config.declarations, config.plugin.source, runtime)
                solver, _ = fit_solver(config, pipeline)
                records = pipeline.evaluate_solver(solver, selection)
                explanations = pipeline.explain_puzzle(solver, selection)
                outcome: Any = records.scores[0], int(records.pick[0]), explanations
            except Skip as reason:
                outcome = Skip(format_message(reason))
    except InputError as error:
        outcome = InputError(format_message(error))
    yield outcome


def show_predictions(
    configs: Sequence[SolverConfig], task: Task, puzzle_id: int | None, runtime: Runtime, path: Path
) -> str:
    """Render test puzzle `puzzle_id` of `task` to `path`, and return it as text.

    Both show the prediction of each solver of `configs`, fitted under `runtime`.
    """
    ids = task.test.ids
    if puzzle_id is not None and puzzle_id not in ids:
        examples = f"{', '.join(map(str, ids[:6]))} ... {ids[-1]}"
        raise InputError(f"the task has no test puzzle {puzzle_id}; its ids are {examples}")
    selection = [0 if puzzle_id is None else int(np.argmax(ids == puzzle_id))]
    from harness.report.puzzle_view import figure, text

    figure.get_image_format(path)
    from harness.runner.processes.pool import WorkerCrashError, WorkerPool

    predictions = {}
    with closing(WorkerPool()) as pool:
        for config in configs:
            call = _predict_puzzle, config, task, selection, runtime
            try:
                (outcome,) = pool.stream_call(*call, timeout=None, owner=config.worker_owner)
            except WorkerCrashError as error:
                raise PluginError(f"{config.label}: its worker crashed ({error})") from error
            if isinstance(outcome, Skip):
                logging.getLogger("harness").warning("%s skips the task: %s", config.label, outcome)
            elif isinstance(outcome, InputError):
                raise outcome
            else:
                predictions[config.label] = text.Prediction(*outcome)
    figure.save_figure(task.test[selection], predictions, path)
    return text.format_puzzle(task.test[selection], predictions)
