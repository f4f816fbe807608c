"""Each formula class, compared with a brute-force enumeration of the matrices."""

from itertools import product

import numpy as np
import pytest

from harness import Belief, Channel
from solvers._induce import formulas
from solvers._induce.kernel import compute_probabilities
from solvers._induce.likelihood import compute_ratios

SLOT_COUNT = 4


def apply_to_rows(predicate):
    return lambda rows: all(predicate(*row) for row in rows)


def apply_to_slot_sets(predicate):
    def decode_slots(value):
        return {slot for slot in range(SLOT_COUNT) if f"{value:04b}"[slot] == "1"}

    return apply_to_rows(lambda *row: predicate(*map(decode_slots, row)))


def shift_slots(occupied, step):
    return {(slot + step) % SLOT_COUNT for slot in occupied}


def permute_slots(occupied):
    return {{0: 1, 1: 3, 3: 2, 2: 0}[slot] for slot in occupied}


# For each formula text: the formula, a predicate for the text, and a matrix that satisfies it.
CASES = {
    "no rule": (formulas.NoRule(3), lambda rows: True, "314 159 265"),
    "b = a + 2, c = b - 1": (
        formulas.Steps(3, (2, -1)),
        apply_to_rows(lambda a, b, c: b == a + 2 and c == b - 1),
        "021 354 132",
    ),
    "b = a + 1, c = b + 1 (mod 3)": (
        formulas.Steps(3, (1, 1), 3),
        apply_to_rows(lambda a, b, c: (b - a) % 3 == (c - b) % 3 == 1),
        "012 201 120",
    ),
    "next row = row rotated left by 1": (
        formulas.Reordering(3, (1, 2, 0, 2, 0, 1)),
        lambda rows: all(rows[i + 1] == (*rows[i][1:], rows[i][0]) for i in (0, 1)),
        "147 471 714",
    ),
    "row 2 = (b, a, c), row 3 = (c, b, a)": (
        formulas.Reordering(3, (1, 0, 2, 2, 1, 0)),
        lambda rows: rows[1] == (rows[0][1], rows[0][0], rows[0][2]) and rows[2] == rows[0][::-1],
        "147 417 741",
    ),
    "2c = 3a - b + 1": (
        formulas.Relation(3, (-3, 1, 2, 1)),
        apply_to_rows(lambda a, b, c: 2 * c == 3 * a - b + 1),
        "102 232 343",
    ),
    "c = a - b + 1 (mod 3)": (
        formulas.Relation(3, (-1, 1, 1, 1), 3),
        apply_to_rows(lambda a, b, c: (a - b + 1 - c) % 3 == 0),
        "022 200 111",
    ),
    "b = 2 - a, c = a": (
        formulas.Line(3, (1, -1, 1, 2, 0)),
        apply_to_rows(lambda a, b, c: b == 2 - a and c == a),
        "020 111 202",
    ),
    "2b = a + 2, c = 2a": (
        formulas.Line(3, (2, 1, 4, 2, 0)),
        apply_to_rows(lambda a, b, c: 2 * b == a + 2 and c == 2 * a),
        "010 224 438",
    ),
    "a - b + c is the same in each row": (
        formulas.Invariant(3, (1, -1, 1)),
        lambda rows: len({a - b + c for a, b, c in rows}) == 1,
        "123 002 541",
    ),
    "c = max(a, b)": (
        formulas.BinaryFunction(3, (0,)),
        apply_to_rows(lambda a, b, c: c == max(a, b)),
        "122 313 444",
    ),
    "c = min(a, b)": (
        formulas.BinaryFunction(3, (1,)),
        apply_to_rows(lambda a, b, c: c == min(a, b)),
        "121 311 444",
    ),
    "c = |a - b|": (
        formulas.BinaryFunction(3, (2,)),
        apply_to_rows(lambda a, b, c: c == abs(a - b)),
        "121 312 440",
    ),
    "c = a * b": (
        formulas.BinaryFunction(3, (3,)),
        apply_to_rows(lambda a, b, c: c == a * b),
        "122 326 400",
    ),
    "b = shift(a, +1), c = shift(b, -2)": (
        formulas.Shifts(3, (1, -2)),
        apply_to_slot_sets(lambda a, b, c: b == shift_slots(a, 1) and c == shift_slots(b, -2)),
        "841 396 182",
    ),
    "row 2 = shift(row 1, +1), row 3 = shift(row 2, +2)": (
        formulas.RowShifts(3, (1, 2)),
        lambda rows: apply_to_slot_sets(
            lambda a, b, c: b == shift_slots(a, 1) and c == shift_slots(b, 2)
        )(zip(*rows, strict=True)),
        "831 498 162",
    ),
    "c = shift(a, +1)": (
        formulas.ShiftedLogic(3, (12, 1, 0)),
        apply_to_slot_sets(lambda a, b, c: c == shift_slots(a, 1)),
        "874 359 1f8",
    ),
    "c = shift(a, +2) AND NOT shift(b, -1)": (
        formulas.ShiftedLogic(3, (4, 2, -1)),
        apply_to_slot_sets(lambda a, b, c: c == shift_slots(a, 2) - shift_slots(b, -1)),
        "c11 f39 729",
    ),
    "each column moves slot 1 to 2, 2 to 4, 3 to 1, 4 to 3": (
        formulas.SlotPermutation(3, (1, 3, 0, 2)),
        apply_to_slot_sets(lambda a, b, c: b == permute_slots(a) and c == permute_slots(b)),
        "841 c53 969",
    ),
    "c = a AND NOT b": (
        formulas.Logic(3, (4,)),
        apply_to_slot_sets(lambda a, b, c: c == a - b),
        "c48 f3c 761",
    ),
}


@pytest.mark.parametrize("text", CASES)
def test_probability_is_sum_over_matrices_that_satisfy_formula_text(text):
    formula, predicate, example = CASES[text]
    assert str(formula) == text
    rng = np.random.default_rng(0)
    example_values = np.array([int(digit, 16) for digit in example.replace(" ", "")])
    example_values = np.r_[
        example_values, example_values[-1] + 1 & 15
    ]  # two candidates for the last cell
    for _ in range(3):
        values = np.stack(
            [example_values, np.abs(example_values + rng.integers(-1, 2, 10)) & 15], axis=-1
        )
        weights = rng.dirichlet([1, 1], 10)
        expected = np.zeros(2)
        for candidate, *support_indices in product(range(2), repeat=10):
            cells = [*range(8), 8 + candidate], support_indices
            if predicate([tuple(row) for row in values[cells].reshape(3, 3).tolist()]):
                expected[candidate] += weights[cells].prod()
        panels = Belief(values[None], weights[None])
        actual = compute_probabilities([formula.program], panels, 2, SLOT_COUNT)
        assert expected[0] > 0
        assert np.allclose(actual[0, :, 0], expected)


@pytest.mark.parametrize("text", [text for text in CASES if not CASES[text][0].is_positional])
def test_likelihood_ratio_is_inverse_fraction_of_satisfying_matrices(text):
    formula, predicate, _ = CASES[text]
    matrices = list(product(product(range(3), repeat=3), repeat=3))
    is_satisfying = np.array([predicate(rows) for rows in matrices])
    cells = np.reshape(matrices, (-1, 9, 1))
    panels = Belief(cells, np.ones(cells.shape))
    ratios = compute_ratios([formula], Channel(0, "color", 0, 2), panels)
    assert np.allclose(ratios.ravel(), is_satisfying / is_satisfying.mean())


@pytest.mark.parametrize("table", range(16))
def test_truth_table_text_matches_its_program(table):
    text = str(formulas.Logic(3, (table,))).removeprefix("c = ")
    symbols = {"no slot": "0", "every slot": "15", "XOR": "^", "OR": "|", "AND": "&", "NOT": "~"}
    for word, symbol in symbols.items():
        text = text.replace(word, symbol)
    a, b = 0b1100, 0b1010
    cells = np.r_[a, b, table, a, b, table, a, b, :16][None, :, None]  # the context, 16 candidates
    program, panels = formulas.Logic(3, (table,)).program, Belief(cells, np.ones(cells.shape))
    probabilities = compute_probabilities([program], panels, 16, SLOT_COUNT)
    assert np.flatnonzero(probabilities).tolist() == [eval(text, {"a": a, "b": b}) & 15]
