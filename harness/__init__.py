"""A benchmark harness that compares reasoners on Raven's progressive matrices."""

import importlib
from typing import TYPE_CHECKING

from harness.core.beliefs import Belief
from harness.core.layout import CANDIDATE_COUNT, EMPTY, ROW_COUNT, Channel, Layout
from harness.core.problems import Examples, Problems
from harness.core.solver import (
    TRANSPORT,
    Description,
    Explanation,
    LearnedRule,
    Runtime,
    Scores,
    Solver,
)
from harness.errors import InputError, Skip

if TYPE_CHECKING:
    from harness.api import *  # noqa: F403

__all__ = [
    "CANDIDATE_COUNT",
    "EMPTY",
    "ROW_COUNT",
    "TRANSPORT",
    "Belief",
    "Channel",
    "Description",
    "Examples",
    "Explanation",
    "InputError",
    "Layout",
    "LearnedRule",
    "Problems",
    "Runtime",
    "Scores",
    "Skip",
    "Solver",
    "check",
    "convert_data",
    "describe_data",
    "dry_run",
    "evaluate",
    "fit",
    "generate_data",
    "list_configs",
    "list_solvers",
    "list_tasks",
    "load",
    "open_data",
    "read_results",
    "run",
    "save",
    "show",
]


def __getattr__(name: str) -> object:
    """Import harness.api on first use: a plugin does not need it."""
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module("harness.api"), name)
