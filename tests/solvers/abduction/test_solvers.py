"""`nvsa` and `prae`: accuracy, properties and explanations."""

import tracemalloc
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Belief, Explanation, Problems, Runtime, open_data
from harness.core.layout import CONSTELLATIONS, GRIDS, make_iraven_x_layout
from harness.data.generator import UNFAMILIAR, generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import Dataset
from harness.tasks.noise import Misreading, Smoothing
from harness.tasks.registry import expand_task_ids, load_task
from harness.tasks.task import Task
from solvers.induce import Induce
from solvers.nvsa import Nvsa
from solvers.prae import Prae
from tests.helpers.official_data import (
    get_official_path,
    load_official_puzzles,
    load_official_sample,
    requires_official_data,
)
from tests.helpers.tasks import measure_accuracy, split_task

for_each_solver = pytest.mark.parametrize("solver", [Nvsa(), Prae()], ids=["nvsa", "prae"])
for_each_source = pytest.mark.parametrize(
    "source", ["generated", pytest.param("official", marks=requires_official_data)]
)


@cache
def get_dataset(source):
    load = load_official_puzzles if source == "official" else lambda name: generate(name, 10_000)
    return Dataset(source, "I-RAVEN", tuple(CONSTELLATIONS), cache(load))


def make_test_task(puzzles, noise=None):
    return Task(puzzles[:0], puzzles[:0], puzzles, noise)


def make_problems(puzzles, noise=None):
    return make_test_task(puzzles, noise).make_problems(puzzles)


@for_each_source
def test_accuracy_in_distribution(source):
    tasks = {name: load_task(f"id/{name}", get_dataset(source)) for name in CONSTELLATIONS}
    for name, task in tasks.items():
        assert measure_accuracy(Nvsa(), task) >= (97 if name in GRIDS else 99.5), name
    accuracies = [measure_accuracy(Prae(), task) for task in tasks.values()]
    assert min(accuracies) >= 99.8
    assert np.mean(accuracies) >= 99.95


@for_each_source
def test_accuracy_out_of_distribution(source):
    for name in expand_task_ids(["ood"]):
        task = load_task(name, get_dataset(source))
        assert measure_accuracy(Nvsa(), task) >= 99, name
        assert measure_accuracy(Prae(), task) >= 99.9, name


@for_each_solver
def test_accuracy_on_iraven_x(solver):
    assert measure_accuracy(solver, split_task(generate_iraven_x(10, 1000))) >= 99.9


@for_each_solver
def test_accuracy_with_confounders_and_smoothing(solver):
    assert (
        measure_accuracy(
            solver, make_test_task(generate_iraven_x(10, 1000, 10, 500), Smoothing(0.51))
        )
        >= 96
    )


@requires_official_data
@for_each_solver
@pytest.mark.parametrize(
    "name", ["3_maxval_10", "10_maxval_50", "10_maxval_1000", "10_maxval_1000_nconf_10"]
)
def test_accuracy_on_official_iraven_x(solver, name):
    sample = load_official_sample("I-RAVEN-X", f"center_single_shuffle_n_{name}.json")
    puzzles = sample.load("center")
    error_count = round(
        len(puzzles) * (1 - measure_accuracy(solver, make_test_task(puzzles)) / 100)
    )
    assert error_count <= 1


@requires_official_data
@for_each_solver
@pytest.mark.parametrize("name", ["RAVEN", "RAVEN-F"])
def test_accuracy_with_other_candidate_generators(solver, name):
    sample = load_official_sample(name)
    tasks = [make_test_task(sample.load(constellation)) for constellation in CONSTELLATIONS]
    assert np.mean([measure_accuracy(solver, task) for task in tasks]) >= 97


@for_each_solver
def test_unfamiliar_rules_are_not_solved(solver):
    assert measure_accuracy(solver, make_test_task(generate("center", 500, rules=UNFAMILIAR))) < 40


def test_prae_gains_from_pmfs():
    """The baselines are the argmax values, and those with a fixed PMF, which tolerates errors."""
    puzzles = generate("center", 2000)
    problems = make_problems(puzzles, Misreading(0.1))
    fixed_beliefs = {}
    for channel in problems.channels:
        values = np.hstack([belief.values for belief in problems.beliefs(channel)])
        probabilities = np.broadcast_to(np.float32([0.9, 0.05, 0.05]), values.shape)
        fixed_beliefs[channel] = Belief(values, probabilities)
    panels = np.hstack([problems.context, problems.candidates])

    def check_picks(problems):
        return Prae().score(problems, Runtime()).argmax(axis=1) == puzzles.answers

    for beliefs in (None, fixed_beliefs):
        gains = check_picks(problems).astype(int) - check_picks(
            Problems(problems.layout, panels, beliefs)
        )
        assert gains.mean() > 3 * gains.std() / len(gains) ** 0.5


def make_size_problem(rows, candidates, value_range=1000):
    """Return one I-RAVEN-X puzzle in which only the size varies."""
    layout = make_iraven_x_layout(len(rows[0]), value_range)
    panels = np.zeros((1, layout.context_panel_count + 8, *layout.panel_shape), np.int16)
    panels[0, :, 0, 0, 1] = [*rows[0], *rows[1], *rows[2], *candidates]
    return Problems(layout, panels)


@for_each_solver
@pytest.mark.parametrize("ring", [256, 512, 1000, 1001, 1024])
def test_sums_do_not_wrap_around(solver, ring):
    def make_row(first):
        return [first, 100, *[0] * 6, ring - 100]

    problem = make_size_problem(
        [[*make_row(7), 7], [*make_row(30), 30], make_row(55)], [55, *range(7)]
    )
    assert solver.explain(problem, Runtime())[1].rule == "no rule"
    assert np.ptp(solver.score(problem, Runtime())) == 0


@for_each_solver
def test_candidates_do_not_wrap_around(solver):
    rows = [[*range(9), 36], [*[100] * 9, 900], [110] * 9]
    candidates = [990 - 256, 990 - 512, 990 - 768, 990, 989, 991, 110, 0]
    scores = solver.score(make_size_problem(rows, candidates), Runtime())[0]
    assert (np.delete(scores, 3) == scores[0]).all()
    assert scores[3] > scores[0]


@for_each_solver
@pytest.mark.parametrize(
    ("rows", "rule", "value"),
    [
        ([[4, 4, 4], [1, 1, 1], [7, 7]], "constant", 7),
        ([[9, 7, 5], [4, 2, 0], [7, 5]], "progression -2", 3),
        ([[1, 4, 5], [3, 3, 6], [7, 2]], "arithmetic plus", 9),
        ([[5, 1, 4], [9, 3, 6], [7, 2]], "arithmetic minus", 5),
        ([[2, 0, 2], [4, 0, 4], [7, 2]], "arithmetic minus", 5),
        ([[1, 8, 3], [3, 1, 8], [8, 3]], "distribute three", 1),
        ([[1, 8, 3, 6], [8, 3, 6, 1], [3, 6, 1]], "distribute", 8),
    ],
)
def test_explains_a_value(solver, rows, rule, value):
    problem = make_size_problem(rows, [1, 2, 3, 4, 5, 7, 8, 9], value_range=10)
    assert solver.explain(problem, Runtime())[1] == Explanation("size", rule, str(value))
    assert problem.candidates[0, solver.score(problem, Runtime()).argmax(), 0, 0, 1] == value


@for_each_solver
def test_explanations_name_the_rule_and_the_answer_on_a_grid(solver):
    puzzles = generate("3x3", 40)
    problems, labels, is_correct = make_problems(puzzles), puzzles.get_rule_labels(), []
    for index, answer in enumerate(puzzles.answers):
        explanations = solver.explain(problems[[index]], Runtime())
        assert [explanation.channel for explanation in explanations] == [
            "position",
            "number",
            "type",
            "size",
            "color",
        ]
        entities = puzzles.panels[index, 8 + answer, 0]
        slots = np.flatnonzero(entities[:, 0] >= 0)
        values = [sorted(entities[slots, 0]), sorted(entities[slots, 1] + 1)]
        predictions = ["".join(str(int(slot in slots)) for slot in range(9)), str(len(slots))]
        predictions += [str(levels[0]) for levels in (*values, entities[slots, 2])]
        for explanation, channel, expected in zip(
            explanations, problems.channels, predictions, strict=True
        ):
            label = labels[channel][index].replace("-", " ")
            if label not in ("", "constant"):
                is_correct.append(
                    explanation.rule.startswith(label) and explanation.prediction == expected
                )
    assert len(is_correct) > 100
    assert np.mean(is_correct) > 0.97


@for_each_solver
def test_entities_that_differ_keep_their_values(solver):
    panels = np.ones((1, 16, 1, 4, 4), np.int16)
    candidates = [[2, 2, 5, 9], [2, 5, 5, 9], *([level] * 4 for level in range(6))]
    panels[0, :, 0, :, 2] = [
        *[[0, 1, 2, 3]] * 3,
        *[[7, 7, 4, 4]] * 3,
        *[candidates[1]] * 2,
        *candidates,
    ]
    problem = Problems(CONSTELLATIONS["2x2"], panels)
    scores = solver.score(problem, Runtime())[0]
    assert scores[1] > np.delete(scores, 1).max()
    expected = Explanation("color", "constant", "entities 2, 5, 5, 9")
    assert solver.explain(problem, Runtime())[-1] == expected


@for_each_solver
@settings(max_examples=8)
@given(st.integers(3, 24), st.integers(0, 31_000), st.integers(0, 100))
def test_any_size_of_iraven_x_is_solved(solver, columns, extra_range, seed):
    puzzles = generate_iraven_x(columns, 2 * columns + 20 + extra_range, count=10, seed=seed)
    assert measure_accuracy(solver, make_test_task(puzzles)) == 100


@for_each_solver
@pytest.mark.parametrize("constellation", ["center", "3x3", "out-in-grid"])
def test_scores_are_finite_where_no_rule_holds(solver, constellation):
    puzzles = generate(constellation, 200)
    order = np.random.default_rng(0).integers(200, size=(200, 16))
    problems = make_problems(replace(puzzles, panels=puzzles.panels[order, np.arange(16)]))
    assert np.isfinite(solver.score(problems, Runtime())).all()
    assert solver.score(problems[:0], Runtime()).shape == (0, 8)


@for_each_solver
def test_one_hot_pmfs_score_like_values(solver):
    puzzles = generate("left-right", 200)
    certain, padded = (make_problems(puzzles, noise) for noise in (None, Smoothing(1)))
    np.testing.assert_allclose(solver.score(padded, Runtime()), solver.score(certain, Runtime()))


@for_each_solver
@pytest.mark.slow
def test_batches_bound_the_memory_and_change_no_score(solver, monkeypatch):
    problems = make_problems(generate("2x2", 2000))
    expected, peaks = solver.score(problems, Runtime()), []
    monkeypatch.setattr("solvers._abduction.hypotheses._MAX_BATCH_SIZE", 450)
    for batch in problems[:450], problems:
        tracemalloc.start()
        scores = solver.score(batch, Runtime())
        peaks.append(tracemalloc.get_traced_memory()[1] - scores.nbytes)
        tracemalloc.stop()
    np.testing.assert_array_equal(scores, expected)
    assert peaks[1] < 1.5 * peaks[0]


@for_each_solver
@pytest.mark.parametrize(("columns", "value_range"), [(3, 50), (10, 1000)])
def test_every_rule_applies_to_type_on_iraven_x(solver, columns, value_range):
    puzzles = generate_iraven_x(columns, value_range, count=200)
    # Type takes the values of color, which has all four rules.
    swapped = replace(puzzles, panels=puzzles.panels[..., [2, 1, 0, 3]], rules=None)
    assert measure_accuracy(solver, make_test_task(swapped)) == 100
    problem = make_problems(swapped[puzzles.has_rule("color", "arithmetic")[:, 0]][:1])
    assert solver.explain(problem, Runtime())[0].rule.startswith("arithmetic")


@for_each_solver
def test_arithmetic_on_type_never_competes_with_another_rule(solver):
    puzzle = generate_iraven_x(3, 50, count=1)
    panels = np.zeros_like(puzzle.panels)
    # A progression predicts 7, and a sum 11.
    panels[0, :, 0, 0, 0] = [1, 2, 3, 1, 2, 3, 5, 6, 7, 11, *[20] * 6]
    (scores,) = solver.score(make_problems(replace(puzzle, panels=panels)), Runtime())
    assert scores[0] > scores[1] == scores[2]


@requires_official_data
@pytest.mark.parametrize("solver", [Nvsa(), Prae(), pytest.param(Induce(), marks=pytest.mark.slow)])
def test_official_file_with_arithmetic_on_every_attribute(solver):
    path = get_official_path("cases/center_singleArithmetic_shuffle_n_3_maxval_50.json")
    assert measure_accuracy(solver, load_task("id/center", open_data(path))) == 100
