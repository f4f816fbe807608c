"""Executors: generators that run fit requests in workers, and yield results as they finish."""

from collections.abc import Callable, Generator

from harness.results.schema import Result
from harness.tasks.task import Task

TaskLoader = Callable[[tuple[str, ...]], list[Task]]
Results = Generator[Result, None, None]
