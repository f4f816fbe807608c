"""Every size that a user can give has a documented upper bound, and is refused above it."""

import importlib
import re
from typing import get_args

import pytest
from annotated_types import Le

import harness
from harness import InputError, Problems, Skip, Solver
from harness.core import limits
from harness.core.parameters import get_annotation, get_fields
from harness.data.generator import generate
from harness.plugins.specs import parse_specs
from harness.runner.settings import load_settings
from solvers import _limits as solver_limits
from solvers.scl import Scl
from solvers.vrf import LearnVRF
from tests.helpers.cli import ROOT, run_harness
from tests.helpers.raven_files import CENTER
from tests.helpers.tasks import split_task

pytestmark = pytest.mark.usefixtures("in_empty_directory")
HUGE = 10**9
DOCS = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")


def make_sweep(parameter_count, value_count):
    values = ",".join(map(str, range(1, value_count + 1)))
    return f"a[{','.join(f'p{index}=[{values}]' for index in range(parameter_count))}]"


def assert_refused(limit, function, /, *args, **kwargs):
    with pytest.raises(InputError, match=rf"(at most|equal to) ({limit}|{limit:,})\b") as caught:
        function(*args, **kwargs)
    assert len(str(caught.value)) < 1000


def flatten_annotation(annotation):
    return [annotation, *(x for part in get_args(annotation) for x in flatten_annotation(part))]


@pytest.mark.parametrize(
    ("name", "limit"),
    [("seeds", 10_000), ("jobs", 1024), ("limit", 10**7), ("timeout", 10**6), ("shots", 1000)],
)
def test_run_option_is_bounded_as_an_argument_and_in_a_config(tmp_path, name, limit):
    valid, invalid = ([n] if name == "shots" else n for n in (limit, limit + 1))
    load_settings(**{name: valid})
    assert_refused(limit, harness.dry_run, **{name: invalid})
    (tmp_path / "c.toml").write_text(f"{name} = {invalid}")
    assert_refused(limit, harness.dry_run, config="c.toml")


def test_command_line_refuses_a_size_above_its_limit(tmp_path):
    error = run_harness("run", "--seeds", HUGE, cwd=tmp_path, status=2).stderr
    assert error == f"error: seeds must be less than or equal to 10000, not {HUGE}\n"
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("solvers", "limit"),
    [
        pytest.param(make_sweep(6, 10), 10_000, id="sweep"),
        pytest.param(make_sweep(5000, 2), 10_000, id="astronomical sweep"),
        pytest.param(",".join([make_sweep(4, 10)] * 500), 10_000, id="several sweeps"),
        pytest.param([make_sweep(4, 10), "chance"], 10_000, id="several arguments"),
        pytest.param("a" * 100_001, 100_000, id="length"),
        pytest.param("a[x=" + "[" * 5000 + "]" * 5001, 20, id="nesting"),
    ],
)
def test_specs_are_bounded_before_expansion(solvers, limit):
    assert_refused(limit, harness.dry_run, solvers)


def test_long_spec_within_the_limit_is_parsed_or_refused():
    assert len(parse_specs(make_sweep(4, 10))) == 10_000
    with pytest.raises(InputError, match="rules must be a valid integer"):
        harness.fit(f"vrf[rules={'-' * 20_000}1]")


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        pytest.param("solvers = " + "[" * 5000 + "]" * 5000, 20, id="arrays"),
        pytest.param("solvers = " + "{a = " * 5000 + "1" + "}" * 5000, 20, id="tables"),
        pytest.param('"a".' * 50_000 + "a = 1", 20, id="dotted key"),
        pytest.param("#" * 2**18 + "\n", 2**18, id="size"),
        pytest.param(f"solvers = {[make_sweep(4, 10)] * 1000}", 10_000, id="sweeps"),
        pytest.param(
            f"solvers = [{{name = 'a', x = {[1] * 1000}, y = {[1] * 1000}}}]", 10_000, id="table"
        ),
        pytest.param(f"shots = {[1] * 1001}", 1000, id="shots"),
        pytest.param(f"tasks = {['id'] * 10_001}", 10_000, id="tasks"),
    ],
)
def test_config_is_bounded(tmp_path, text, limit):
    (tmp_path / "c.toml").write_text(text)
    assert_refused(limit, harness.dry_run, config="c.toml")


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_strings_and_comments_do_not_count_as_nesting(tmp_path, quote):
    text = "[." * 30
    (tmp_path / "c.toml").write_text(f"out = {quote}{text}{quote}  # it's {text}\nseeds = 2")
    assert load_settings("c.toml").out.name == text


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"count": HUGE, "constellations": "center"}, 10**7),
        ({"count": 2_000_000}, 1_111_533),
        ({"columns": HUGE}, 100),
        ({"value_range": HUGE}, 32_000),
        ({"confounders": HUGE}, 1000),
        ({"count": 10**6, "columns": 100}, 20_000_000),
        ({"columns": 100, "confounders": 1000}, 6966),
    ],
)
def test_generated_data_is_bounded(options, limit):
    assert_refused(limit, harness.generate_data, "out.npz", **options)


def test_generator_and_json_export_are_bounded(monkeypatch):
    assert_refused(10**7, generate, "center", HUGE)
    monkeypatch.setattr("harness.data.formats.json_writer.MAX_JSON_LEVEL_COUNT", 1000)
    assert_refused(1000, harness.generate_data, "out", count=10, columns=10)


def test_task_numbers_and_test_puzzles_are_bounded():
    assert_refused(10**7, harness.dry_run, "chance", f"curve/center/{100 * HUGE}")
    assert_refused(100, harness.dry_run, "chance", "smooth/0." + "5" * 5000)
    assert_refused(10**7, harness.evaluate, LearnVRF(), limit=HUGE)
    with pytest.raises(InputError, match=r"unknown task.*x/range-1000,"):
        harness.dry_run("chance", f"x/range-{HUGE}")
    with pytest.raises(InputError, match="has no test puzzle"):
        harness.show(puzzle=10**30)
    with pytest.raises(InputError, match=str(limits.MAX_SEED)):
        harness.show(seed=10**30)


@pytest.mark.parametrize("method", [Problems.images, Problems.distinct_images])
def test_images_are_bounded(method):
    problems = split_task(CENTER).make_problems(generate("2x2", 100))
    assert_refused(4096, method, problems, 100_000)
    assert_refused(16 * 2**30, method, problems, 4096)


def test_every_integer_parameter_of_a_built_in_solver_has_a_documented_bound():
    for name in {path.stem for path in (ROOT / "solvers").glob("[!_]*.py")}:
        module = importlib.import_module(f"solvers.{name}")
        (solver_class,) = (
            item
            for item in vars(module).values()
            if isinstance(item, type) and issubclass(item, Solver)
            if item.__module__ == module.__name__
        )
        for key in get_fields(solver_class):
            if int in (parts := flatten_annotation(get_annotation(solver_class, key))):
                (limit,) = (part.le for part in parts if isinstance(part, Le))
                assert re.search(rf"`{name}`.*\| `{key}` \| {limit:,} \|", DOCS)
                assert_refused(limit, solver_class, **{key: limit + 1})
                assert_refused(limit, harness.dry_run, f"{name}[{key}={HUGE}]")


@pytest.mark.parametrize(
    ("spec", "limit"),
    [
        ("vrf[restarts=10000,epochs=10000]", 10**6),
        ("arlc[restarts=10000,epochs=10000]", 10**6),
        ("mlp[batch_size=1000000,width=10000]", 10**9),
        ("scl[size=1024,batch_size=1000]", 10**7),
    ],
)
def test_product_of_solver_parameters_is_bounded(spec, limit):
    assert_refused(limit, harness.dry_run, spec)


def test_parameter_assigned_after_construction_is_bounded():
    solver = Scl()
    solver.size = 100_000
    assert_refused(1024, harness.dry_run, solver)


@pytest.mark.slow
def test_mlp_skips_data_for_which_it_has_too_many_weights():
    data = harness.generate_data(count=10, value_range=32_000)
    with pytest.raises(Skip, match="the limit is 1,000,000,000"):
        harness.fit("mlp[width=10000]", data=data)


def test_every_limit_is_documented():
    for name, limit in (vars(limits) | vars(solver_limits)).items():
        assert not name.startswith("MAX_") or f"| {limit:,}" in DOCS, name
