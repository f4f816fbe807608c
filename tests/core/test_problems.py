"""A solver's view of puzzles."""

import numpy as np
import pytest

from harness.core.beliefs import decode_position
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate
from tests.helpers.tasks import split_task


def compute_reference_value(slots, attribute):
    present = [entity for entity in slots if entity[0] >= 0]
    if attribute == "number":
        return len(present)
    if attribute == "position":
        return int("".join("01"[entity[0] >= 0] for entity in slots), 2)
    index, offset, mixed = {"type": (0, 0, 6), "size": (1, 1, 7), "color": (2, 0, 10)}[attribute]
    values = {entity[index] + offset for entity in present}
    return values.pop() if len(values) == 1 else mixed


@pytest.mark.parametrize("constellation", CONSTELLATIONS)
def test_views_agree_with_the_entities(constellation):
    task = split_task(generate(constellation, 50))
    problems = task.make_problems(task.train)
    for channel in problems.channels:
        panels = task.train.panels[:, :, channel.component, : channel.slot_count].tolist()
        expected = [
            [compute_reference_value(slots, channel.attribute) for slots in row] for row in panels
        ]
        assert np.hstack(problems.values(channel)).tolist() == expected
        one_hot = np.eye(channel.size)[np.array(expected) - channel.low]
        assert np.array_equal(np.hstack(problems.pmfs(channel)), one_hot)
        solved = [
            [*row[:8], row[8 + k]] for row, k in zip(expected, task.train.answers, strict=True)
        ]
        assert task.make_examples(task.train).matrices(channel).values[..., 0].tolist() == solved
        if channel.attribute == "position":
            assert np.array_equal(
                decode_position(expected, channel.slot_count), np.array(panels)[..., 0] >= 0
            )


def test_problems_are_read_only_copies():
    task = split_task(generate("2x2", 50))
    problems = task.make_problems(task.test)[:3]
    assert problems.context.base.shape[0] == 3
    assert not np.shares_memory(problems.context, task.test.panels)
    with pytest.raises(ValueError, match="read-only"):
        problems.candidates[0] = 0


def test_pixel_solver_gets_no_attributes():
    task = split_task(generate("center", 20))
    problems = task.make_examples(task.train, pixels_only=True)[:2].problems
    assert problems.images(40).candidates.shape == (2, 8, 40, 40)
    for view in (problems.values, problems.pmfs, problems.beliefs, lambda _: problems.context):
        with pytest.raises(TypeError, match="no attributes"):
            view(problems.channels[0])


def test_batches_cover_every_puzzle_once():
    task = split_task(generate("center", 50))
    problems = task.make_problems(task.train)
    batches = list(problems.iterate_batches(7))
    assert [len(batch) for _, batch in batches] == [7, 7, 7, 7, 2]
    assert all(np.array_equal(b.context, problems.context[index]) for index, b in batches)
