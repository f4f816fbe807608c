"""Jobs and their results. The field names are stored: a change needs a migration."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness.core.solver import Description, Role
from harness.utils.hashing import compute_hash

PROTOCOL_VERSION = 1
"""The version of what solvers receive and how they are graded. Raising it outdates all results."""

ABSTAINED = -1

Construction = Literal["spec", "instance", "fitted"]


@dataclass(frozen=True)
class Job:
    """One solver on one task with one seed, as plain data.

    Attributes:
        solver: The row's label, such as `vrf[epochs=1]`.
        task: The task id.
        seed: The solver's seed.
        name: The solver's name without parameters.
        parameters: All parameters that can change a score, including defaults.
        reads: "attributes" or "pixels".
        role: The solver's `report_role`.
        columns: The values of the solver's `report_columns`, by heading.
        code: A hash of the solver's code (and state, for an instance) and PROTOCOL_VERSION.
        revision: Like `code`, but equal for all instances of a class. It detects edits.
        origin: A hash of where the solver is defined, which edits do not change.
        device: "cpu", "cuda" or "cuda:N".
        data: The dataset's display name.
        benchmark: The dataset's benchmark, or "unknown".
        data_fingerprint: A hash of the whole dataset. Results that share it can share a table.
        limit: The maximum number of test puzzles, or None.
        task_fingerprint: A hash of the task's three splits and noise.
        test_fingerprint: A hash of the test split, which names its stored copy.
        broken: Whether the solver could not be built, so that its declarations are unknown.
        construction: How the solver was given: as a "spec", as an "instance", or as an instance
            that is already "fitted", and that the job does not fit.
        data_warnings: The warnings about the dataset.
        held_out_rules: The rules of the task's test puzzles that its training split lacks, although
            the task does not hold them out itself.
    """

    solver: str
    task: str
    seed: int
    name: str
    parameters: dict[str, Any]
    reads: str
    role: Role
    columns: dict[str, Any]
    code: str
    revision: str
    origin: str
    device: str
    data: str
    benchmark: str
    data_fingerprint: str
    limit: int | None
    task_fingerprint: str
    test_fingerprint: str
    broken: bool = False
    construction: Construction = "spec"
    data_warnings: list[str] = field(default_factory=list)
    held_out_rules: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        """A hash that is equal for jobs with the same result, whatever their display names."""
        solver = self.code, self.parameters, self.device
        return compute_hash(*solver, self.task, self.task_fingerprint, self.seed)


@dataclass(frozen=True, eq=False)
class Records:
    """One row per test puzzle, in the task's order.

    Attributes:
        puzzle: The puzzle ids, (n,).
        answer: The correct candidates, (n,).
        pick: The chosen candidates, or ABSTAINED, (n,).
        tied: Whether several candidates had the highest score, (n,).
        scores: The solver's scores, (n, 8).
    """

    puzzle: NDArray[np.int64]
    answer: NDArray[np.int64]
    pick: NDArray[np.int64]
    tied: NDArray[np.bool_]
    scores: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.puzzle)

    @property
    def correct(self) -> NDArray[np.bool_]:
        """Whether each pick is the answer, (n,)."""
        return self.pick == self.answer

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """Return the columns of a flat table, with the scores as `score_0` to `score_7`."""
        names = "puzzle", "answer", "pick", "correct", "tied"
        scores = {f"score_{candidate}": column for candidate, column in enumerate(self.scores.T)}
        return {name: getattr(self, name) for name in names} | scores


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of a job.

    Attributes:
        job: The job.
        status: Only a job that is "done" has `records`.
        records: The graded picks.
        message: One line on why the job was skipped or failed.
        traceback: The traceback of a failure.
        fit_seconds: The duration of the fit, also if it was reused.
        score_seconds: The duration of scoring and grading.
        description: The solver's metadata.
        provenance: Library versions, the device and the time of completion.
        is_fit_reused: Whether another job's fit was used, so that totals omit `fit_seconds`.
        is_seed_dependent: Whether another seed can give other scores.
        dependencies: What the job read (see `results.dependencies`), or None if not recorded.
    """

    job: Job
    status: Literal["done", "skipped", "failed"]
    records: Records | None = None
    message: str = ""
    traceback: str = ""
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    description: Description = field(default_factory=Description)
    provenance: dict[str, str] = field(default_factory=dict)
    is_fit_reused: bool = False
    is_seed_dependent: bool = True
    dependencies: dict[str, str] | None = None
