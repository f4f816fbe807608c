"""Accuracy on a hand-built task, through the product's pipeline."""

from harness import Runtime
from harness.core.solver import Declarations
from harness.evaluation.pipeline import Pipeline
from harness.plugins.registry import get_class_plugin
from harness.tasks.splits import make_task


def split_task(puzzles):
    return make_task(puzzles, puzzles)


def make_pipeline(solver, task, seed=0):
    source = get_class_plugin(type(solver)).source
    return Pipeline(task, Declarations.from_solver(solver), source, Runtime(seed))


def measure_accuracy(solver, task, seed=0):
    """Fit `solver` in place if it learns, and return its test accuracy in percent."""
    pipeline = make_pipeline(solver, task, seed)
    return 100 * pipeline.evaluate_solver(pipeline.fit_solver(lambda: solver)).correct.mean()
