from dataclasses import replace

import numpy as np
import pytest

from harness import Belief, Problems, Runtime, Skip
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from solvers.mlp import Mlp
from tests.helpers.official_data import load_official_puzzles, requires_official_data
from tests.helpers.tasks import measure_accuracy, split_task
from tests.helpers.torch_solvers import SMALL_MLP, fit_copy


def compute_reference_scores(weights, context, candidates):
    """Return Appendix A's scores on dense PMFs: three hidden layers, negative cross entropy."""
    input_weight, bias, *layers = weights.values()
    x = context.reshape(len(context), -1).astype(float) @ input_weight + bias
    for gain, shift, weight, bias in layers[:4], layers[4:8], layers[8:]:
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        x = np.maximum(x * gain + shift, 0) @ weight + bias
    predicted = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    return (candidates * np.log(predicted)[:, None]).sum(-1)


@pytest.mark.parametrize(
    "make_puzzles", [lambda: generate("3x3", 50), lambda: generate_iraven_x(10, 1000, 1, 50)]
)
def test_scores_equal_dense_reference_on_uncertain_input(make_puzzles):
    puzzles, rng = make_puzzles(), np.random.default_rng(0)
    solver, _ = fit_copy(SMALL_MLP, puzzles)
    shape = puzzles.panels.shape[:2]
    beliefs = {
        channel: Belief(
            rng.integers(channel.low, channel.high + 1, (*shape, 3)),
            rng.dirichlet([1, 1, 1], shape).astype(np.float32),
        )
        for channel in puzzles.layout.channels
    }
    problems = Problems(puzzles.layout, puzzles.panels, beliefs)
    pairs = zip(solver.networks, problems.channels, strict=True)
    expected = [compute_reference_scores(weights, *problems.pmfs(c)) for weights, c in pairs]
    np.testing.assert_allclose(solver.score(problems, Runtime()), np.mean(expected, 0), rtol=1e-4)


def test_learns_center_with_about_300_k_parameters():
    solver, task = Mlp(epochs=4), split_task(generate("center", 6000))
    assert measure_accuracy(solver, task) > 85
    for index in range(20):
        explanation, _, _ = solver.explain(task.make_problems(task.test[[index]]), Runtime())
        expected_type = task.test.panels[index, 8 + task.test.answers[index], 0, 0, 0]
        assert (explanation.channel, explanation.prediction) == ("type", str(expected_type))
    value_count, hidden_count = 5 + 6 + 10, 200 + 2 * 200 * 201 + 3 * 2 * 200
    expected_count = value_count * (8 * 200 + 201) + 3 * hidden_count
    assert solver.describe().parameters == expected_count == 283_221


def test_wide_rate_affects_only_channels_with_many_values():
    puzzles = generate("3x3", 20)
    solvers = [fit_copy(replace(SMALL_MLP, wide_rate=rate), puzzles)[0] for rate in (1e-3, 1)]
    pairs = zip(*(solver.networks for solver in solvers), strict=True)
    is_equal = [all(np.array_equal(a[name], b[name]) for name in a) for a, b in pairs]
    assert is_equal == [False, True, True, True, True]
    assert solvers[0].learning_rate == SMALL_MLP.learning_rate


def test_skips_other_ranges_columns_and_channels():
    solver, _ = fit_copy(SMALL_MLP, generate_iraven_x(10, 50, count=20))
    other_range, other_columns = generate_iraven_x(10, 1000, 0, 1), generate_iraven_x(5, 50, 0, 1)
    for puzzles in other_range, other_columns, generate("2x2", 1):
        with pytest.raises(Skip, match="trained for"):
            solver.score(Problems(puzzles.layout, puzzles.panels), Runtime())


@pytest.mark.slow
@pytest.mark.parametrize(
    "get_puzzles", [generate, pytest.param(load_official_puzzles, marks=requires_official_data)]
)
@pytest.mark.parametrize(
    ("constellation", "target"), [("center", 97), ("2x2", 89), ("3x3", 76), ("out-in-grid", 91)]
)
def test_defaults_reach_target_accuracy(get_puzzles, constellation, target):
    assert measure_accuracy(Mlp(), split_task(get_puzzles(constellation))) >= target
