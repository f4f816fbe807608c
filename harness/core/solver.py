"""The interface that every reasoner implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from harness.core import parameters
from harness.core.problems import Examples, Problems
from harness.errors import make_choice_error

Scores = NDArray[np.floating]
"""(n, 8), higher is better. A row of -inf is an abstention."""

Role = Literal["reasoner", "chance", "context-blind", "ceiling", "language-model"]

TRANSPORT = {"transport": True}
"""Field metadata for a parameter that cannot change a score, so that changing it reruns nothing."""

_FITTED_MARK = "_is_fitted_by_harness"


@dataclass(frozen=True)
class Runtime:
    """The execution context of one job. Either directory may be None, or not yet exist.

    Attributes:
        seed: The seed for all of the solver's randomness.
        device: "cpu", "cuda" or "cuda:N".
        cache: A directory that all jobs on a machine share.
        checkpoints: A directory for this job only. It is kept if the job is killed or fails.
        force: Whether the user asked for new results, so that cached ones must not be used.
    """

    seed: int = 0
    device: str = "cpu"
    cache: Path | None = None
    checkpoints: Path | None = None
    force: bool = False


# The field names of LearnedRule and Description are stored in result files.
@dataclass(frozen=True)
class LearnedRule:
    """A row of the table of learned rules: a `formula`, its `simplified` form, and its `name`."""

    formula: str
    simplified: str = ""
    name: str = ""


@dataclass(frozen=True)
class Description:
    """A solver's metadata after a job, for the tables. Every field is optional.

    Attributes:
        parameters: The number of trainable parameters.
        epochs: The number of training epochs.
        approach: "predictive" or "selective".
        method: What the solver's parameters do not determine, such as how an LLM was queried.
        rules: The learned rules.
        weights: Matrices to plot, by name.
        usage: Counts of consumed resources, such as requests and tokens, by name.
    """

    parameters: int | None = None
    epochs: int | None = None
    approach: str = ""
    method: str = ""
    rules: list[LearnedRule] = field(default_factory=list)
    weights: dict[str, list[list[float]]] = field(default_factory=dict)
    usage: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Explanation:
    """The `rule` that a solver found on one `channel` of one puzzle, and its `prediction`."""

    channel: str
    rule: str
    prediction: str


class Solver(ABC):
    """A reasoner. Subclass it as a dataclass: the fields are its parameters.

    Only `score` is required. Parameters are validated against their annotations.

    Attributes:
        reads: The solver's input. With "pixels" it is given no attributes.
        report_role: How the tables treat the solver. "chance" and "context-blind" are controls, and
            a high "context-blind" accuracy is reported as an answer leak. "ceiling" is optimal on
            exact input. "language-model" is listed in Table A3.
        report_columns: Extra columns of Table A3, as {heading: parameter name}.
        few_shot_arguments: For a "language-model" with a `shots` parameter, the other arguments of
            the rows that the config key `shots` adds.
    """

    reads: ClassVar[Literal["attributes", "pixels"]] = "attributes"
    report_role: ClassVar[Role] = "reasoner"
    report_columns: ClassVar[Mapping[str, str]] = {}
    few_shot_arguments: ClassVar[Mapping[str, str]] = {}

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        if cls.__init__ is object.__init__ and (args or kwargs):
            raise TypeError(f"{cls.__name__}() takes no arguments: decorate it with @dataclass")
        # Not in __post_init__, which subclasses override and may use to convert a field.
        with suppress(TypeError):  # __init__ reports a wrong signature
            call = signature(cls.__init__).bind_partial(None, *args, **kwargs)
            parameters.validate_arguments(cls, call.arguments)
        return super().__new__(cls)

    @abstractmethod
    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        """Score the candidates of each puzzle.

        Args:
            problems: n puzzles.
            runtime: The job's seed, device and directories.

        Returns:
            An (n, 8) array in which higher is better. A row of -inf is an abstention.
        """

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:  # noqa: B027
        """Learn from solved puzzles.

        The solver can be saved if its attributes hold arrays, numbers, strings, or lists and
        string-keyed dicts of them.

        Args:
            train: The training split, which is never empty.
            val: The validation split for model selection, which may be empty.
            runtime: The job's seed, device and directories.
        """

    @property
    def learns(self) -> bool:
        """Whether `fit` is called, and therefore whether a training split is required."""
        return type(self).fit is not Solver.fit

    def describe(self) -> Description:
        """Return the solver's metadata. Called after `score`."""
        return Description()

    def explain(self, problem: Problems, runtime: Runtime) -> list[Explanation]:
        """Return an explanation per channel of `problem`, a batch of one, under `runtime`."""
        return []

    def preflight(self, runtime: Runtime) -> None:  # noqa: B027
        """Check `runtime` and external resources before any job. An InputError stops the run."""

    def get_external_versions(self, runtime: Runtime) -> dict[str, str]:
        """Identify what the scores depend on outside this machine, such as a served model.

        It is called after `score`, and on a new instance before a stored result is reused.

        Args:
            runtime: The job's seed, device and directories.

        Returns:
            Each resource's version, by name. A job is redone when one changes.
        """
        return {}

    def estimate(self, train: Examples, problems: Problems, runtime: Runtime) -> dict[str, int]:
        """Estimate a job's usage for `--dry-run`, without consuming anything.

        Args:
            train: The training split.
            problems: The test split.
            runtime: The job's seed, device and directories.

        Returns:
            Counts by resource name, such as requests and tokens.
        """
        return {}

    def state(self) -> dict[str, Any]:
        """Return what `harness.save` stores: by default, every attribute that is no parameter."""
        excluded = {*parameters.get_fields(self), _FITTED_MARK}
        return {name: value for name, value in vars(self).items() if name not in excluded}

    def restore(self, state: dict[str, Any]) -> None:
        """Load `state`, as returned by `state()`, into a new instance."""
        vars(self).update(state)


def mark_fitted(solver: Solver) -> None:
    """Make a run score `solver` and its copies as they are, without fitting them."""
    vars(solver)[_FITTED_MARK] = True


def is_fitted(solver: Solver) -> bool:
    """Return whether `solver` was passed to `mark_fitted`."""
    return _FITTED_MARK in vars(solver)


@dataclass(frozen=True)
class Declarations:
    """A solver's `reads`, `report_role` (`role`), `report_columns` (`columns`) and `learns`."""

    reads: str = "attributes"
    role: Role = "reasoner"
    columns: Mapping[str, str] = field(default_factory=dict)
    learns: bool = False

    @classmethod
    def from_solver(cls, solver: Solver) -> "Declarations":
        """Return the declarations of `solver`. Raise InputError if they or a field are invalid."""
        parameters.validate_constraints(solver)
        for name in Solver.__annotations__:
            if (value := getattr(solver, name)) != getattr(Solver, name):
                parameters.validate_value(name, value, parameters.get_annotation(Solver, name))
        fields = parameters.get_fields(solver)
        for name in set(solver.report_columns.values()) - fields.keys():
            raise make_choice_error("parameter in report_columns", name, fields)
        return cls(solver.reads, solver.report_role, dict(solver.report_columns), solver.learns)
