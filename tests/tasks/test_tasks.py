from dataclasses import replace

import numpy as np
import pytest

from harness import InputError
from harness.data.puzzles import NO_RULE, Dataset
from harness.data.synthetic import get_default_dataset
from harness.tasks.registry import expand_task_ids, list_task_ids, load_task
from harness.tasks.task import TaskUnavailableError


@pytest.fixture(scope="module")
def dataset():
    return get_default_dataset()


def get_rule_names(puzzles, attribute):
    return next(
        names
        for channel, names in reversed(puzzles.get_rule_labels().items())
        if channel.attribute == attribute
    )


def get_panel_bytes(puzzles):
    return {panels.tobytes() for panels in puzzles.panels}


def test_default_is_the_papers_18_tasks():
    assert [task.partition("/")[0] for task in expand_task_ids(["id", "ood"])] == ["id"] * 7 + [
        "ood"
    ] * 11
    assert list(expand_task_ids(["id/out-in"])) == ["id/out-in"]
    assert list(expand_task_ids(["smooth/0.62", "curve/2x2/7"])) == ["smooth/0.62", "curve/2x2/7"]


@pytest.mark.parametrize("pattern", ["", "id/centre", "smooth/2", "misread/0.9", "curve/2x2/0"])
def test_bad_task_ids_are_refused(pattern):
    with pytest.raises(InputError):
        expand_task_ids([pattern])


@pytest.mark.parametrize("group", dict.fromkeys(task.partition("/")[0] for task in list_task_ids()))
def test_no_test_puzzle_is_learned_from(group):
    for task_id in expand_task_ids([f"{group}/"]):
        task = load_task(task_id)
        assert [set(part.splits) for part in (task.train, task.val, task.test)] == [{0}, {1}, {2}]
        assert not get_panel_bytes(task.test) & (
            get_panel_bytes(task.train) | get_panel_bytes(task.val)
        )


@pytest.mark.parametrize("task_id", expand_task_ids(["ood", "grid-ood"]))
def test_held_out_pair_is_always_in_test_and_never_elsewhere(task_id, dataset):
    attribute, _, rule = task_id.rpartition("/")[2].partition("-")
    task = load_task(task_id, dataset)
    assert set(get_rule_names(task.test, attribute)) == {rule}
    assert rule not in {
        *get_rule_names(task.train, attribute),
        *get_rule_names(task.val, attribute),
    }
    all_names = get_rule_names(dataset.load(task.test.layout.name).get_split("train"), attribute)
    assert len(task.train) == (all_names != rule).sum()


@pytest.mark.parametrize("attribute", ["type", "size", "color"])
def test_held_out_attribute_never_changes_in_training(attribute, dataset):
    task = load_task(f"unseen/{attribute}", dataset)
    channel = next(c for c in task.test.layout.channels if c.attribute == attribute)
    for part in (task.train, task.val):
        rows = task.make_examples(part).matrices(channel).values.reshape(-1, 3)
        assert (rows == rows[:, :1]).all()
    assert "constant" not in get_rule_names(task.test, attribute)


def test_transfer_range_and_curves_learn_only_from_what_they_name(dataset):
    task = load_task("transfer/2x2/3x3", dataset)
    assert [part.layout.name for part in (task.train, task.val, task.test)] == ["2x2", "2x2", "3x3"]
    task = load_task("x/50-to-1000")
    assert max(task.train.panels.max(), task.val.panels.max()) <= 50 < 900 < task.test.panels.max()
    task = load_task("curve/center/30", dataset)
    assert [len(part) for part in (task.train, task.val, task.test)] == [30, 10, 2000]


def test_unlabeled_puzzles_stay_out_of_a_held_out_task(dataset):
    puzzles = dataset.load("center")[:200]
    with pytest.raises(TaskUnavailableError, match="no rule labels"):
        load_task(
            "ood/type-constant",
            Dataset.from_puzzles("", "", {"center": replace(puzzles, rules=None)}),
        )
    rules = puzzles.rules.copy()
    rules[:100] = NO_RULE
    partly = Dataset.from_puzzles("", "", {"center": replace(puzzles, rules=rules)})
    assert load_task("ood/type-constant", partly).train.ids.min() >= 100


def get_noisy_values(task):
    """The true values of all channels' panels, and their beliefs."""
    noisy, true = task.make_problems(task.test), replace(task, noise=None).make_problems(task.test)
    truth = np.hstack([part for c in noisy.channels for part in true.values(c)])
    beliefs = [part for c in noisy.channels for part in noisy.beliefs(c)]
    return truth, *(np.hstack(part) for part in zip(*beliefs, strict=True))


def test_smoothing_keeps_its_share_on_the_true_value(dataset):
    truth, values, weights = get_noisy_values(load_task("smooth/0.51", dataset))
    assert np.array_equal(values[..., 0], truth)
    assert 0.51 <= weights[..., 0].min() < 0.52
    assert np.abs(values - truth[..., None]).max() == 1
    assert np.allclose(weights.sum(axis=-1), 1)


def test_misreading_has_its_rate_and_is_calibrated(dataset):
    truth, values, weights = get_noisy_values(load_task("misread/0.1", dataset))
    hits = values == truth[..., None]
    assert hits.any(axis=-1).all()
    assert hits[..., 0].mean() == pytest.approx(0.9, abs=0.005)
    for low in (0, 0.05, 0.1, 0.8, 0.9):
        band = (weights > low) & (weights < low + 0.05)
        assert hits[band].mean() == pytest.approx(weights[band].mean(), abs=0.01)
    _, likeliest, _ = get_noisy_values(load_task("misread-likeliest/0.1", dataset))
    assert np.array_equal(likeliest, values[..., :1])
    assert np.array_equal(
        get_noisy_values(load_task("misread/0.1", dataset, limit=9))[2], weights[:9]
    )


def test_misread_levels_reach_the_images():
    data = get_default_dataset(count=20)
    tasks = (load_task(task_id, data) for task_id in ("id/center", "misread-likeliest/0.25"))
    clean, noisy = (task.make_problems(task.test, pixels_only=True).images(20) for task in tasks)
    assert (clean.context != noisy.context).any()
