"""`vrf` and `arlc` as solvers: accuracy, model selection, invariances and descriptions."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import Belief, InputError, Problems, Runtime, Skip
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import Dataset
from harness.tasks.noise import Misreading, Smoothing
from harness.tasks.registry import expand_task_ids, load_task
from solvers._vrf import base
from solvers.arlc import ARLC
from solvers.vrf import LearnVRF
from tests.helpers.official_data import load_official_puzzles, requires_official_data
from tests.helpers.tasks import make_pipeline, measure_accuracy, split_task

RUNTIME = Runtime()
SOLVER_CLASSES = [LearnVRF, ARLC]


@cache
def get_task(constellation="center"):
    return split_task(generate(constellation, 2000))


def get_problems(constellation="center"):
    return get_task(constellation).make_problems(get_task(constellation).test)


def fit_solver(solver, task):
    return make_pipeline(solver, task).fit_solver(lambda: solver)


@cache
def get_fitted(solver_class=LearnVRF):
    return fit_solver(solver_class(restarts=8), get_task())


@pytest.mark.parametrize("solver_class", SOLVER_CLASSES)
def test_rules_learned_on_center_transfer(solver_class):
    solver = get_fitted(solver_class)
    for constellation, min_accuracy in (("center", 0.98), ("left-right", 0.98), ("2x2", 0.75)):
        records = make_pipeline(solver, get_task(constellation)).evaluate_solver(solver)
        assert records.correct.mean() >= min_accuracy


def test_sampling_learns():
    assert measure_accuracy(LearnVRF(selection="sampling", restarts=8), get_task()) >= 97


def test_best_restart_on_validation_is_selected():
    """A seed's first k restarts do not depend on `restarts`, so more cannot lower the accuracy."""
    task = replace(get_task(), train=get_task().train[:400], test=get_task().val)
    solvers = [LearnVRF(epochs=1, restarts=count) for count in range(1, 7)]
    accuracies = [measure_accuracy(solver, task, seed=1) for solver in solvers]
    assert accuracies == sorted(accuracies) and accuracies[0] < accuracies[-1]


def test_training_split_replaces_an_empty_validation_split():
    task = replace(get_task(), val=get_task().val[:0])
    assert measure_accuracy(LearnVRF(restarts=8), task) >= 98


@pytest.mark.parametrize("noise", [Smoothing(0.7), Misreading(0.05)])
def test_learns_from_pmfs(noise):
    assert measure_accuracy(LearnVRF(restarts=4), replace(get_task(), noise=noise)) >= 75


@pytest.mark.parametrize("solver_class", [*SOLVER_CLASSES, None], ids=["vrf", "arlc", "programmed"])
def test_loaded_solver_has_the_same_description(solver_class, tmp_path):
    solver = get_fitted(solver_class) if solver_class else ARLC(programmed=True)
    harness.save(solver, tmp_path / "solver.npz")
    loaded, problems = harness.load(tmp_path / "solver.npz"), get_problems("2x2")
    assert np.array_equal(loaded.score(problems, RUNTIME), solver.score(problems, RUNTIME))
    assert loaded.describe() == solver.describe()


@given(st.lists(st.integers(0, 30), min_size=1, max_size=12))
def test_scores_do_not_depend_on_other_puzzles(indices):
    problems = get_problems()
    scores = get_fitted().score(problems, RUNTIME)
    assert np.array_equal(get_fitted().score(problems[indices], RUNTIME), scores[indices])


def test_scores_do_not_depend_on_the_batch_size(monkeypatch):
    scores = get_fitted().score(get_problems(), RUNTIME)
    monkeypatch.setattr(base, "SCORING_BATCH_SIZE", 150)
    assert np.array_equal(get_fitted().score(get_problems(), RUNTIME), scores)


def test_contexts_that_differ_only_in_probabilities_are_not_deduplicated():
    puzzles = get_task().test[[0, 0]]
    channel = puzzles.layout.channels[-1]
    true_values = np.hstack(get_task().make_problems(puzzles).values(channel))
    values = np.stack([true_values, (true_values + 1) % channel.size], axis=-1)
    probabilities = np.broadcast_to(np.float32([[[0.9, 0.1]], [[0.6, 0.4]]]), values.shape)
    problems = Problems(puzzles.layout, puzzles.panels, {channel: Belief(values, probabilities)})
    expected = [get_fitted().score(problems[[index]], RUNTIME)[0] for index in (0, 1)]
    assert not np.allclose(*expected)
    assert np.array_equal(get_fitted().score(problems, RUNTIME), expected)


@pytest.mark.parametrize(
    ("layout", "channels"),
    [("both", ["position", "number"]), ("position", ["position"]), ("neither", [])],
)
def test_layout_parameter_excludes_channels(layout, channels):
    solver, problems = LearnVRF(layout=layout), get_problems("2x2")
    solver.restore(get_fitted().state())
    explained = [explanation.channel for explanation in solver.explain(problems[[0]], RUNTIME)]
    assert explained == [*channels, "type", "size", "color"]
    max_score = solver.score(problems, RUNTIME).max()
    assert max_score == pytest.approx(len(explained), abs=0.1)  # one cosine per channel


@pytest.mark.parametrize(("solver_class", "count"), [(LearnVRF, 750), (ARLC, 480)])
def test_description_counts_parameters(solver_class, count):
    description = get_fitted(solver_class).describe()
    assert description.parameters == count
    assert len(description.weights) == len(description.rules) == 5
    np.testing.assert_allclose(np.sum(list(description.weights.values()), -1), 1, atol=1e-5)


@pytest.mark.parametrize("solver_class", SOLVER_CLASSES)
def test_learned_rules_are_named(solver_class):
    names = " ".join(rule.name for rule in get_fitted(solver_class).describe().rules)
    for name in ("constant", "progression", "plus", "minus", "distribute three"):
        assert name in names


@pytest.mark.parametrize("columns", [3, 10])
def test_programmed_arlc_solves_iraven_x(columns):
    task = split_task(generate_iraven_x(columns, 1000, count=500))
    assert measure_accuracy(ARLC(programmed=True), task) >= 99


def test_explanation_predicts_the_answer():
    test, is_correct = get_task().make_examples(get_task().test), []
    for index in range(30):
        explanations = get_fitted().explain(test.problems[[index]], RUNTIME)
        for explanation, channel in zip(explanations, test.problems.channels, strict=True):
            expected = test[[index]].matrices(channel).values[0, -1, 0]
            is_correct.append(explanation.prediction == str(expected))
    assert np.mean(is_correct) > 0.97


def test_arlc_learns_long_rows_and_transfers_to_a_wider_range():
    narrow, wide = (split_task(generate_iraven_x(10, size, count=500)) for size in (50, 1000))
    assert measure_accuracy(ARLC(restarts=2), replace(narrow, test=wide.test)) >= 70


def test_confounders_are_scored_but_trained_on_only_without_labels():
    plain, confounded = (generate_iraven_x(3, 50, n, count=100) for n in (0, 2))
    weights, scores = [], []
    for task in map(split_task, (plain, confounded, replace(confounded, rules=None))):
        solver = fit_solver(ARLC(restarts=2, epochs=1), task)
        weights.append(solver.weights)
        scores.append(solver.score(task.make_problems(task.test), RUNTIME))
    assert np.array_equal(weights[0], weights[1]) and not np.allclose(weights[0], weights[2])
    assert not np.allclose(scores[0], scores[1])


def test_unsupported_tasks_are_skipped_with_a_reason():
    task = split_task(generate_iraven_x(count=10))
    with pytest.raises(Skip, match="rows of 3 panels, not 10"):
        measure_accuracy(LearnVRF(), task)
    with pytest.raises(Skip, match="3 columns, not 10"):
        get_fitted(ARLC).score(task.make_problems(task.test), RUNTIME)
    with pytest.raises(Skip, match="no training puzzles"):
        measure_accuracy(LearnVRF(), replace(get_task(), train=get_task().train[:0]))


def test_scoring_before_fitting_raises():
    with pytest.raises(InputError, match="fit it first"):
        LearnVRF().score(get_problems(), RUNTIME)


@pytest.mark.parametrize("solver_class", SOLVER_CLASSES)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("epochs", 0),
        ("restarts", -1),
        ("rules", 0),
        ("batch_size", 0),
        ("temperature", float("nan")),
        ("learning_rate", float("inf")),
        ("selection", "best"),
        ("layout", "number"),
    ],
)
def test_error_names_the_invalid_parameter(solver_class, name, value):
    with pytest.raises(InputError, match=name):
        solver_class(**{name: value})


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [generate, pytest.param(load_official_puzzles, marks=requires_official_data)]
)
def test_accuracy_on_the_papers_tasks(source):
    dataset = Dataset("test", "I-RAVEN", tuple(CONSTELLATIONS), cache(source))
    min_accuracies, arlc_accuracies = {"id/2x2": 80, "id/3x3": 80, "id/out-in-grid": 83}, []
    for task_id in expand_task_ids(["id", "ood"]):
        task = load_task(task_id, dataset)
        if task_id.startswith("id"):
            assert measure_accuracy(LearnVRF(), task) >= min_accuracies.get(task_id, 99), task_id
            arlc_accuracies.append(measure_accuracy(ARLC(), task))
        else:
            assert measure_accuracy(LearnVRF(), task) >= 98.5, task_id
            if (source, task_id) != (generate, "ood/size-arithmetic"):  # tested below
                assert measure_accuracy(ARLC(), task) >= 98, task_id
    assert np.mean(arlc_accuracies) >= 91


@pytest.mark.slow
def test_arlc_accuracy_on_generated_size_arithmetic():
    task = load_task("ood/size-arithmetic")
    accuracies = [measure_accuracy(ARLC(), task, seed) for seed in range(5)]
    assert np.mean(accuracies) >= 98 and min(accuracies) >= 95
    if accuracies[0] < 98:  # a known miss: 99.0 or 95.5, depending on the processor
        pytest.xfail(f"seed 0 gets {accuracies[0]:.1f}, below the target of 98")
