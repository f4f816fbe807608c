"""The selection of in-context examples."""

import numpy as np
import pytest

from harness import Examples, Runtime, Skip
from harness.core.layout import CONSTELLATIONS
from harness.data.synthetic import get_default_dataset
from harness.tasks.registry import expand_task_ids, load_task
from solvers._llm.few_shot import find_held_out_rule, prepare_examples, sample_examples
from solvers._llm.prompts import build_questions
from tests.helpers.llm_stub import make_problems


def load_training_split(task_id="id/center"):
    task = load_task(task_id, get_default_dataset(count=1000))
    return task.make_examples(task.train)


@pytest.mark.parametrize("task_id", expand_task_ids(["ood"]))
def test_examples_have_the_held_out_rule_on_another_attribute(task_id):
    attribute, rule = task_id.removeprefix("ood/").split("-", 1)
    examples = sample_examples(load_training_split(task_id), 10, seed=0)
    has_rule = {channel.attribute: names == rule for channel, names in examples.rules.items()}
    assert len(examples) == 10
    assert np.any(list(has_rule.values()), axis=0).all() and not has_rule[attribute].any()


@pytest.mark.parametrize("constellation", CONSTELLATIONS)
def test_in_distribution_task_has_no_held_out_rule(constellation):
    assert find_held_out_rule(load_training_split(f"id/{constellation}")) is None


def test_pair_missing_from_a_small_split_is_not_held_out():
    train = load_training_split()
    assert not any(find_held_out_rule(train[:count]) for count in range(1, 40))


def test_examples_depend_on_the_seed_and_need_no_labels():
    train = load_training_split()
    unlabeled = Examples(train.problems, train.answers, {})

    def get_text(count, seed):
        return prepare_examples(unlabeled, count, "entangled", seed)["panel"]

    assert get_text(5, 0).startswith(get_text(3, 0)) and get_text(3, 0) != get_text(3, 1)
    with pytest.raises(Skip, match="only 2 training puzzles"):
        sample_examples(unlabeled[:2], 3, 0)


def test_examples_are_sent_and_estimated(stub):
    train, problems = load_training_split(), make_problems(count=1)
    solvers = zero_shot, few_shot = [stub.make_solver(mode="entangled", shots=n) for n in (0, 3)]
    assert few_shot.learns and not zero_shot.learns
    token_counts = [s.estimate(train, problems, Runtime())["prompt_tokens"] for s in solvers]
    few_shot.fit(train, train[:0], Runtime())
    few_shot.score(problems, Runtime())
    assert {body["prompt"].count(";\n") for body in stub.puzzle_requests} == {3}
    assert token_counts[1] > 3 * token_counts[0]


def test_examples_without_a_tested_channel_raise_skip():
    examples = prepare_examples(load_training_split(), 1, "disentangled", 0)
    with pytest.raises(Skip, match="no position"):
        build_questions(make_problems("2x2", 1), "disentangled", examples)
