"""The training loop, alone and through the two solvers that use it."""

import copy
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from harness import InputError, Runtime
from harness.data.generator import generate
from solvers._torch.config import TrainingConfig
from solvers._torch.trainer import Objective, Trainer, initialize_network
from solvers.scl import Scl
from tests.helpers.cli import ROOT
from tests.helpers.torch_solvers import SMALL_MLP, SMALL_SCL, fit_copy


def build_convolution():
    layers = nn.Conv2d(2, 3, 3, padding=1, bias=False), nn.BatchNorm2d(3), nn.ReLU()
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def test_updates_equal_those_of_torch_adamw():
    network = initialize_network(build_convolution, 0)
    reference, x = copy.deepcopy(network), torch.linspace(-9, 9, 200).sin().reshape(4, 2, 5, 5)
    train = Objective(lambda indices: (network(x[indices]) - 1).square().mean(), len(x), len(x))
    config = TrainingConfig(5, len(x), learning_rate=0.01, weight_decay=0.5, anneal=False)
    weights = Trainer(network, config, 0).fit(train, train._replace(size=0))
    optimizer = torch.optim.AdamW(reference.parameters(), lr=0.01, weight_decay=0.5)
    for _ in range(5):
        optimizer.zero_grad()
        (reference(x) - 1).square().mean().backward()
        optimizer.step()
    for name, expected in reference.state_dict().items():
        np.testing.assert_allclose(weights[name], expected.numpy(), atol=1e-5)


@pytest.mark.parametrize(("max_loss_increase", "final_weight"), [(np.inf, 1.0), (0.25, 0.6)])
def test_returns_best_epoch_and_stops_at_max_loss_increase(max_loss_increase, final_weight):
    network = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(network.weight)
    train = Objective(lambda _: -network.weight.sum(), 1, 1)  # each epoch adds the learning rate
    val = Objective(lambda _: (network.weight - 0.3).abs().sum(), 1, 1)
    trainer = Trainer(network, TrainingConfig(10, 1, 0.1, weight_decay=0, anneal=False), 0)
    weights = trainer.fit(train, val, max_loss_increase=max_loss_increase)
    assert weights["weight"].item() == pytest.approx(0.3)
    assert network.weight.item() == pytest.approx(final_weight)


KILL_IN_THIRD_EPOCH = """
import os, signal, sys, pathlib, torch
from harness.data.generator import generate
from solvers.scl import Scl
from tests.helpers.torch_solvers import fit_copy

class KilledScl(Scl):
    def compute_learning_rate(self, progress):
        if progress > 0.6:
            assert "torch._dynamo" not in sys.modules
            os.kill(os.getpid(), signal.SIGKILL)
        return super().compute_learning_rate(progress)

torch.set_num_threads(1)
solver = KilledScl(size=8, epochs=4, batch_size=8)
fit_copy(solver, generate("center", 40), seed=3, checkpoints=pathlib.Path(sys.argv[1]))
"""


def test_resumed_training_equals_uninterrupted_training(tmp_path):
    directory, resumed_steps = tmp_path / "checkpoints", []

    class RecordingScl(Scl):
        def compute_learning_rate(self, progress):
            resumed_steps.append(progress)
            return super().compute_learning_rate(progress)

    process = subprocess.run([sys.executable, "-c", KILL_IN_THIRD_EPOCH, directory], cwd=ROOT)
    assert process.returncode == -signal.SIGKILL
    arguments, puzzles = {"size": 8, "epochs": 4, "batch_size": 8}, generate("center", 40)
    uninterrupted, _ = fit_copy(Scl(**arguments), puzzles, seed=3)
    resumed, _ = fit_copy(RecordingScl(**arguments), puzzles, seed=3, checkpoints=directory)
    assert len(resumed_steps) == 2 * 3
    np.testing.assert_equal(resumed.weights, uninterrupted.weights)


def test_checkpoint_is_never_unpickled(tmp_path):
    fit_copy(SMALL_SCL, generate("center", 10), checkpoints=tmp_path)
    np.savez(*tmp_path.iterdir(), np.array([{}]))
    with pytest.raises(ValueError, match="allow_pickle"):
        fit_copy(SMALL_SCL, generate("center", 10), checkpoints=tmp_path)


@pytest.mark.parametrize("solver", [SMALL_MLP, SMALL_SCL], ids=["mlp", "scl"])
class TestTorchSolvers:
    def test_depends_on_seed_and_preserves_global_random_state(self, solver):
        random_state, puzzles = torch.get_rng_state(), generate("center", 20)
        fits = [fit_copy(solver, puzzles, seed=seed) for seed in (0, 1)]
        assert not np.allclose(*(fitted.score(problems, Runtime()) for fitted, problems in fits))
        assert torch.equal(random_state, torch.get_rng_state())

    def test_equal_candidates_tie_exactly(self, solver):
        solver, problems = fit_copy(solver, generate("2x2", 30))
        duplicated = problems.reorder_candidates(np.tile([0, 1], (len(problems), 4)))
        scores = solver.score(duplicated, Runtime())
        assert np.array_equal(scores, np.tile(scores[:, :2], 4))

    def test_accepts_empty_validation_and_test_splits(self, solver):
        puzzles = generate("center", 20)
        solver, problems = fit_copy(solver, puzzles[puzzles.splits != 1])
        assert np.isfinite(solver.score(problems, Runtime())).all()
        assert solver.score(problems[:0], Runtime()).shape == (0, 8)

    def test_divergence_raises(self, solver):
        with pytest.raises(FloatingPointError, match="learning_rate"):
            fit_copy(replace(solver, learning_rate=1e30), generate("center", 20))

    def test_rejects_out_of_range_parameters(self, solver):
        for name in vars(solver):
            values = [-1, np.inf, np.nan] if name == "weight_decay" else [-1, np.inf, np.nan, 0]
            for value in [-1] if name == "anneal" else values:
                with pytest.raises(InputError, match=name):
                    replace(solver, **{name: value})
