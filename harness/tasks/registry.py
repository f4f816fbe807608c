"""Lookup of tasks by id, and loading them with the checks that every entry point needs."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Annotated

from annotated_types import Le

from harness.core.limits import MAX_PUZZLE_COUNT, MAX_TASK_NUMBER_LENGTH, check_limit
from harness.core.parameters import PositiveInt, validate_value
from harness.data.held_out import find_held_out_pairs, format_pairs, list_rule_pairs
from harness.data.puzzles import Dataset
from harness.data.synthetic import get_default_dataset
from harness.errors import make_choice_error
from harness.tasks.family import TaskDefinition, TaskFamily
from harness.tasks.task import Task, TaskUnavailableError
from harness.utils.discovery import collect_definitions

DEFAULT_TASKS = ("id", "ood")
PuzzleCount = Annotated[PositiveInt, Le(MAX_PUZZLE_COUNT)]


@cache
def get_families() -> list[TaskFamily]:
    """Return all task families in display order."""
    families = collect_definitions("harness.tasks.families", "FAMILY")
    return sorted(families, key=lambda family: family.order)


def list_task_ids() -> list[str]:
    """Return the ids of all listed tasks."""
    return [task.id for family in get_families() for task in family.tasks]


def find_task(task_id: str) -> tuple[TaskFamily, TaskDefinition] | None:
    """Return the family and the definition of `task_id`, or None if there is no such task."""
    prefix, _, number = task_id.rpartition("/")
    is_number = re.fullmatch(r"[0-9]+(\.[0-9]+)?", number)
    for family in get_families():
        for task in family.tasks:
            if task.id == task_id:
                return family, task
            if is_number and family.define_task and task.id.rpartition("/")[0] == prefix:
                subject = f"the length of the number in {prefix}/"
                check_limit(subject, len(number), MAX_TASK_NUMBER_LENGTH)
                return family, family.define_task(prefix, number)
    return None


def get_task(task_id: str) -> tuple[TaskFamily, TaskDefinition]:
    """Return the family and the definition of `task_id`, or raise InputError with the choices."""
    if entry := find_task(task_id):
        return entry
    task_ids, prefix = list_task_ids(), task_id.partition("/")[0] + "/"
    prefixes = dict.fromkeys(other.partition("/")[0] for other in task_ids)
    similar_ids = [other for other in task_ids if other.startswith(prefix)]
    choices = similar_ids or [*prefixes, *expand_task_ids(DEFAULT_TASKS)]
    raise make_choice_error("task", task_id, choices)


def expand_task_ids(patterns: Iterable[str]) -> dict[str, bool]:
    """Return the ids that match `patterns` (ids or prefixes), each with whether it was exact."""
    is_exact: dict[str, bool] = {}
    for pattern in patterns:
        matches = [task_id for task_id in list_task_ids() if task_id.startswith(pattern)]
        if pattern and matches and not find_task(pattern):
            is_exact.update({task_id: is_exact.get(task_id, False) for task_id in matches})
        else:
            is_exact[get_task(pattern)[1].id] = True
    return is_exact


def select_dataset(task_id: str, dataset: Dataset | None) -> Dataset:
    """Return the data of `task_id`: its family's own, else `dataset`, else the default."""
    family, _ = get_task(task_id)
    if family.dataset and dataset:
        raise TaskUnavailableError(
            "the task generates its own puzzles and cannot be used with --data; "
            "use the id/ tasks for a file"
        )
    return family.dataset or dataset or get_default_dataset()


def load_task(task_id: str, dataset: Dataset | None = None, limit: int | None = None) -> Task:
    """Return `task_id` built from `dataset` (None is the default), with `limit` test puzzles.

    Raises:
        TaskUnavailableError: If the dataset does not support the task.
    """
    family, definition = get_task(task_id)
    limit = limit if limit is None else validate_value("limit", limit, PuzzleCount)
    try:
        task = definition.build_task(select_dataset(task_id, dataset))
        if not len(task.test):
            raise TaskUnavailableError("the data has no test puzzles for the task")
    except TaskUnavailableError as error:
        raise TaskUnavailableError(f"{task_id}: {error}") from error
    # The built-in data holds out no rule, and testing it would generate every constellation.
    if dataset and not family.holds_out_rules:
        task = replace(task, held_out_rules=_list_held_out_rules(task, dataset))
    return replace(task, test=task.test[:limit], noise=definition.noise)


def _list_held_out_rules(task: Task, dataset: Dataset) -> list[str]:
    """Return the test rules of `task` that its training split lacks and `dataset` holds out."""
    absent = list_rule_pairs(task.test) - list_rule_pairs(task.train)
    return format_pairs(absent & find_held_out_pairs(dataset)) if absent else []
