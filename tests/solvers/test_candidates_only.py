from dataclasses import replace

import numpy as np
import pytest

from harness import Problems, Runtime
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.tasks.task import Task
from solvers.candidates_only import CandidatesOnly
from tests.helpers.official_data import load_official_puzzles, requires_official_data
from tests.helpers.tasks import measure_accuracy, split_task


def use_raven_candidates(puzzles):
    """Return `puzzles` with RAVEN's distractors: the answer with one attribute changed."""
    rng, n = np.random.default_rng(0), len(puzzles)
    panels = puzzles.panels.copy()
    panels[:, 8:] = panels[np.arange(n), 8 + puzzles.answers][:, None]
    for puzzle, answer in zip(panels, puzzles.answers, strict=True):
        for candidate in np.delete(np.arange(8), answer):
            index = rng.integers(3)
            attribute = puzzles.layout.attributes[index]
            levels = puzzle[8 + candidate, -1, :, index]
            other_levels = np.setdiff1d(np.arange(attribute.low, attribute.high + 1), levels.max())
            levels[levels >= 0] = rng.choice(other_levels)
    return replace(puzzles, panels=panels)


def make_problems(puzzles):
    return Problems(puzzles.layout, puzzles.panels)


@pytest.fixture(scope="module")
def fitted_solver():
    solver = CandidatesOnly()
    measure_accuracy(solver, split_task(generate("out-in-grid", 200)))
    return solver


@pytest.mark.parametrize("constellation", ["center", "out-in-grid"])
def test_detects_answer_leak_of_raven_candidates_from_few_examples(constellation):
    puzzles = use_raven_candidates(generate(constellation, 230))
    assert measure_accuracy(CandidatesOnly(), Task(puzzles[:30], puzzles[:0], puzzles[30:])) > 75


def test_detects_answer_leak_of_number_on_grids():
    puzzles = generate("2x2", 3000)
    task = Task(puzzles[:1000], puzzles[:0], puzzles[1000:])
    assert 18 < measure_accuracy(CandidatesOnly(), task) < 28


def test_accuracy_is_chance_on_random_answers():
    puzzles = generate("2x2", 3000)
    puzzles = replace(puzzles, answers=np.random.default_rng(0).integers(8, size=3000))
    task = Task(puzzles[:500], puzzles[:0], puzzles[500:])
    assert measure_accuracy(CandidatesOnly(), task) == pytest.approx(12.5, abs=2)


@pytest.mark.slow
@requires_official_data
@pytest.mark.parametrize(
    ("constellation", "min_accuracy"),
    [("center", 13), ("2x2", 21), ("3x3", 21), ("out-in-grid", 19)],
)
def test_accuracy_on_official_data_is_in_expected_range(constellation, min_accuracy):
    task = split_task(load_official_puzzles(constellation))
    assert min_accuracy < measure_accuracy(CandidatesOnly(), task) < 28


def test_scores_do_not_depend_on_context():
    puzzles = generate("2x2", 100)
    blanked = replace(puzzles, panels=puzzles.panels.copy())
    blanked.panels[:, :8] = -1
    scores = []
    for variant in (puzzles, blanked):
        measure_accuracy(solver := CandidatesOnly(), split_task(variant))
        scores.append(solver.score(make_problems(variant), Runtime()))
    assert np.array_equal(*scores)
    assert scores[0].std(axis=1).min() > 0


@pytest.mark.parametrize(
    "make_puzzles",
    [
        lambda: generate("out-in-grid", 600, seed=1),
        lambda: generate("3x3", 50),
        lambda: generate_iraven_x(confounders=2, count=50),
    ],
    ids=["same layout", "another grid", "I-RAVEN-X"],
)
def test_scores_depend_on_neither_order_nor_batch(fitted_solver, make_puzzles):
    problems = make_problems(make_puzzles())
    scores = fitted_solver.score(problems, Runtime())
    order = np.random.default_rng(0).random(scores.shape).argsort(axis=1)
    reordered = fitted_solver.score(problems.reorder_candidates(order), Runtime())
    assert np.isfinite(scores).all()
    assert np.array_equal(reordered, np.take_along_axis(scores, order, axis=1))
    assert np.array_equal(fitted_solver.score(problems[-3:], Runtime()), scores[-3:])


def test_integer_state_restores_equal_scores(fitted_solver):
    state = {name: np.asarray(value) for name, value in fitted_solver.state().items()}
    assert all(value.dtype.kind == "i" for value in state.values())
    restored = CandidatesOnly()
    restored.restore(state | {"seed": int(state["seed"])})
    problems = make_problems(generate("out-in-grid", 50, seed=1))
    assert np.array_equal(
        restored.score(problems, Runtime()), fitted_solver.score(problems, Runtime())
    )
