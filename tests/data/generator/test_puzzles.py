"""Generated I-RAVEN puzzles obey their rules, which may be any rule set."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, Problems
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import I_RAVEN, UNFAMILIAR, Formula, Shift, SlotFormula, Step, generate
from harness.data.puzzles import RULES
from tests.helpers.official_data import load_official_puzzles, requires_official_data
from tests.reference.puzzle_checker import find_valid_candidates

each_constellation = pytest.mark.parametrize("constellation", CONSTELLATIONS)


def get_solved_rows(puzzles, attribute):
    """Return the last component's values on the completed matrix: a, b and c, each (n, row)."""
    *_, channel = (item for item in puzzles.layout.channels if item.attribute == attribute)
    context, candidates = Problems(puzzles.layout, puzzles.panels).values(channel)
    answer = candidates[np.arange(len(puzzles)), puzzles.answers]
    return np.column_stack([context, answer]).reshape(-1, 3, 3).transpose(2, 0, 1)


def assert_well_formed(puzzles):
    assert find_valid_candidates(puzzles) == puzzles.answers[:, None].tolist()
    occupied = puzzles.panels[..., 0] >= 0
    assert occupied.any(axis=-1).all()
    assert (puzzles.panels[~occupied] == -1).all()
    for index, attribute in enumerate(puzzles.layout.attributes):
        levels = puzzles.panels[occupied][:, index]
        assert attribute.low <= levels.min() <= levels.max() <= attribute.high
    candidates = puzzles.panels[:, 8:].reshape(len(puzzles), 8, -1).tolist()
    assert all(len(set(map(tuple, panels))) == 8 for panels in candidates)


@each_constellation
@pytest.mark.parametrize("rules", [I_RAVEN, UNFAMILIAR], ids=["I-RAVEN", "unfamiliar"])
def test_every_puzzle_obeys_its_rules_and_has_one_valid_candidate(constellation, rules):
    assert_well_formed(generate(constellation, 200, rules=rules))


@given(st.sampled_from(list(CONSTELLATIONS)), st.integers(1, 20), st.integers(0, 2**70))
def test_any_count_and_seed_give_well_formed_puzzles(constellation, count, seed):
    puzzles = generate(constellation, count, seed)
    assert len(puzzles) == count
    assert_well_formed(puzzles)


@pytest.mark.slow
@each_constellation
def test_default_data_is_well_formed(constellation):
    assert_well_formed(generate(constellation))


def test_wrong_candidate_is_never_a_permutation_of_the_answer():
    rules = replace(I_RAVEN, number=(), position=I_RAVEN.position[-1:], type=I_RAVEN.type[:1])
    puzzles = generate("2x2", 5000, rules=rules)
    multisets = np.sort(puzzles.panels[:, 8:, 0], axis=2).reshape(5000, 8, -1)
    occupied = puzzles.panels[:, 8:, 0, :, 0] >= 0
    answer = np.arange(5000)[:, None], puzzles.answers[:, None]
    equals_answer = (multisets == multisets[answer]).all(axis=-1) & (
        occupied == occupied[answer]
    ).all(axis=-1)
    assert (equals_answer.sum(axis=1) == 1).all()


@requires_official_data
@each_constellation
def test_checker_agrees_with_the_official_answers(constellation):
    puzzles = load_official_puzzles(constellation)[:200]
    assert find_valid_candidates(puzzles) == puzzles.answers[:, None].tolist()


def test_checker_detects_a_violated_rule():
    puzzles = generate("left-right", 50)
    puzzles.panels[:, 2, 1, 0, 0] = puzzles.panels[:, 2, 1, 0, 0] % 5 + 1
    assert find_valid_candidates(puzzles) == [[]] * 50


def test_puzzles_depend_on_the_seed_and_the_constellation():
    first = generate("left-right", 20, seed=1)
    assert first.fingerprint == generate("left-right", 20, seed=1).fingerprint
    assert not np.array_equal(first.panels, generate("left-right", 20, seed=2).panels)
    assert not np.array_equal(first.panels, generate("up-down", 20, seed=1).panels)
    assert np.bincount(first.splits).tolist() == [12, 4, 4]


@given(st.integers(-2, 2), st.integers(-2, 2), st.integers(0, 9))
def test_any_linear_relation_can_be_a_rule(p, q, k):
    rule = Formula("linear", lambda a, b: p * a + q * b + k)
    puzzles = generate("center", 30, rules=replace(I_RAVEN, color=[rule]))
    a, b, c = get_solved_rows(puzzles, "color")
    assert np.array_equal(c, p * a + q * b + k)
    assert puzzles.rule_names == (*RULES, "linear")
    assert puzzles.has_rule("color", "linear").all()


@pytest.mark.parametrize("table", range(1, 16))
def test_any_boolean_function_can_be_a_rule(table):
    rule = SlotFormula("logic", lambda a, b: table >> (2 * a + b) & 1)
    puzzles = generate("2x2", 30, rules=replace(I_RAVEN, number=[], position=[rule]))
    a, b, c = get_solved_rows(puzzles, "position")
    terms = (~a & ~b, ~a & b, a & ~b, a & b)
    assert np.array_equal(c, sum(term & 15 for i, term in enumerate(terms) if table >> i & 1))


def test_formula_samples_only_integer_results_that_meet_its_condition():
    rule = Formula("quotient", lambda a, b: a / b, where=lambda a, b: b > 1)
    a, b, c = get_solved_rows(generate("center", 99, rules=replace(I_RAVEN, color=[rule])), "color")
    assert np.array_equal(c * b, a)
    assert b.min() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: generate("4x4"), "unknown constellation '4x4'; choose from: center"),
        (lambda: generate("center", 0), "at least 1"),
        (lambda: generate("center", seed=-1), "seed"),
        (lambda: replace(I_RAVEN, size=[Shift("shift", 1)]), "on size must be one of Step"),
        (lambda: replace(I_RAVEN, size=[Step("", 1)]), "needs a name"),
        (
            lambda: generate("out-in", rules=replace(I_RAVEN, size=[Step("big", 2)])),
            "no rule on size fits the values 4 to 6",
        ),
        (
            lambda: generate("2x2", rules=replace(I_RAVEN, number=[], position=[Shift("far", 4)])),
            "no rule on number or position fits",
        ),
    ],
)
def test_invalid_argument_is_named_in_the_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
