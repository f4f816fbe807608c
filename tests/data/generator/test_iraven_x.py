"""The I-RAVEN-X generator: its rules, its agreement with the official one, and its shortcuts."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier

from harness import InputError
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import RULES
from harness.evaluation.predictions import grade_scores
from tests.helpers.official_data import load_official_sample, requires_official_data

SAMPLE_SIZES = [(3, 10), (10, 50), (10, 1000)]
generate_cached = cache(generate_iraven_x)


def load_official(columns, value_range):
    name = f"center_single_shuffle_n_{columns}_maxval_{value_range}.json"
    return load_official_sample("I-RAVEN-X", name).load("center")


def get_levels(puzzles):
    """Return type, size and color of the context and of the candidates, (n, panel, 3)."""
    return np.hsplit(puzzles.panels[:, :, 0, 0, :3].astype(int), [-8])


def find_matching_rules(values, columns):
    rows = [values[start : start + columns] for start in range(0, 3 * columns, columns)]
    steps = {b - a for row in rows for a, b in pairwise(row)}
    matches = {
        "constant": steps == {0},
        "progression": steps in ({-2}, {-1}, {1}, {2}),
        "arithmetic": all(sum(row[:-1]) == row[-1] for row in rows)
        or all(row[0] == sum(row[1:]) for row in rows),
        "distribute-three": len(set(rows[0])) == columns
        and any(all(b == a[shift:] + a[:shift] for a, b in pairwise(rows)) for shift in (1, -1)),
    }
    return {name for name in RULES if matches[name]}


def find_valid_candidates(puzzles):
    """Yield, per puzzle, the candidates that obey the labelled rules, and those that obey any."""
    for context, candidates, labels in zip(
        *get_levels(puzzles), puzzles.rules[:, 0, 2:], strict=True
    ):
        results = [
            [
                find_matching_rules([*values, last], puzzles.layout.columns)
                for values, last in zip(context.T.tolist(), candidate, strict=True)
            ]
            for candidate in candidates.tolist()
        ]
        labelled = [
            all(RULES[label] in rules for label, rules in zip(labels, item, strict=True))
            for item in results
        ]
        yield np.flatnonzero(labelled).tolist(), [i for i, item in enumerate(results) if all(item)]


@given(st.integers(3, 12), st.sampled_from([0, 1, 30, 1000, 31_000]), st.integers(0, 1000))
def test_only_the_answer_obeys_the_rules(columns, margin, seed):
    value_range = 2 * columns - 1 + margin
    puzzles = generate_iraven_x(columns, value_range, count=15, seed=seed)
    assert list(find_valid_candidates(puzzles)) == [
        ([answer], [answer]) for answer in puzzles.answers
    ]
    assert 0 <= puzzles.panels.min() <= puzzles.panels.max() <= value_range
    assert not puzzles.has_rule("type", "arithmetic").any()


@requires_official_data
@pytest.mark.parametrize("size", SAMPLE_SIZES, ids=str)
def test_checker_accepts_official_puzzles(size):
    puzzles = load_official(*size)[:200]
    for (labelled, _), answer in zip(find_valid_candidates(puzzles), puzzles.answers, strict=True):
        assert answer in labelled


def test_candidates_combine_two_values_of_each_attribute_in_any_order():
    puzzles = generate_cached(10, 1000)
    _, candidates = get_levels(puzzles)
    correct = candidates[np.arange(len(puzzles)), puzzles.answers][:, None]
    assert (np.sort((candidates != correct) @ [1, 2, 4]) == np.arange(8)).all()
    assert (np.count_nonzero(np.diff(np.sort(candidates, axis=1), axis=1), axis=1) == 1).all()
    assert stats.chisquare(np.bincount(puzzles.answers)).pvalue > 0.001


def test_seed_determines_the_puzzles():
    first, again, other = (generate_iraven_x(count=20, seed=seed).fingerprint for seed in (1, 1, 2))
    assert first == again != other


def test_confounders_are_uniform_noise_and_change_nothing_else():
    plain, confounded = (generate_iraven_x(10, 50, confounders, 300) for confounders in (0, 4))
    assert (confounded.panels[..., :4] == plain.panels).all()
    assert (confounded.answers == plain.answers).all()
    noise = confounded.panels[..., 4:]
    assert noise.shape[-1] == 4
    assert stats.chisquare(np.bincount(noise.ravel(), minlength=50)).pvalue > 0.001
    assert (noise[:, 1:] == noise[:, :-1]).mean() == pytest.approx(1 / 50, rel=0.15)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"columns": 2}, "columns must be at least 3"),
        ({"value_range": 18}, "range must be at least 19"),
        ({"value_range": 32_001}, "at most 32000"),
        ({"confounders": -1}, "confounders must be at least 0"),
        ({"count": 0}, "count must be at least 1"),
        ({"seed": -1}, "seed must be at least 0"),
    ],
)
def test_invalid_sizes_are_rejected(arguments, cause):
    with pytest.raises(InputError, match=cause):
        generate_iraven_x(**arguments)


def compute_features(puzzles):
    """Return features of the solved matrices under each rule, by name."""
    context, candidates = get_levels(puzzles)
    solved = np.hstack([context, candidates[np.arange(len(puzzles)), puzzles.answers][:, None]])
    matrices = solved.swapaxes(1, 2).reshape(-1, 3, puzzles.layout.columns)
    labels = puzzles.rules[:, 0, 2:]
    results = {f"rule of attribute {index}": rules for index, rules in enumerate(labels.T)}
    for label, rule in enumerate(RULES):
        top, middle, bottom = matrices[labels.ravel() == label].swapaxes(0, 1)
        quantities = {
            "first": top[:, 0],
            "second": middle[:, 1],
            "last seen": bottom[:, -2],
            "answer": bottom[:, -1],
            "largest": top.max(axis=1),
            "zeros": (top == 0).sum(axis=1),
            "step": top[:, 1] - top[:, 0],
            "from row to row": middle[:, 0] - top[:, 0],
            "rotation": np.sign(middle[:, 0] == top[:, 1], dtype=int),
        }
        results |= {f"{rule}: {name}": values for name, values in quantities.items()}
    return results


@requires_official_data
@pytest.mark.parametrize("size", SAMPLE_SIZES, ids=str)
def test_matrices_are_distributed_as_the_official_ones(size):
    assert load_official(*size).layout == generate_cached(*size).layout
    official_features = compute_features(load_official(*size))
    for name, values in compute_features(generate_cached(*size)).items():
        assert stats.ks_2samp(values, official_features[name], method="asymp").pvalue > 0.001, name


def measure_shortcuts(puzzles):
    """Return the accuracy of each heuristic that ignores the rules, and of its negation."""
    context, candidates = get_levels(puzzles)
    is_equal = candidates[:, :, None] == context[:, None]
    scores = {
        "nearest": -abs(candidates - context[:, -1:]),
        "seen before": is_equal.any(axis=2),
        "seen in the last row": is_equal[:, :, 2 * puzzles.layout.columns :].any(axis=2),
        "seen most often": is_equal.sum(axis=2),
    }
    return {
        name: [
            100 * (grade_scores(sign * score.sum(axis=-1), puzzles).pick == puzzles.answers).mean()
            for sign in (1.0, -1.0)
        ]
        for name, score in scores.items()
    }


@pytest.mark.parametrize(("value_range", "seen_before"), [(50, 17.5), (100, 16), (1000, 14)])
def test_shortcuts_gain_little(value_range, seen_before):
    results = measure_shortcuts(generate_cached(10, value_range))
    assert max(results["nearest"]) < 14
    assert max(results["seen before"]) < seen_before
    # A value that is new to its row is correct under two rules of three.
    assert max(results["seen in the last row"] + results["seen most often"]) < 28


@requires_official_data
def test_shortcuts_work_on_official_puzzles():
    results = measure_shortcuts(load_official(10, 1000))
    assert results["nearest"][0] > 40
    assert results["seen before"][0] > 35


def measure_learned_shortcut(puzzles):
    """Return the accuracy of trees that pick the correct value given only the last panel."""
    context, candidates = get_levels(puzzles)
    correct = candidates[np.arange(len(puzzles)), puzzles.answers].ravel()
    low, high, last = candidates.min(1).ravel(), candidates.max(1).ravel(), context[:, -1].ravel()
    features = np.column_stack([low, high, last, low - last, high - last, high - low])
    half, trees = len(correct) // 2, HistGradientBoostingClassifier(max_iter=30, random_state=0)
    trees.fit(features[:half], (correct == low)[:half])
    return trees.score(features[half:], (correct == low)[half:])


def test_no_shortcut_can_be_learned_from_the_last_panel():
    assert measure_learned_shortcut(generate_cached(10, 1000)) < 0.52


@requires_official_data
def test_shortcut_can_be_learned_on_official_puzzles():
    assert measure_learned_shortcut(load_official(10, 1000)) > 0.7
