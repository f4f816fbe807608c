"""A formula's likelihood ratio on a matrix: P(it holds | the PMFs) / P(it holds on noise)."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from harness import EMPTY, ROW_COUNT, Belief, Channel, Problems
from solvers._induce.formulas import InducedFormula
from solvers._induce.kernel import DEFAULT_MODULUS, compute_probabilities

Ratios = NDArray[np.float64]

_MAX_EXACT_SIZE = 1600  # values times columns; above it, the probability on noise is approximated
_MIN_NOISE_PROBABILITY = 1e-250  # keeps the ratios of very long rows finite


def concatenate_panels(context: Belief, candidates: Belief) -> Belief:
    """Return `context` followed by `candidates` on the panel axis, (n, panel, k)."""
    values = np.hstack([context.values, candidates.values])
    return Belief(values, np.hstack([context.probabilities, candidates.probabilities]))


def encode_panels(problems: Problems, channel: Channel, sharpness: float = 1) -> Belief:
    """Return the PMFs of `problems` on `channel`, (n, panel, k): the context, then the candidates.

    Each PMF is raised to the power `sharpness` and normalized. `channel.mixed` is replaced by a
    hash of the multiset of the entities' values, which is above `channel.high`.
    """
    values, probabilities = concatenate_panels(*problems.beliefs(channel))
    if channel.mixed is not None:
        # A sum of one random key per entity does not depend on the order of the slots.
        keys = np.random.default_rng(0).integers(DEFAULT_MODULUS, size=channel.high + 1)
        keys[EMPTY] = 0
        sums = keys[np.hstack(problems.slot_values(channel))].sum(axis=-1, keepdims=True)
        hashes = channel.high + 1 + sums % (DEFAULT_MODULUS // 2)
        values = np.where(values == channel.mixed, hashes, values)
    powers = probabilities**sharpness
    return Belief(values, powers / powers.sum(axis=-1, keepdims=True))


def compute_ratios(formulas: Sequence[InducedFormula], channel: Channel, panels: Belief) -> Ratios:
    """Return the likelihood ratios of `formulas` on `channel`, (n, candidate, formula).

    `panels`, (n, panel, k), is the context followed by any number of candidates. A formula that
    does not support `channel` has ratio 0.
    """
    mask = np.array([formula.supports_channel(channel) for formula in formulas])
    supported, values = list(compress(formulas, mask)), channel.plain_values
    slot_count = channel.slot_count if channel.attribute == "position" else 1
    candidate_count = panels.values.shape[1] - (ROW_COUNT * formulas[0].columns - 1)
    programs = [formula.program for formula in supported]
    on_noise = [_compute_noise_probability(formula, values, slot_count) for formula in supported]
    on_panels = compute_probabilities(programs, panels, candidate_count, slot_count)
    ratios = np.zeros((*on_panels.shape[:2], len(formulas)))
    ratios[..., mask] = on_panels / on_noise
    return ratios


@lru_cache(maxsize=4096)
def _compute_noise_probability(formula: InducedFormula, values: range, slot_count: int) -> float:
    """Return P(`formula` holds) if each cell is uniform over `values`. It is never 0."""
    if len(values) * formula.columns > _MAX_EXACT_SIZE:
        # Chance matches are so rare here that 1 / range per equation is accurate enough.
        equation_count = sum(len(terms) - 1 for terms in formula.build_groups())
        probability = (formula.modulus or len(values)) ** -equation_count
    else:
        cells = np.tile(values, (1, ROW_COUNT * formula.columns, 1))
        uniform = Belief(cells, np.full(cells.shape, 1 / len(values)))
        probability = compute_probabilities([formula.program], uniform, 1, slot_count).item()
    return max(probability, _MIN_NOISE_PROBABILITY)
