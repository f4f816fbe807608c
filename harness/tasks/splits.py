"""The operations from which task families build their splits."""

from functools import partial
from typing import Any

from harness.data.puzzles import RULE_ABBREVIATIONS, Dataset, Puzzles
from harness.tasks.family import TaskDefinition
from harness.tasks.task import Task, TaskUnavailableError


def load_puzzles(dataset: Dataset, constellation: str) -> Puzzles:
    """Return the puzzles of `constellation` in `dataset`, or raise TaskUnavailableError."""
    if constellation not in dataset.constellations:
        raise TaskUnavailableError(f"the data has only {', '.join(dataset.constellations)}")
    return dataset.load(constellation)


def make_task(training: Puzzles, test: Puzzles) -> Task:
    """Return a task with the train and val splits of `training`, and the test split of `test`."""
    return Task(training.get_split("train"), training.get_split("val"), test.get_split("test"))


def build_transfer_task(source: str, target: str, dataset: Dataset) -> Task:
    """Return the task that trains on constellation `source` of `dataset`, and tests on `target`."""
    return make_task(load_puzzles(dataset, source), load_puzzles(dataset, target))


def split_by_rule(
    constellation: str, attribute: str, rule: str, dataset: Dataset
) -> tuple[Puzzles, Puzzles]:
    """Return the puzzles of `constellation` in `dataset` without and with `rule` on `attribute`.

    The rule is that of the last component. Puzzles without a label on `attribute` are in neither
    part, because they might have the rule.
    """
    puzzles = load_puzzles(dataset, constellation)
    if puzzles.rules is None:
        raise TaskUnavailableError("the data has no rule labels")
    has_rule = puzzles.has_rule(attribute, rule)[:, -1]
    return puzzles[~has_rule & puzzles.has_label(attribute)[:, -1]], puzzles[has_rule]


def define_transfer_task(task_id: str, source: str, target: str, **fields: Any) -> TaskDefinition:
    """Return `task_id`, trained on `source` and tested on `target`, with its other `fields`."""
    return TaskDefinition(task_id, partial(build_transfer_task, source, target), **fields)


def define_held_out_task(
    prefix: str, constellation: str, attribute: str, rule: str, **fields: Any
) -> TaskDefinition:
    """Return the task under `prefix`, with `fields`, that holds out `rule` on `attribute`.

    It uses the puzzles of `constellation`.
    """

    def build_task(dataset: Dataset) -> Task:
        return make_task(*split_by_rule(constellation, attribute, rule, dataset))

    task_id = f"{prefix}/{attribute}-{rule}"
    return TaskDefinition(task_id, build_task, RULE_ABBREVIATIONS[rule], attribute, **fields)
