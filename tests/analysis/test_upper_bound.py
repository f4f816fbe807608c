"""The ceiling without logical rules, against reasoners that lack exactly those rules."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

import harness
from harness.analysis.upper_bound import UpperBound
from harness.core.layout import GRIDS
from harness.data.generator import generate
from harness.data.puzzles import NO_RULE, RULES, Dataset
from tests.helpers.result_factory import ResultFactory, get_test_split
from tests.reference import puzzle_checker as checker

LOGICAL_RULES = ("progression", "arithmetic")


def build_matrices(panels, layout):
    """Return (slot count, nine panels in the checker's format) by candidate and component."""
    by_component = [
        [{s: entity for s, entity in enumerate(panel[c]) if entity[0] >= 0} for panel in panels]
        for c in range(len(layout.components))
    ]
    pairs = list(zip(layout.components, by_component, strict=True))
    return [[(len(c.slots), [*p[:8], p[8 + k]]) for c, p in pairs] for k in range(8)]


def has_constant_values(panels, attribute):
    rows = checker.map_rows(panels, lambda p: sorted(entity[attribute] for entity in p.values()))
    return all(a == b == c for a, b, c in rows)


def matches_without_logic(panels, labels, slot_count):
    """Return whether `panels` obey `labels`, ignoring how sets of slots shift or combine."""
    _, position, *on_entities = labels
    if position not in LOGICAL_RULES:
        return checker.matches_labels(panels, labels, slot_count)
    constant = [attribute for attribute, name in enumerate(on_entities) if name == "constant"]
    if position == "progression":
        counts = checker.map_rows(panels, len)
        same_count = checker.matches_rule(checker.VALUE_RULES["constant"], counts, 0)
        if not same_count or not all(has_constant_values(panels, a) for a in constant):
            return False
    return checker.matches_labels(panels, [None, None, *on_entities], slot_count)


def count_matching_rules(panels, slot_count):
    def matches_any(rules, names, rows):
        return any(checker.matches_rule(rules[name], rows, slot_count) for name in names)

    patterns, counts = checker.map_rows(panels, frozenset), checker.map_rows(panels, len)
    count = matches_any(checker.POSITION_RULES, set(RULES) - set(LOGICAL_RULES), patterns)
    count += matches_any(checker.VALUE_RULES, RULES, counts)
    for attribute, offset in enumerate(checker.OFFSETS):
        levels = [checker.get_levels(panel, attribute) for panel in panels]
        if all(len(distinct) == 1 for distinct in levels):
            values = checker.map_rows([min(distinct) + offset for distinct in levels], int)
            count += matches_any(checker.VALUE_RULES, RULES, values)
        else:
            count += has_constant_values(panels, attribute)
    return count


@dataclass
class NonLogicalSolver(harness.Solver):
    """Scores a candidate by the number of non-logical rules that it satisfies, without labels."""

    def score(self, problems, runtime):
        puzzles = np.concatenate([problems.context, problems.candidates], axis=1).tolist()
        return [
            [
                sum(count_matching_rules(panels, slot_count) for slot_count, panels in components)
                for components in build_matrices(puzzle, problems.layout)
            ]
            for puzzle in puzzles
        ]


@cache
def get_grid_dataset(grid):
    return Dataset.from_puzzles("grid", "I-RAVEN", {grid: generate(grid, 2000)})


@pytest.mark.parametrize("grid", GRIDS)
def test_checker_without_logical_rules_accepts_the_plausible_candidates(grid):
    split = get_grid_dataset(grid).load(grid).get_split("test")
    names, expected = [*RULES, None], []
    for panels, rules in zip(split.panels.tolist(), split.rules.tolist(), strict=True):
        labels = [[names[label] for label in component] for component in rules]
        expected.append(
            [
                all(
                    matches_without_logic(matrix, rule_names, slot_count)
                    for (slot_count, matrix), rule_names in zip(components, labels, strict=True)
                )
                for components in build_matrices(panels, split.layout)
            ]
        )
    bound = UpperBound(split)
    assert (bound.is_plausible == expected).all()
    assert bound.ceiling == pytest.approx(np.mean(1 / np.sum(expected, axis=1)))
    assert bound.non_logical_share + 0.08 < bound.ceiling < 0.95


@pytest.mark.parametrize("grid", GRIDS)
def test_solver_without_logical_rules_reaches_the_ceiling(grid):
    split = get_grid_dataset(grid).load(grid).get_split("test")
    records = harness.evaluate(NonLogicalSolver(), f"id/{grid}", data=get_grid_dataset(grid))
    scores = records.filter(like="score_").to_numpy()
    best = scores == scores.max(axis=1, keepdims=True)
    expected = 100 * np.mean(best[np.arange(len(split)), split.answers] / best.sum(axis=1))

    picks = records.pick.to_numpy()
    tables = (
        ResultFactory().add_results("a", f"id/{grid}", lambda _: picks, split=split).make_tables()
    )
    bounds, losses = tables["tableA1-logical-rules"].iloc[0], tables["tableA1-solvers"].iloc[0]
    assert expected == pytest.approx(bounds["ceiling"], abs=1)
    assert expected > bounds["non-logical"] + 8
    assert losses["accuracy on non-logical"] > 99
    assert losses["points lost to the rest"] < 2
    assert losses["points lost to logical rules"] == pytest.approx(100 - bounds["ceiling"], abs=2.5)


def test_losses_sum_to_the_error_rate_and_abstentions_are_not_logical_losses():
    factory = ResultFactory().add_results("some", "id/2x2", 0.6, seeds=(0, 1))
    tables = factory.add_results("abstainer", "id/2x2", lambda p: np.full(len(p), -1)).make_tables()
    losses = tables["tableA1-solvers"].filter(like="points lost").to_numpy()
    assert losses[0].sum() == pytest.approx(100 - tables["table2-id"]["2x2"][0]) and losses[0].all()
    assert losses[1].tolist() == [0, 100]


@pytest.mark.parametrize("label", [NO_RULE, len(RULES)], ids=["unlabeled", "foreign"])
def test_bound_is_omitted_if_a_layout_rule_is_unknown(label):
    factory = ResultFactory()
    rules = get_test_split("id/2x2").rules.copy()
    rules[0, 0, :2] = NO_RULE, label
    split = replace(get_test_split("id/2x2"), rules=rules, rule_names=(*RULES, "xor"))
    report = (
        factory.add_results("a", "id/2x2", split=split).add_results("a", "id/3x3").make_report()
    )
    assert report.tables()["tableA1-logical-rules"]["Test set"].tolist() == ["3x3"]
    assert "(Table A1) is left out for id/2x2: some rules" in report.text()
