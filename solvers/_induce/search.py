"""Greedy search for the formulas whose gain in a mixture, fitted by EM, exceeds their cost."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from harness import ROW_COUNT, Belief, Channel, Examples, Problems
from solvers._induce.formulas import InducedFormula, NoRule
from solvers._induce.likelihood import Ratios, compute_ratios, encode_panels
from solvers._induce.proposals import propose_formulas

Formulas = list[InducedFormula]
FormulaVector = NDArray[np.float64]  # one number per formula
MatrixGroup = dict[Channel, Belief]  # the complete matrices, (n, cell, k), of one channel group

_MAX_ROUNDS = 10
_MAX_ROUNDS_WITHOUT_GAIN = 2
# Above this matrix count, costs scale linearly with the count, which bounds the number of formulas.
_COST_SCALING_THRESHOLD = 600


def learn_formulas(train: Examples, rng: Generator) -> tuple[Formulas, dict[str, FormulaVector]]:
    """Return formulas for `train`, sampled with `rng`, and each attribute's expected counts."""
    groups = _collect_matrix_groups(train)
    formulas = _search_formulas(groups, train, rng)
    counts: dict[str, FormulaVector] = {}
    for group in groups:
        group_weights = _fit_weights(np.hstack(_compute_group_ratios(formulas, group)), 30)
        for channel, weights in zip(group, np.split(group_weights, len(group)), strict=True):
            counts[channel.attribute] = counts.get(channel.attribute, 0) + weights * len(train)
    return formulas, counts


def _collect_matrix_groups(train: Examples) -> list[MatrixGroup]:
    """Return the encoded matrices of `train`, without constant groups, which many formulas fit."""
    problems, layout = train.problems, train.problems.layout
    beliefs = {channel: encode_panels(problems, channel) for channel in layout.channels}
    levels = np.hstack([problems.context, problems.candidates])
    encoded = replace(train, problems=Problems(layout, levels, beliefs))
    matrices = {channel: encoded.matrices(channel) for channel in layout.channels}
    varying = {channel for channel, (values, _) in matrices.items() if np.ptp(values[..., 0])}
    groups = [group for group in layout.channel_groups if group[0] in varying]
    return [{channel: matrices[channel] for channel in group} for group in groups]


def _compute_group_ratios(formulas: Formulas, group: MatrixGroup) -> list[Ratios]:
    """Return the likelihood ratios of `formulas`, (n, formula), for each channel of `group`."""
    return [compute_ratios(formulas, *item)[:, 0] for item in group.items()]


def _search_formulas(groups: list[MatrixGroup], train: Examples, rng: Generator) -> Formulas:
    """Return the selected formulas. Each round proposes from the matrices that none explains."""
    columns = train.problems.layout.columns
    formulas: Formulas = [NoRule(columns)]
    if not groups:
        return formulas
    is_unexplained, rounds_without_gain = np.ones((len(groups), len(train)), bool), 0
    for _ in range(_MAX_ROUNDS):
        proposals: Formulas = []
        for group, mask in zip(groups, is_unexplained, strict=True):
            for channel, (values, _) in group.items():
                matrices = values[mask, :, 0].reshape(-1, ROW_COUNT, columns)
                proposals += propose_formulas(matrices, channel, rng)
        pool = list(dict.fromkeys(formulas + proposals))
        ratios = np.vstack([np.sum(_compute_group_ratios(pool, g), axis=0) for g in groups])
        ratios = np.asfortranarray(ratios)  # selection reads it by column
        costs = np.array([formula.cost for formula in pool])
        costs *= max(1, len(ratios) / _COST_SCALING_THRESHOLD)
        selected = _add_formulas(list(range(len(formulas))), ratios, costs)
        selected = _prune_formulas(selected, ratios, costs)
        rounds_without_gain = rounds_without_gain + 1 if max(selected) < len(formulas) else 0
        formulas = [pool[index] for index in selected]
        assignments = (ratios[:, selected] * _fit_weights(ratios[:, selected])).argmax(axis=1)
        # A relation also holds under any modulus, so a modular formula may mask a stricter one.
        is_refinable = np.array([True, *(formula.modulus > 0 for formula in formulas[1:])])
        is_unexplained = is_refinable[assignments].reshape(is_unexplained.shape)
        if rounds_without_gain == _MAX_ROUNDS_WITHOUT_GAIN:
            break
    return formulas


def _fit_weights(ratios: Ratios, iteration_count: int = 12) -> FormulaVector:
    """Return the w that maximizes sum(log(`ratios` @ w)), by EM. `ratios` is (matrix, formula)."""
    weights = np.ones(ratios.shape[1])
    for _ in range(iteration_count):
        weights = weights * (1 / (ratios @ weights) @ ratios) / len(ratios)
    return weights


def _compute_likelihoods(ratios: Ratios) -> Ratios:
    """Return each matrix's likelihood under the best mixture of the formulas in `ratios`."""
    return ratios @ _fit_weights(ratios)


def _estimate_gains(ratios: Ratios, likelihoods: Ratios) -> FormulaVector:
    """Return what each formula alone would add to sum(log(`likelihoods`)), at its best weight."""
    matrix_count, formula_count = ratios.shape
    matrix, formula = np.nonzero(ratios)  # most formulas hold on few matrices
    relative = ratios[matrix, formula] / likelihoods[matrix]
    odds = np.full(formula_count, 0.1)
    for _ in range(4):
        counts = np.bincount(formula, 1 - 1 / (1 + odds[formula] * relative), formula_count)
        odds = counts / (matrix_count + 1 - counts)
    gains = np.bincount(formula, np.log1p(odds[formula] * relative), formula_count)
    return gains - matrix_count * np.log1p(odds)


def _add_formulas(selected: list[int], ratios: Ratios, costs: FormulaVector) -> list[int]:
    """Return `selected`, extended by the index of the highest net gain while that is positive."""
    remaining = np.setdiff1d(range(len(costs)), selected)
    while True:
        likelihoods = _compute_likelihoods(ratios[:, selected])
        net_gains = _estimate_gains(ratios[:, remaining], likelihoods) - costs[remaining]
        remaining = remaining[np.argsort(-net_gains, kind="stable")[: (net_gains > 0).sum()]]
        if not len(remaining):
            return selected
        selected, remaining = [*selected, remaining[0]], remaining[1:]


def _prune_formulas(selected: list[int], ratios: Ratios, costs: FormulaVector) -> list[int]:
    """Return `selected` without redundant formulas, tested rarest first. `NoRule` always stays."""

    def compute_objective(indices: list[int]) -> float:
        return np.log(_compute_likelihoods(ratios[:, indices])).sum() - costs[indices].sum()

    best_objective = compute_objective(selected)
    for index in np.take(selected[1:], _fit_weights(ratios[:, selected])[1:].argsort()):
        others = [other for other in selected if other != index]
        if (objective := compute_objective(others)) >= best_objective:
            selected, best_objective = others, objective
    return selected
