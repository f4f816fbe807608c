"""examples/learn_vrf.py as a plugin. test_kernel.py compares its equations with the kernel."""

from dataclasses import replace

import pytest
import torch

from examples import learn_vrf
from examples.learn_vrf import TorchVRF
from harness import Skip
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.tasks.noise import Smoothing
from tests.helpers.tasks import measure_accuracy, split_task


def test_binding_adds_values_and_unbinding_subtracts_them():
    two, three, five = learn_vrf.encode_values(torch.tensor([2, 3, 5]))
    torch.testing.assert_close(learn_vrf.bind(two, three), five)
    torch.testing.assert_close(learn_vrf.unbind(five, three), two)


def test_formulas_do_not_read_the_panel_that_they_predict():
    weights = learn_vrf.compute_weights(torch.zeros(1, 3, 6, 9))
    assert (weights[0, :, 0] == 0).nonzero().tolist() == [[0, 2], [1, 5]]


def test_scores_and_loss_are_differentiable_with_respect_to_pmfs():
    task = replace(split_task(generate("center", 10)), noise=Smoothing(0.7))
    problems = task.make_problems(task.test)
    channel, generator = problems.channels[-1], torch.Generator().manual_seed(0)
    weights = learn_vrf.compute_weights(torch.randn(2, 3, 6, 9, generator=generator))
    pmfs = [torch.tensor(array, requires_grad=True) for array in problems.pmfs(channel)]
    context, candidates = (learn_vrf.encode_pmfs(tensor, channel) for tensor in pmfs)
    scores = learn_vrf.score_candidates(weights, context, candidates, 0.1)
    loss = learn_vrf.compute_loss(weights, torch.cat([context, candidates[:, :1]], dim=1), 0.1)
    for output in (scores.sum(), loss):
        for gradient in torch.autograd.grad(output, pmfs, retain_graph=True):
            assert gradient.isfinite().all() and gradient.abs().max() > 1e-4


@pytest.mark.parametrize(("columns", "value_range"), [(10, 50), (3, 1000)])
def test_long_rows_and_wide_ranges_are_skipped(columns, value_range):
    with pytest.raises(Skip, match="rows of 3 panels and levels below 256"):
        measure_accuracy(TorchVRF(), split_task(generate_iraven_x(columns, value_range, count=10)))


@pytest.mark.slow
@pytest.mark.parametrize("selection", ["weighted", "sampling"])
def test_one_restart_learns(selection):
    solver = TorchVRF(restarts=1, selection=selection)
    assert measure_accuracy(solver, split_task(generate("center", 1000))) >= 65
