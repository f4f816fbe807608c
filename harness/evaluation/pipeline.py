"""The one path by which every entry point prepares inputs, fits, scores and grades.

A change to what solvers receive, or to how they are graded, needs a new PROTOCOL_VERSION.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.benchmarks.registry import find_renderer
from harness.core.parameters import get_annotation, validate_value
from harness.core.problems import Examples, Problems, Selection
from harness.core.solver import Declarations, Description, Explanation, Runtime, Solver
from harness.errors import Skip
from harness.evaluation.environment import get_random_state, use_seed
from harness.evaluation.predictions import grade_scores, validate_scores
from harness.plugins.source_snapshot import SourceSnapshot
from harness.results.dependencies import Dependencies, make_external_dependencies
from harness.results.schema import Records
from harness.tasks.task import Task


class _WatchedRuntime(Runtime):
    """A runtime that notes whether its seed is read, or is copied to where it may be."""

    is_seed_used = False

    def __getattribute__(self, name: str) -> Any:
        if name in ("seed", "__dict__", "__reduce_ex__"):
            object.__setattr__(self, "is_seed_used", True)
        return super().__getattribute__(name)


@dataclass(frozen=True)
class Pipeline:
    """The steps of a job on `task`, for a solver with `declarations` and `source`, in `runtime`.

    Construction raises Skip if the task cannot provide the input that the solver reads.
    """

    task: Task
    declarations: Declarations
    source: SourceSnapshot
    runtime: Runtime

    def __post_init__(self) -> None:
        if self._reads_pixels:
            if not all(find_renderer(split.layout) for split in (self.task.train, self.task.test)):
                raise Skip("it reads pixels, and these puzzles have no images")
            if self.task.noise and not self.task.noise.argmax_only:
                raise Skip("it reads pixels, and an image cannot show a PMF")

    @property
    def _reads_pixels(self) -> bool:
        return self.declarations.reads == "pixels"

    @cached_property
    def _solver_runtime(self) -> _WatchedRuntime:
        return _WatchedRuntime(**vars(self.runtime))

    @property
    def is_seed_dependent(self) -> bool:
        """Whether the solver learns, or has used the seed or a global generator so far."""
        return self.declarations.learns or self._solver_runtime.is_seed_used

    @contextmanager
    def enter_solver(self) -> Iterator[Runtime]:
        """Seed the global generators for a call of the solver's code, and yield its runtime."""
        with use_seed(self.runtime.seed, self.source):
            random_state = get_random_state()
            yield self._solver_runtime
            if get_random_state() != random_state:
                object.__setattr__(self._solver_runtime, "is_seed_used", True)

    def prepare_examples(self) -> tuple[Examples, Examples]:
        """Return the training and validation splits. Raise Skip if a learner would get none."""
        if self.declarations.learns and not len(self.task.train):
            raise Skip("it learns, and the data has no training puzzles for this task")
        train = self.task.make_examples(self.task.train, self._reads_pixels)
        return train, self.task.make_examples(self.task.val, self._reads_pixels)

    def prepare_problems(self) -> Problems:
        """Return the test split, without answers or labels."""
        return self.task.make_problems(self.task.test, self._reads_pixels)

    def fit_solver(
        self, build_solver: Callable[[], Solver], examples: tuple[Examples, Examples] | None = None
    ) -> Solver:
        """Return the result of `build_solver`, fitted on `examples` (by default the task's)."""
        with self.enter_solver() as runtime:
            solver = build_solver()
            if self.declarations.learns:
                solver.fit(*(examples or self.prepare_examples()), runtime)
        return solver

    def score_problems(self, solver: Solver, problems: Problems) -> NDArray[np.float64]:
        """Return the validated scores of the fitted `solver` on `problems`, (n, 8)."""
        # Seeded again, so that scores do not depend on where or when the solver was fitted.
        with self.enter_solver() as runtime:
            return validate_scores(solver.score(problems, runtime), len(problems))

    def evaluate_solver(self, solver: Solver, selection: Selection | None = None) -> Records:
        """Return the graded picks of the fitted `solver` on the test split, or on a `selection`."""
        problems, puzzles = self.prepare_problems(), self.task.test
        if selection is not None:
            problems, puzzles = problems[selection], puzzles[selection]
        return grade_scores(self.score_problems(solver, problems), puzzles)

    def explain_puzzle(self, solver: Solver, selection: Selection) -> list[Explanation]:
        """Return the explanations of the fitted `solver` for a `selection` of one test puzzle."""
        with self.enter_solver() as runtime:
            return solver.explain(self.prepare_problems()[selection], runtime)

    def read_external_versions(self, solver: Solver) -> Dependencies:
        """Return the dependencies on the external resources that `solver` has just used."""
        with self.enter_solver() as runtime:
            return make_external_dependencies(solver.get_external_versions(runtime))

    def describe_solver(self, solver: Solver) -> Description:
        """Return the validated description of `solver`, without NumPy types, which JSON lacks."""
        with self.enter_solver():
            text = json.dumps(asdict(solver.describe()), default=lambda value: value.tolist())
        fields = json.loads(text)
        for key, value in fields.items():
            annotation = get_annotation(Description, key)
            fields[key] = validate_value(f"Description.{key}", value, annotation)
        if any(np.ndim(np.array(matrix, float)) != 2 for matrix in fields["weights"].values()):
            raise TypeError("describe() must return weights as matrices")
        return Description(**fields)
