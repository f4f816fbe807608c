"""`induce` end to end: the formulas that it learns, its accuracy and its explanations."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import harness
from harness import Examples, InputError, Problems, Runtime, Skip
from harness.analysis.statistics import compute_paired_p_value
from harness.core.layout import CONSTELLATIONS, make_iraven_x_layout
from harness.data.generator import (
    I_RAVEN,
    UNFAMILIAR,
    Formula,
    RuleSet,
    Shift,
    SlotFormula,
    Step,
    generate,
)
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import RULES, Dataset
from harness.data.synthetic import get_default_dataset
from harness.tasks.noise import Misreading, Smoothing
from harness.tasks.registry import expand_task_ids, load_task
from solvers import induce
from solvers._induce.formulas import STORED_NAMES
from solvers._induce.model import FormulaMixture
from solvers.induce import Induce
from solvers.nvsa import Nvsa
from solvers.prae import Prae
from tests.helpers.cli import ROOT
from tests.helpers.official_data import load_official_puzzles, requires_official_data
from tests.helpers.tasks import make_pipeline, measure_accuracy, split_task

RUNTIME = Runtime()


def fit_solver(examples):
    solver = Induce()
    solver.fit(examples, examples[:0], RUNTIME)
    return solver


def get_formulas(solver):
    return {rule.formula.partition(": ")[2] for rule in solver.describe().rules}


def get_attribute_formulas(solver, attribute):
    rules = (rule.formula.partition(": ") for rule in solver.describe().rules)
    return {text for attributes, _, text in rules if attribute in attributes}


def make_examples(matrices, value_range):
    """Return n examples whose type, size and color are the `matrices`, (3n, row, column)."""
    cells = matrices.reshape(len(matrices) // 3, 3, -1).mT
    panels = np.pad(cells, [(0, 0), (0, 7), (0, 1)], "edge")[:, :, None, None]
    problems = Problems(
        make_iraven_x_layout(matrices.shape[-1], value_range), panels.astype(np.int16)
    )
    return Examples(problems, np.zeros(len(cells), int), {})


@cache
def fit_on_grid():
    task = split_task(generate("3x3", 1000))
    return fit_solver(task.make_examples(task.train)), task


def test_learns_exactly_the_i_raven_rules():
    solver, _ = fit_on_grid()
    assert get_formulas(solver) == {
        "b = a, c = b",
        *(f"b = a {step}, c = b {step}" for step in ("+ 1", "+ 2", "- 1", "- 2")),
        *(f"b = shift(a, {step:+}), c = shift(b, {step:+})" for step in (1, 2, -1, -2)),
        *(f"next row = row rotated {way} by 1" for way in ("left", "right")),
        *("c = a + b", "c = a - b", "c = a OR b", "c = a AND NOT b"),
    }
    assert "position: c = a OR b" in [rule.formula for rule in solver.describe().rules]
    assert 0 < solver.describe().parameters <= 5000


def test_learns_unfamiliar_rules_on_which_prae_and_nvsa_fail():
    task, solver = split_task(generate("3x3", 1500, rules=UNFAMILIAR)), Induce()
    assert measure_accuracy(solver, task) >= 98
    assert measure_accuracy(Prae(), task) < 50
    assert measure_accuracy(Nvsa(), task) < 50
    assert get_formulas(solver) == {
        *("c = 2a - b + 1", "c = b - a", "c = a + b - 2"),
        *("b = a + 3, c = b + 3", "b = a - 4, c = b - 4"),
        *("c = a XOR b", "c = a AND b", "c = b AND NOT a"),
        *(f"b = shift(a, {step:+}), c = shift(b, {step:+})" for step in (3, -4)),
    }


def make_linear_rule(p, q, k):
    return Formula(f"{p} {q} {k}", lambda a, b: p * a + q * b + k)


def sample_rule_set(rng):
    def sample_value_rules(domain):
        sampled = (
            make_linear_rule(*rng.integers(-3, 4, 2), rng.integers(-6, 10))
            if rng.random() < 0.75
            else Step(f"step {index}", int(rng.integers(-4, 5)))
            for index in range(99)
        )
        return [rule for rule in sampled if rule.supports_domain(domain)][: rng.integers(2, 6)]

    position = [
        *(
            SlotFormula(f"table {table}", lambda a, b, table=table: table >> (2 * a + b) & 1)
            for table in rng.choice(range(1, 15), 3, replace=False)
        ),
        *(Shift(f"shift {step}", int(step)) for step in rng.choice(range(-4, 5), 2, replace=False)),
    ]
    number, *others = map(sample_value_rules, (range(1, 10), range(1, 6), range(1, 7), range(10)))
    return RuleSet(number, position, *others)


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 40))]
)
def test_learns_random_rule_sets(seed):
    constellation = ("center", "2x2", "3x3", "left-right")[seed % 4]
    puzzles = generate(constellation, 2500, seed, sample_rule_set(np.random.default_rng(seed)))
    assert measure_accuracy(Induce(), split_task(puzzles)) >= 98


@given(st.integers(-3, 3), st.integers(-3, 3), st.integers(-5, 9))
def test_linear_relation_is_recovered_with_its_coefficients(p, q, k):
    pairs = [(a, b, 1) for a in range(10) for b in range(10) if 0 <= p * a + q * b + k < 10]
    assume(len(pairs) >= 20 and (p or q))  # with few pairs, other relations also hold
    task = split_task(
        generate("center", 100, rules=replace(I_RAVEN, color=[make_linear_rule(p, q, k)]))
    )
    rules = [rule.formula for rule in fit_solver(task.make_examples(task.train)).describe().rules]
    text = next(rule for rule in rules if "color" in rule).partition(": c = ")[2]
    code = re.sub(r"(\d)([ab])", r"\1*\2", text)
    assert [eval(code, {"a": a, "b": b}) for a, b in ((0, 0), (1, 0), (0, 1))] == [k, p + k, q + k]


def test_learns_nonlinear_rules():
    permutation = [6, 3, 0, 7, 4, 1, 8, 5, 2]
    rules = replace(
        I_RAVEN,
        number=[],
        position=[
            SlotFormula(
                "turn",
                lambda a, b: b[..., permutation],
                lambda a, b: (a[..., permutation] == b).all(-1),
            )
        ],
        type=[Formula("cycle", lambda a, b: b % 5 + 1, where=lambda a, b: b == a % 5 + 1)],
        size=[Formula("max", max), Formula("distance", lambda a, b: abs(a - b))],
        color=[Formula("clock", lambda a, b: (a + b) % 10)],
    )
    solver = Induce()
    assert measure_accuracy(solver, split_task(generate("3x3", 500, rules=rules))) >= 98
    assert get_formulas(solver) == {
        "each column moves slot 1 to 3, 2 to 6, 3 to 9, 4 to 2, 6 to 8, 7 to 1, 8 to 4, 9 to 7",
        "b = a + 1, c = b + 1 (mod 5)",
        *("c = max(a, b)", "c = |a - b|", "c = a + b (mod 10)"),
    }


@pytest.mark.parametrize("constellation", ["2x2", "3x3"])
def test_learns_functions_of_shifted_panels(constellation):
    def shift_slots(slots, step):
        return np.roll(slots, step, axis=-1)

    position = {
        "c = shift(a, +2)": lambda a, b: shift_slots(a, 2),
        "c = shift(b, -1)": lambda a, b: shift_slots(b, -1),
        "c = shift(a, +1) XOR b": lambda a, b: shift_slots(a, 1) ^ b,
        "c = shift(a, -1) OR shift(b, +1)": lambda a, b: shift_slots(a, -1) | shift_slots(b, 1),
    }
    rules = replace(I_RAVEN, number=[], position=[SlotFormula(*rule) for rule in position.items()])
    solver = Induce()
    assert measure_accuracy(solver, split_task(generate(constellation, 1000, rules=rules))) >= 98
    assert get_attribute_formulas(solver, "position") == set(position)
    assert not get_attribute_formulas(solver, "number")


def test_learns_shifts_between_rows():
    class VerticalShift(Shift):
        def sample_matrices(self, domain, n, rng):
            return super().sample_matrices(domain, n, rng).swapaxes(1, 2)

    # Mixed values would need a shift that preserves the count along a row.
    increment = [Step("up", 1)]
    rules, solver = (
        RuleSet([], [VerticalShift("down", 2)], increment, increment, increment),
        Induce(),
    )
    assert measure_accuracy(solver, split_task(generate("3x3", 300, rules=rules))) >= 98
    assert get_attribute_formulas(solver, "position") == {
        "row 2 = shift(row 1, +2), row 3 = shift(row 2, +2)"
    }


def test_learns_rules_of_two_equations():
    color = {
        "b = 2a, c = 3a": (lambda a, b: 3 * a, lambda a, b: b == 2 * a),
        "b = 9 - a, c = a": (lambda a, b: a, lambda a, b: b == 9 - a),
        "2b = a + 1, c = 9 - a": (lambda a, b: 9 - a, lambda a, b: 2 * b == a + 1),
    }
    rules = replace(I_RAVEN, color=[Formula(name, *rule) for name, rule in color.items()])
    solver = Induce()
    assert measure_accuracy(solver, split_task(generate("center", 500, rules=rules))) >= 98
    assert get_attribute_formulas(solver, "color") == set(color)


def test_learns_modulus_below_the_range():
    rules = replace(I_RAVEN, color=[Formula("five", lambda a, b: (a + b) % 5)])
    task = split_task(generate("center", 300, rules=rules))
    assert get_attribute_formulas(fit_solver(task.make_examples(task.train)), "color") == {
        "c = a + b (mod 5)"
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", [100, 106])
def test_modular_formula_does_not_mask_plain_relation(seed):
    rules = sample_rule_set(np.random.default_rng(seed))
    task = split_task(generate(("center", "2x2", "3x3")[seed % 4], 2000, seed, rules))
    assert not [
        text for text in get_formulas(fit_solver(task.make_examples(task.train))) if "mod" in text
    ]


def test_learns_invariant_sum_that_varies_between_puzzles():
    rng = np.random.default_rng(0)
    a, b = rng.integers(100, size=(2, 150, 3))
    matrices = np.stack([a, b, rng.integers(300, 900, (150, 1)) - a - 2 * b], axis=-1)
    assert get_formulas(fit_solver(make_examples(matrices, 1000))) == {
        "a + 2b + c is the same in each row"
    }


def test_separates_several_relations_on_ten_columns():
    rng = np.random.default_rng(0)
    weights = np.array([[1, -1] * 4 + [1], [2] + [0] * 7 + [-1], [0, 0, 1, 2, 3, 0, 0, 0, 0]])
    inputs = rng.integers(100, size=(270, 3, 9))
    last = inputs @ np.tile(weights, (90, 1))[..., None] + 400
    assert get_formulas(fit_solver(make_examples(np.dstack([inputs, last]), 1000))) == {
        "x10 = x1 - x2 + x3 - x4 + x5 - x6 + x7 - x8 + x9 + 400",
        "x10 = 2x1 - x9 + 400",
        "x10 = x3 + 2x4 + 3x5 + 400",
    }


@pytest.mark.parametrize("value_count", [1, 10])
def test_learns_no_rule_from_noise_or_constant_data(value_count):
    examples = make_examples(np.random.default_rng(0).integers(value_count, size=(900, 3, 3)), 9)
    solver = fit_solver(examples)
    assert not get_formulas(solver)
    assert np.isfinite(solver.score(examples.problems, RUNTIME)).all()


def test_uses_neither_rule_labels_nor_rule_names():
    solver, task = fit_on_grid()
    unlabeled = fit_solver(replace(task.make_examples(task.train), rules={}))
    problems = task.make_problems(task.test)
    assert np.array_equal(unlabeled.score(problems, RUNTIME), solver.score(problems, RUNTIME))
    entry_path = Path(induce.__file__)
    code = "".join(
        path.read_text() for path in [entry_path, *entry_path.parent.glob("_induce/*.py")]
    )
    assert not re.search(rf"""["']({"|".join(RULES)})["']|progression|distribute""", code)


@pytest.mark.parametrize("task", ["curve/out-in-grid/100", "ood/color-arithmetic", "unseen/type"])
def test_learns_from_few_puzzles_and_from_other_attributes(task):
    assert measure_accuracy(Induce(), load_task(task, get_default_dataset(1000))) >= 98


def test_formulas_transfer_to_wider_range_but_not_to_other_column_count():
    narrow, wide = (split_task(generate_iraven_x(10, size, count=500)) for size in (50, 1000))
    solver = Induce()
    assert measure_accuracy(solver, replace(narrow, test=wide.test)) == 100
    with pytest.raises(Skip, match="10 columns, not 3"):
        solver.score(narrow.make_problems(generate("3x3", 1)), RUNTIME)


def test_is_robust_to_confounders_and_smoothing():
    task, solver = split_task(generate_iraven_x(10, 1000, 10, count=500)), Induce()
    assert measure_accuracy(solver, replace(task, noise=Smoothing(0.51))) >= 99
    assert solver.learned["sharpness"] > 1
    assert not any("confounder" in rule.formula for rule in solver.describe().rules)


def test_pmfs_give_higher_accuracy_than_most_probable_values():
    def compute_correct(noise):
        task = replace(split_task(generate("center", 1000)), noise=noise)
        pipeline = make_pipeline(Induce(), task)
        return 1.0 * pipeline.evaluate_solver(pipeline.fit_solver(Induce)).correct

    gains = compute_correct(Misreading(0.1)) - compute_correct(Misreading(0.1, argmax_only=True))
    assert gains.mean() > 0
    assert compute_paired_p_value(gains) < 0.001


def test_explanation_has_rule_and_answer_value():
    rules = replace(I_RAVEN, number=[], position=[SlotFormula("or", lambda a, b: a | b)])
    task = split_task(generate("3x3", 50, rules=replace(rules, color=[Step("up", 2)])))
    for index in range(5):
        problem, answer = task.make_problems(task.test)[[index]], task.test.answers[index]
        explanations = {
            explanation.channel: explanation
            for explanation in fit_on_grid()[0].explain(problem, RUNTIME)
        }
        entities = problem.candidates[0, answer, 0]
        assert list(explanations) == ["position", "number", "type", "size", "color"]
        assert explanations["position"].rule == "c = a OR b"
        assert explanations["position"].prediction == "".join(
            str(int(t >= 0)) for t in entities[:, 0]
        )
        assert explanations["number"].rule == "see position"
        assert explanations["color"].rule == "b = a + 2, c = b + 2"
        assert explanations["color"].prediction == str(entities[:, 2].max())


def test_constant_matrix_is_explained_by_lowest_cost_formula():
    problem = Problems(CONSTELLATIONS["center"], np.ones((1, 16, 1, 1, 4), np.int16))
    assert {explanation.rule for explanation in fit_on_grid()[0].explain(problem, RUNTIME)} == {
        "b = a, c = b"
    }


def test_batch_size_does_not_change_scores(monkeypatch):
    solver, task = fit_on_grid()
    expected = solver.score(task.make_problems(task.test), RUNTIME)
    monkeypatch.setattr("solvers._induce.model._BATCH_SIZE", 70)
    assert np.array_equal(solver.score(task.make_problems(task.test), RUNTIME), expected)


def test_each_rule_is_named_by_its_category():
    names = {
        rule.formula.partition(": ")[2]: rule.name for rule in fit_on_grid()[0].describe().rules
    }
    assert all(names.values())
    assert names["c = a + b"] == "linear relation"
    assert names["c = a OR b"] == "Boolean function"


def test_scoring_before_fit_raises():
    _, task = fit_on_grid()
    with pytest.raises(InputError, match="fit it first"):
        Induce().score(task.make_problems(task.test), RUNTIME)


def test_saves_formula_classes_under_version_1_names():
    solver = harness.load(ROOT / "tests" / "fixtures" / "solvers_v1" / "induce_all_formulas.npz")
    state = FormulaMixture.from_state(solver.learned).to_state()
    np.testing.assert_equal(state, solver.learned)
    assert {name for name, *_ in state["formulas"]} == set(STORED_NAMES.values())


@requires_official_data
@pytest.mark.slow
@pytest.mark.parametrize(
    ("tasks", "min_accuracy", "min_mean"),
    [
        (["id"], 99.5, 99.85),
        (["ood"], 99.8, 99.8),
        ([f"curve/{name}/100" for name in CONSTELLATIONS], 95, 99),
        (["x/range-1000", "x/50-to-1000"], 99.5, 99.5),
        (["x/confounders"], 99, 99),
    ],
)
def test_reaches_target_accuracy_on_official_data(tasks, min_accuracy, min_mean):
    data = Dataset("official", "I-RAVEN", tuple(CONSTELLATIONS), cache(load_official_puzzles))
    data = None if tasks[0].startswith("x/") else data  # those tasks generate their own puzzles
    accuracies = [
        measure_accuracy(Induce(), load_task(task, data)) for task in expand_task_ids(tasks)
    ]
    assert min(accuracies) >= min_accuracy
    assert np.mean(accuracies) >= min_mean
