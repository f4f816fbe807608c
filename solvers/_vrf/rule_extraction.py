"""Learned weights as readable formulas with names (Table 4)."""

from collections.abc import Sequence

import numpy as np

from harness import ROW_COUNT, Channel, Examples, LearnedRule
from harness.core.beliefs import Values
from harness.core.rules import match_rules
from solvers._formatting import format_linear_sum
from solvers._vrf.templates import Template, Weights

SAMPLE_SIZE = 1000  # the number of training puzzles on which a formula is tested
MIN_ACCURACY = 0.9
UNNAMED = "no familiar rule"


def _find_dominant_panels(template: Template, weights: Weights) -> Values:
    """Return the panel with the largest weight in each last-row term, (rule, term)."""
    input_indices = weights[:, template.formula_indices[-1]].argmax(axis=-1)
    return template.input_panels[-1][input_indices].astype(np.int64)


def _compute_coefficients(template: Template, weights: Weights) -> Values:
    """Return the dominant formulas as linear sums of context panels (eq. 15), (rule, panel)."""
    identity = np.eye(ROW_COUNT * template.columns + 1, dtype=np.int64)
    bound, unbound = np.split(identity[_find_dominant_panels(template, weights)], 2, axis=1)
    return (bound - unbound).sum(axis=1)[:, :-2]  # without the missing panel and the identity


def infer_rule_names(
    template: Template, weights: Weights, train: Examples, channels: Sequence[Channel]
) -> list[str]:
    """Return a name for each rule in `weights` of `template`, without using rule labels.

    A name lists the RAVEN rules whose last value the dominant formula predicts with an accuracy
    above MIN_ACCURACY, over the matrices of `train` on `channels` that obey only that rule.
    """
    sample = train[:SAMPLE_SIZE]
    values = np.vstack([sample.matrices(channel).values[..., 0] for channel in channels])
    matches = match_rules(values.reshape(len(values), ROW_COUNT, -1))
    is_unambiguous = np.sum(list(matches.values()), axis=0) == 1
    masks = {name: mask & is_unambiguous for name, mask in matches.items()}
    names = [
        " & ".join(name for name, m in masks.items() if correct[m].sum() > MIN_ACCURACY * m.sum())
        for correct in _compute_coefficients(template, weights) @ values[:, :-1].T == values[:, -1]
    ]
    return [name.replace(", left & distribute three, right", "") or UNNAMED for name in names]


def extract_rules(template: Template, weights: Weights, names: Sequence[str]) -> list[LearnedRule]:
    """Return each rule's dominant last-row formula in `weights` of `template`, with `names`."""
    comma = "," if template.columns > 9 else ""
    cells = np.ndindex(ROW_COUNT, template.columns)
    symbols = [*(f"a{row + 1}{comma}{column + 1}" for row, column in cells), "e"]
    operands = _find_dominant_panels(template, weights).reshape(len(weights), 2, -1)
    sums, rules = _compute_coefficients(template, weights), []
    for halves, coefficients, name in zip(operands, sums, names, strict=True):
        formula = " ⊗ ".join(f"({' ⊛ '.join(symbols[panel] for panel in half)})" for half in halves)
        terms = sorted(zip(symbols, coefficients, strict=False), key=lambda term: term[1] < 0)
        rules.append(LearnedRule(formula, format_linear_sum(terms, times="·", minus="- "), name))
    return rules
