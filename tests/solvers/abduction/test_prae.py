"""`prae` against a brute-force sum over every assignment of values."""

from itertools import pairwise, product
from math import comb

import numpy as np
import pytest

from harness import Belief, Layout, Problems, Runtime
from harness.core.layout import Attribute, Component, Slot
from solvers.prae import Prae

STEPS = (1, -1, 2, -2)


def list_value_rules(channel):
    """Return {family: [(weight, free panel count, row predicate)]}; -1 is all except one panel."""

    def make_step_rule(step):
        return 1, 1, lambda row: all(b == a + step for a, b in pairwise(row))

    rules = {"constant": [make_step_rule(0)], "progression": list(map(make_step_rule, STEPS))}
    if channel.attribute != "type":
        rules["arithmetic"] = [
            (1, -1, lambda row: row[0] - sum(row[1:-1]) == row[-1]),
            (0.9, -1, lambda row: sum(row[:-1]) == row[-1]),
        ]
    return rules


def list_position_rules(channel):
    """Return the rules on position, in the form of `list_value_rules`."""
    slot_count = channel.slot_count

    def decode_slots(position):
        return {slot for slot in range(slot_count) if position >> (slot_count - 1 - slot) & 1}

    def make_set_rule(free_count, predicate):
        return 1, free_count, lambda row: predicate(*map(decode_slots, row))

    def make_shift_rule(step):
        def shift_slots(slots):
            return {(slot + step) % slot_count for slot in slots}

        return make_set_rule(1, lambda a, b, c: b == shift_slots(a) and c == shift_slots(b))

    return {
        "constant": [make_shift_rule(0)],
        "progression": [make_shift_rule(step) for step in STEPS if 2 * abs(step) < slot_count],
        "arithmetic": [
            make_set_rule(2, lambda a, b, c: c == a | b != a),
            make_set_rule(2, lambda a, b, c: c == a - b),
        ],
    }


def iterate_rule_distributions(channel, columns, noise):
    """Yield, for each rule, its prior, all matrices that obey it, and their probabilities."""
    is_position = channel.attribute == "position"
    all_rows = list(product(range(channel.low, channel.high + 1), repeat=columns))
    for variants in (list_position_rules if is_position else list_value_rules)(channel).values():
        feasible = [
            (weight, free_count, rows)
            for weight, free_count, predicate in variants
            if (rows := list(filter(predicate, all_rows)))
        ]
        for weight, free_count, rows in feasible:
            matrices = np.array(list(product(rows, repeat=3)))
            masses = noise[matrices[..., :free_count]].prod(axis=(1, 2))
            yield weight / sum(other[0] for other in feasible) / 4, matrices, masses / masses.sum()
    rows = np.array(
        [
            row
            for row in all_rows
            if all(a != b for a, b in pairwise([*row, row[0]]))
            and not (is_position and len({value.bit_count() for value in row}) > 1)
        ]
    )
    masses = noise[rows].prod(axis=1)
    for rotation in (1, -1):
        matrices = np.stack([np.roll(rows, rotation * row, axis=1) for row in range(3)], axis=1)
        yield 1 / 8, matrices, masses / masses.sum()


def compute_reference_scores(problems):
    """Return the scores of `problems` with one channel, or with only position and number."""
    total, columns = np.full((len(problems), 8), 1 / 20), problems.layout.columns
    for channel in problems.channels:
        noise = np.full(channel.high + 1, 1 / channel.size)
        if channel.attribute == "position":
            counts = [comb(channel.slot_count, v.bit_count()) for v in range(channel.high + 1)]
            noise = 1 / channel.slot_count / np.array(counts)
        context, candidates = (pmf / noise[channel.low :] for pmf in problems.pmfs(channel))
        for prior, matrices, probabilities in iterate_rule_distributions(channel, columns, noise):
            indices = matrices.reshape(len(matrices), -1) - channel.low
            likelihoods = context[:, np.arange(context.shape[1]), indices[:, :-1]].prod(axis=-1)
            last_panels = candidates[..., indices[:, -1]]
            total += prior * np.einsum("m,nm,ncm->nc", probabilities, likelihoods, last_panels)
    return np.log(total)


def make_random_problems(layout, count=12):
    """Return PMFs from nearly uniform to peaked, in which some values have probability 0."""
    rng, shape, beliefs = np.random.default_rng(0), (count, layout.context_panel_count + 8), {}
    for channel in layout.channels:
        weights = rng.random((*shape, channel.size)) ** rng.uniform(1, 3, (count, 1, 1))
        weights *= weights >= weights.max(axis=-1, keepdims=True) / 20
        order = np.argsort(-weights)
        weights = np.take_along_axis(weights / weights.sum(axis=-1, keepdims=True), order, -1)
        beliefs[channel] = Belief(order + channel.low, weights.astype(np.float32))
    return Problems(layout, np.ones((*shape, *layout.panel_shape), np.int16), beliefs)


@pytest.mark.parametrize(
    ("slot_count", "attribute", "columns"),
    [
        (1, Attribute("color", 0, 4), 3),
        (1, Attribute("size", 0, 5, offset=1), 3),
        (1, Attribute("type", 1, 5), 3),
        (1, Attribute("color", 0, 3), 4),
        (3, Attribute("angle", 0, 7), 3),
    ],
    ids=["color", "size", "type", "four columns", "position and number"],
)
def test_scores_equal_the_sum_over_all_assignments(slot_count, attribute, columns):
    component = Component("row", (Slot(0.5, 0.5, 1),) * slot_count)
    problems = make_random_problems(Layout("small", (component,), (attribute,), columns))
    actual, expected = Prae().score(problems, Runtime()), compute_reference_scores(problems)
    assert np.ptp(expected, axis=1).max() > 0.5
    np.testing.assert_allclose(actual - actual[:, :1], expected - expected[:, :1], atol=1e-5)
