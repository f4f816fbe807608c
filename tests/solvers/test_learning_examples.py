"""The example plugins that learn from pixels and with torch."""

from dataclasses import replace

import pytest

from harness import Skip
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.plugins.registry import find_plugin
from tests.helpers.cli import ROOT
from tests.helpers.tasks import measure_accuracy, split_task


def build_example(name):
    return find_plugin(str(ROOT / "examples" / f"{name}.py")).load_class()()


@pytest.mark.parametrize("name", ["pixels", "torch_net"])
def test_example_beats_chance(name):
    assert measure_accuracy(build_example(name), split_task(generate("center", 2000))) > 25


@pytest.mark.parametrize(("value_range", "message"), [(20, "another layout"), (1000, "limit")])
def test_torch_net_skips_other_and_large_ranges(value_range, message):
    task = split_task(generate_iraven_x(10, 50, count=20))
    test = generate_iraven_x(10, value_range, count=2)
    with pytest.raises(Skip, match=message):
        measure_accuracy(build_example("torch_net"), replace(task, test=test))
