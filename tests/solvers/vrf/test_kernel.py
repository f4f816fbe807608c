"""The kernel of `vrf` and `arlc` against the equations in torch, in examples/learn_vrf.py."""

import ast
import inspect
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch

from examples import learn_vrf
from harness import Runtime
from harness.data.generator import generate
from harness.tasks.noise import Smoothing
from solvers._vrf import kernel
from solvers._vrf.model import Model
from solvers.arlc import ARLC
from solvers.vrf import LearnVRF
from tests.helpers.tasks import split_task

E = 8  # the example's index of the identity, after the context panels
# For each row: which of a rule's formulas predicts its last panel, and from which inputs.
ROW_FORMULAS = {
    LearnVRF: [(0, [0, 1, 3, 4, 5, 6, 7, E]), (1, [0, 1, 2, 3, 4, 6, 7, E]), (2, [*range(8), E])],
    ARLC: [
        (0, [0, 1, 3, 4, 5, 6, 7, E]),
        (0, [3, 4, 0, 1, 2, 6, 7, E]),
        (0, [6, 7, 0, 1, 2, 3, 4, E]),
    ],
}
# On 3x3, position wraps around the ring of 256, and color can be "mixed".
CASES = [
    (LearnVRF, "weighted", "center"),
    (LearnVRF, "weighted", "smoothed"),
    (LearnVRF, "weighted", "3x3"),
    (LearnVRF, "sampling", "center"),
    (LearnVRF, "sampling", "smoothed"),
    (ARLC, "weighted", "smoothed"),
    (ARLC, "sampling", "3x3"),
]


@cache
def make_examples(data):
    task = split_task(generate("3x3" if data == "3x3" else "center", 100))
    task = replace(task, noise=Smoothing(0.4) if data == "smoothed" else None)
    return task.make_examples(task.train)


def convert_weights(weights, solver_class):
    """Return the kernel's `weights` in the example's layout: (rule, row, term, input)."""
    rows = [
        weights[:, formula, :, : len(inputs)] @ torch.eye(E + 1)[inputs]
        for formula, inputs in ROW_FORMULAS[solver_class]
    ]
    return torch.stack(rows, dim=1)


def compute_reference_loss(logits, solver_class, batch, channels, temperature, uniforms=None):
    losses = [
        learn_vrf.compute_loss(
            convert_weights(logits.softmax(-1), solver_class),
            learn_vrf.encode_pmfs(torch.tensor(batch.matrices(channel).to_pmf(channel)), channel),
            temperature,
            None if uniforms is None else torch.tensor(uniforms[:, index]),
        )
        for index, channel in enumerate(channels)
    ]
    return torch.stack(losses).mean()


@pytest.mark.parametrize(("solver_class", "selection", "data"), CASES)
@pytest.mark.parametrize("rate", [1e-9, 0.1], ids=["untrained", "trained"])
def test_scores_match_torch(solver_class, selection, data, rate):
    solver = solver_class(selection=selection, restarts=1, rules=3, epochs=8, learning_rate=rate)
    solver.fit(make_examples(data), make_examples(data)[:4], Runtime())
    problems = make_examples(data).problems[:2]
    expected = sum(
        learn_vrf.score_candidates(
            convert_weights(torch.tensor(solver.weights), solver_class),
            *(learn_vrf.encode_pmfs(torch.tensor(p), channel) for p in problems.pmfs(channel)),
            solver.temperature,
            selection == "sampling",
        )
        for channel in problems.channels
    )
    assert np.ptp(expected.numpy(), axis=1).min() > 0.01
    np.testing.assert_allclose(solver.score(problems, Runtime()), expected, atol=1e-4)


@pytest.mark.parametrize(("solver_class", "selection", "data"), CASES)
def test_loss_gradients_match_autograd(solver_class, selection, data):
    rng, batch = np.random.default_rng(1), make_examples(data)[:2]
    channels = [c for c in batch.problems.channels if c.attribute in ("position", "type", "color")]
    model = Model(solver_class().make_template(3), 0.01, selection == "sampling", 0.1, 1)
    logits, uniforms = model.template.sample_logits(3, rng), rng.random((2, len(channels)))

    state, matrices = kernel.initialize_state(logits), model.encode_matrices(batch, channels)
    params = kernel.Parameters(state[1], model.template, model.temperature, model.sampling)
    work = kernel.allocate_workspace(params, matrices)
    kernel.train_epoch(params, state, 0, 2, 0.1, matrices, np.arange(2), uniforms, work)
    gradient = state[3] / (1 - kernel.BETA1)  # from Adam's first moment after one step

    leaf, uniforms = torch.tensor(logits, requires_grad=True), uniforms if model.sampling else None
    compute_reference_loss(leaf, solver_class, batch, channels, 0.01, uniforms).backward()
    max_gradient = leaf.grad.abs().max().item()
    assert max_gradient > 1e-4
    np.testing.assert_allclose(gradient, leaf.grad, atol=1e-3 * max_gradient)


def test_steps_match_torch_adam():
    """There are two epochs, and the first ends with an incomplete batch."""
    rng, train = np.random.default_rng(2), make_examples("center")
    channels, orders = train.problems.channels[-1:], [np.array([4, 0, 2]), np.array([1, 3])]
    model = Model(LearnVRF().make_template(3), 0.1, False, learning_rate=0.1, batch_size=2)
    logits, matrices = model.template.sample_logits(2, rng), model.encode_matrices(train, channels)
    *_, weights = model.train_weights(logits, matrices, iter(orders), rng)

    leaf = torch.tensor(logits, requires_grad=True)
    optimizer = torch.optim.Adam([leaf], lr=0.1)
    for indices in ([4, 0], [2], [1, 3]):
        optimizer.zero_grad()
        compute_reference_loss(leaf, LearnVRF, train[indices], channels, 0.1).backward()
        optimizer.step()
    np.testing.assert_allclose(weights, leaf.detach().softmax(-1), atol=1e-4)


IMPORTED_MODULES = [
    node.module
    for node in ast.parse(inspect.getsource(kernel)).body
    if isinstance(node, ast.ImportFrom) and node.module.startswith("solvers")
]


@pytest.mark.parametrize("module_name", IMPORTED_MODULES)
def test_cache_key_depends_on_each_imported_module(module_name, tmp_path, monkeypatch):
    def compute_cache_key():
        return kernel._compile_cached(lambda: None).__qualname__

    module, edited_path = import_module(module_name), tmp_path / "moved.py"
    original_key = compute_cache_key()
    edited_path.write_bytes(Path(module.__file__).read_bytes() + b"EDITED = True\n")
    monkeypatch.setattr(module, "__file__", str(edited_path))
    assert compute_cache_key() != original_key
