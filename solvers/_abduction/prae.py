"""Exact probabilistic abduction (Zhang et al. 2021).

Under a rule, the free panels of a row are sampled like noise, conditioned on the rule's results
being in range, and they determine the other panels. A likelihood sums over all assignments of
values that obey the rule. It is stored as a ratio to the likelihood of noise, which makes channels
of any range comparable, including position and number, which share one rule.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from harness import CANDIDATE_COUNT, ROW_COUNT, Channel
from harness.core.beliefs import Belief, Values
from solvers._abduction.entity_rules import propose_entity_rules
from solvers._abduction.hypotheses import NO_RULE, Evidence, Hypothesis, find_supported
from solvers._abduction.rules import ROTATIONS, RowRule, list_row_rules
from solvers._abduction.sparse_distribution import Floats, SparseDistribution, take_puzzles, to_log

FAMILY_PRIOR = 1 / 4  # divided among a family's variants
NOISE_PRIOR = 1 / 20


def propose_rules(group: list[Evidence]) -> list[Hypothesis]:
    """Return noise, then every rule on `group`, with support log(prior · likelihood ratio)."""
    first = group[0]
    noise = np.full(len(first), math.log(NOISE_PRIOR))
    rules = [rule for evidence in group for rule in _propose_value_rules(evidence)]
    if first.channel.mixed is not None:
        entity_noise, entity_rules = propose_entity_rules(first, FAMILY_PRIOR)
        noise = np.logaddexp(noise + to_log(first.unmixed_probability), entity_noise)
        rules += entity_rules
    match = np.ones((len(first), CANDIDATE_COUNT))
    return [Hypothesis(first.channel, NO_RULE, noise, match), *rules]


def score_candidates(hypotheses: list[Hypothesis]) -> Floats:
    """Return the log of the sum over `hypotheses`, with each candidate as the last panel."""
    noise, *rules = hypotheses
    max_support = np.max([hypothesis.support for hypothesis in hypotheses], axis=0)[:, None]
    total = sum(np.exp(rule.support[:, None] - max_support) * rule.match for rule in rules)
    # Noise is added in log space: on long rows its term underflows, which would give -inf scores.
    return np.logaddexp(to_log(np.asarray(total)), noise.support[:, None] - max_support)


@cache
def _compute_position_prior(channel: Channel) -> Floats:
    """Return the noise PMF of a position, by value: a uniform count, then uniform slots."""
    counts = [math.comb(channel.slot_count, value.bit_count()) for value in range(channel.high + 1)]
    return 1 / (channel.slot_count * np.array(counts))


def _divide_by_noise_prior(belief: Belief, channel: Channel) -> Belief:
    """Divide `belief.probabilities` by `channel.size * P_noise(value)`, for a determined panel.

    Only position has non-uniform noise; other channels are returned unchanged. The factor
    `channel.size` is restored in log space, because its powers would overflow on long rows.
    """
    if channel.attribute != "position":
        return belief
    scale = (channel.size * _compute_position_prior(channel)).astype(np.float32)
    return Belief(belief.values, belief.probabilities / scale[belief.values])


def _propose_value_rules(evidence: Evidence) -> Iterator[Hypothesis]:
    """Yield the row rules and the distribute rules on the channel of `evidence`."""
    channel, columns, size = evidence.channel, evidence.columns, len(evidence.channel.plain_values)
    scaled_rows = [[_divide_by_noise_prior(p, channel) for p in row] for row in evidence.rows]
    candidates = _divide_by_noise_prior(evidence.candidates, channel)

    def make_hypothesis(
        name: str, support: Floats, determined_count: int, predicted: SparseDistribution
    ) -> Hypothesis:
        """Return a rule that determines `determined_count` panels, including the missing one."""
        total = predicted.sum_weights()
        support = support + to_log(total) + (determined_count - 1) * math.log(size)
        match = size * predicted.compute_overlap(candidates) / np.where(total, total, 1)[:, None]
        return Hypothesis(channel, name, support, match, lambda: predicted.format_mode(channel))

    rules = list_row_rules(channel, columns)
    for rule in rules:
        family_weight = sum(other.weight for other in rules if other.family == rule.family)
        log_prior = math.log(FAMILY_PRIOR * rule.weight / family_weight)
        log_normalizer = ROW_COUNT * _compute_log_normalizer(rule, channel, columns)
        support = np.full(len(evidence), log_prior - log_normalizer)
        for unscaled_row, scaled_row in zip(evidence.rows, scaled_rows, strict=True):
            row = unscaled_row[: rule.free_count] + scaled_row[rule.free_count :]
            predicted = rule.predict_next(row[: columns - 1], find_supported(support))
            if len(row) == columns:
                support += to_log(predicted.compute_overlap(row[-1]))
        determined_count = ROW_COUNT * (columns - rule.free_count)
        yield make_hypothesis(rule.name, support, determined_count, predicted)
    if normalizer := _compute_distribute_normalizer(channel, columns):
        support = np.full(len(evidence), math.log(FAMILY_PRIOR / len(ROTATIONS) / normalizer))
        name = "distribute three" if columns == ROW_COUNT else "distribute"
        for rotation in ROTATIONS:
            predicted = _predict_rotation([evidence.rows[0], *scaled_rows[1:]], rotation, channel)
            yield make_hypothesis(name, support, (ROW_COUNT - 1) * columns, predicted)


@cache
def _compute_log_normalizer(rule: RowRule, channel: Channel, columns: int) -> float:
    """Return the log probability that free panels sampled as noise keep `rule` in range."""
    values, free_count = channel.plain_values, rule.free_count
    if channel.attribute == "position":
        pmf = _compute_position_prior(channel)[None, values[0] :].astype(np.float32)
        predicted = rule.predict_next([Belief(np.array([values]), pmf)] * free_count, np.arange(1))
        return math.log(predicted.sum_weights()[0])
    if rule.family == "arithmetic":
        valid_row_count = math.comb(values[-1] - free_count * values[0] + free_count, free_count)
    else:
        valid_row_count = len(values) - abs(rule.step) * (columns - 1)
    return math.log(valid_row_count) - free_count * math.log(len(values))


def _can_be_adjacent(a: Values, b: Values, channel: Channel) -> np.ndarray:
    """Return where `a` and `b` differ and, if they are positions, have equal entity counts."""
    if channel.attribute == "position":
        return (a != b) & (np.bitwise_count(a) == np.bitwise_count(b))
    return a != b


def _compute_distribute_normalizer(channel: Channel, columns: int) -> float:
    """Return the probability that all cyclic neighbors in a row of noise can be adjacent."""

    def compute_probability(size: int) -> float:  # of a proper coloring of a cycle
        return ((size - 1) ** columns + (-1) ** columns * (size - 1)) / size**columns

    if channel.attribute != "position":
        return compute_probability(len(channel.plain_values))
    sizes = [math.comb(channel.slot_count, count) for count in range(1, channel.slot_count + 1)]
    return sum(map(compute_probability, sizes)) / channel.slot_count**columns


def _predict_rotation(rows: list[list[Belief]], shift: int, channel: Channel) -> SparseDistribution:
    """Return the missing value, weighted by P(each row is the previous one rotated by `shift`)."""
    columns, puzzle_count = len(rows[0]), len(rows[0][0].values)
    puzzles = np.arange(puzzle_count)
    diagonals: list[tuple[Values, Floats]] = []
    # The diagonal of the missing panel comes last, when the fewest puzzles remain.
    for diagonal in range(columns):
        cells = [(diagonal + shift * distance) % columns for distance in reversed(range(ROW_COUNT))]
        panels = [row[column] for row, column in zip(rows, cells, strict=True) if column < len(row)]
        first, *others = (take_puzzles(panel, puzzles) for panel in panels)
        weights = first.probabilities.astype(np.float64)
        for other in others:
            is_equal = first.values[:, :, None] == other.values[:, None]
            weights *= (is_equal * other.probabilities[:, None]).sum(axis=-1)
        remaining = np.flatnonzero(weights.any(axis=-1))
        diagonals = [(v[remaining], w[remaining]) for v, w in [*diagonals, (first.values, weights)]]
        puzzles = puzzles[remaining]

    # Sum over the paths around the cycle of diagonals, from each value of the last back to itself.
    values = diagonals[-1][0]
    paths = np.eye(values.shape[-1])
    for next_values, weights in diagonals:
        is_allowed = _can_be_adjacent(values[:, :, None], next_values[:, None], channel)
        paths, values = paths @ (is_allowed * weights[:, None]), next_values
    return SparseDistribution.from_dense(puzzle_count, puzzles, values, paths.diagonal(0, 1, 2))
