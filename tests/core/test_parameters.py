"""One validation of parameters and declarations, for specs, instances and loaded files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import pytest

import harness
from harness import InputError, Solver
from harness.core.parameters import PositiveFloat, PositiveInt
from harness.plugins.solver_config import parse_arguments
from harness.plugins.specs import parse_specs
from solvers.llm import Llm
from tests.helpers.cli import write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory")


@dataclass
class Typed(Solver):
    count: PositiveInt
    rate: float | None = None
    scale: PositiveFloat = 1.0
    name: str | None = ""
    enabled: bool = True
    mode: Literal["a", "b"] = "a"
    sizes: tuple[int, ...] = ()
    path: Path = Path()
    anything: Any = None
    depth: int = None
    unresolved: "OnlyForTypeCheckers" = None  # noqa: F821

    def score(self, problems, runtime):
        return np.zeros((len(problems), 8))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rate=1e-4", 1e-4),
        ("rate=1", 1.0),
        ("rate=none", None),
        ("name=007", "007"),
        ("name=7", "7"),
        ("name=true", "true"),
        ("name=\"'a'\"", "'a'"),
        ("enabled=FALSE", False),
        ("mode=b", "b"),
        ("sizes='[1,2]'", (1, 2)),
        ("path=5", Path("5")),
        ("anything=\"'a'\"", "a"),
        ("anything={1:2}", {1: 2}),
        ("unresolved=2", 2),
    ],
)
def test_spec_text_takes_the_annotated_type(text, expected):
    arguments = parse_arguments(Typed, *parse_specs(f"t[count=3,{text}]"))
    assert repr(list(arguments.values())) == repr([3, expected])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t", "needs a value for count"),
        ("t[count=1.5]", "t: count must be a valid integer, not '1.5'"),
        ("t[count=True]", "count must be a valid integer"),
        ("t[count=0]", "count must be greater than 0"),
        ("t[count=1,rate=nan]", "rate must be a valid number"),
        ("t[count=1,scale=inf]", "scale must be a finite number"),
        ("t[count=1,enabled=maybe]", "enabled must be a valid boolean"),
        ("t[count=1,mode=c]", "mode must be 'a' or 'b'"),
        ("t[count=1,sizes=5]", "a valid tuple in quotes"),
        ("t[count=1,sizes='(1.5,)']", "sizes must be a valid integer"),
        ("t[cont=1]", "choose from: count, rate, scale"),
    ],
)
def test_invalid_spec_names_the_parameter_and_the_requirement(text, message):
    with pytest.raises(InputError, match=message):
        parse_arguments(Typed, *parse_specs(text))


def call_entry_points(solver):
    """Return the error message of each function that takes a solver."""
    calls = [harness.run, harness.dry_run, harness.check, harness.fit, harness.show]
    messages = set()
    for call in calls + [harness.evaluate] * isinstance(solver, Solver):
        with pytest.raises(InputError) as error:
            call(solver)
        messages.add(str(error.value))
    return messages


@pytest.mark.parametrize(
    ("name", "value"),
    [("mode", "A"), ("mode", None), *(("count", value) for value in (0, "3", True, 1.5, 2.0))],
)
def test_invalid_value_is_refused_in_instances_and_loaded_files(name, value):
    with pytest.raises(InputError, match=f"{name} must be") as error:
        Typed(**{"count": 1, name: value})
    solver = Typed(1)
    setattr(solver, name, value)
    assert call_entry_points(solver) == {str(error.value)}

    harness.save(solver, "saved.npz")
    with pytest.raises(InputError, match=f"{name} must be"):
        harness.load("saved.npz", Typed)


def test_saved_file_with_an_unknown_parameter_is_refused():
    harness.save(Typed(1), "saved.npz")
    header = json.loads(np.load("saved.npz")["header"].item())
    header["parameters"]["dict"]["width"] = 1
    np.savez("saved.npz", header=json.dumps(header))
    with pytest.raises(InputError, match=r"unknown Typed parameter in saved\.npz 'width'"):
        harness.load("saved.npz", Typed)


def test_positional_arguments_are_validated():
    with pytest.raises(InputError, match="count must be greater than 0"):
        Typed(0)


def test_arguments_without_the_dataclass_decorator_are_refused():
    class Undecorated(Solver):
        width: int = 1
        score = Typed.score

    with pytest.raises(TypeError, match="takes no arguments"):
        Undecorated(width=5)


class Predictor(Protocol):
    def predict(self): ...


def test_values_that_research_code_passes_are_accepted_unchanged():
    @dataclass
    class Converting(Typed):
        cls: np.float32 = None
        model: Predictor | None = None

        def __post_init__(self):
            self.name, self.depth = [self.name], 0.25

    solver = Converting(
        np.int64(2),
        1,
        name=Path("a"),
        sizes=[1],
        path="b",
        depth=None,
        cls=np.float32(2),
        model=object(),
    )
    assert (solver.sizes, solver.path) == ([1], "b")
    assert len(harness.evaluate(solver, limit=2)) == 2


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("reads = 'images'", "reads must be 'attributes' or 'pixels', not 'images'"),
        ("reads: str = 'Pixels'", "reads must be 'attributes' or 'pixels', not 'Pixels'"),
        ("report_role = 'control'", "report_role must be 'reasoner', 'chance'"),
        ("report_columns = {'W': 'width'}", "unknown parameter in report_columns 'width'"),
        ("report_columns = ['mode']", "report_columns must be"),
    ],
)
def test_invalid_declaration_is_refused_by_every_entry_point(declaration, message, tmp_path):
    (actual,) = call_entry_points(write_plugin(tmp_path / "p.py", fields=declaration))
    assert actual.startswith(message)


@pytest.mark.parametrize("url", [["http://127.0.0.1/?key=SECRET"], b"http://127.0.0.1/?key=SECRET"])
def test_value_of_a_field_without_repr_is_not_quoted(url):
    with pytest.raises(InputError, match=r"^base_url must be a valid string$"):
        Llm("m", base_url=url)
