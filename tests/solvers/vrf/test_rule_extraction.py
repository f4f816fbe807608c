"""The formulas and names that are extracted from given weights."""

import numpy as np
import pytest

from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from solvers._vrf.rule_extraction import extract_rules, infer_rule_names
from solvers._vrf.templates import make_arlc_template, make_programmed_rules, make_vrf_template
from tests.helpers.tasks import split_task

SYMBOLS = ["a11", "a12", "a13", "a21", "a22", "a23", "a31", "a32", "e"]


def make_vrf_weights(formulas):
    """Return one-hot weights for `formulas`, each of which is a string of six symbols."""
    inputs = [[list(map(SYMBOLS.index, formula.split()))] * 3 for formula in formulas]
    return np.eye(9, dtype=np.float32)[inputs]


def infer_names(template, weights, puzzles):
    task = split_task(puzzles)
    train = task.make_examples(task.train)
    return infer_rule_names(template, weights, train, train.problems.channels)


def test_formulas_of_table_4_are_simplified_and_named():
    """Two cover more rules than the paper lists: they add the first row's step, which may be 0."""
    left = "distribute three, left & progression & constant"
    table = [
        ("a32 a11 a31 e a12 a32", "a11 + a31 - a12", "distribute three, right & constant"),
        ("a32 a12 a23 a23 e a11", "a12 + a32 - a11", left),
        ("a32 a31 a31 e a31 e", "a31 + a32", "arithmetic plus"),
        ("a32 a32 a31 a32 a32 a32", "a31 - a32", "arithmetic minus"),
        ("a13 a31 a32 e a32 a11", "a13 + a31 - a11", "progression & constant"),
    ]
    template, weights = make_vrf_template(), make_vrf_weights([row[0] for row in table])
    names = infer_names(template, weights, generate("center", 2000))
    rules = extract_rules(template, weights, names)
    assert rules[0].formula == "(a32 ⊛ a11 ⊛ a31) ⊗ (e ⊛ a12 ⊛ a32)"
    assert [(rule.simplified, rule.name) for rule in rules] == [row[1:] for row in table]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a32 a32 e a31 e e", "2·a32 - a31"),
        ("e e e a11 a12 a12", "- a11 - 2·a12"),
        ("a11 e e a11 e e", "0"),
    ],
)
def test_sums_show_coefficients_and_signs(formula, expected):
    (rule,) = extract_rules(make_vrf_template(), make_vrf_weights([formula]), [""])
    assert rule.simplified == expected


@pytest.mark.parametrize("columns", [3, 10])
def test_programmed_rules_match_their_names(columns):
    puzzles = generate_iraven_x(columns, 1000, count=500)
    weights, names = make_programmed_rules(columns)
    assert infer_names(make_arlc_template(columns), weights, puzzles) == names
