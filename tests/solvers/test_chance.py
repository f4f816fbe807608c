import pytest

from harness.data.generator import generate
from solvers.chance import Chance
from tests.helpers.tasks import measure_accuracy, split_task


def test_accuracy_is_one_in_eight():
    task = split_task(generate("center", 50_000))
    assert measure_accuracy(Chance(), task) == pytest.approx(12.5, abs=1)
