import numpy as np
import pytest
import torch
from torch.nn import functional

import harness
from harness import Runtime
from harness.data.generator import generate
from solvers._torch.scl import SclNetwork
from solvers._torch.trainer import initialize_network
from solvers.scl import Scl
from tests.helpers.cli import ROOT
from tests.helpers.tasks import measure_accuracy, split_task
from tests.helpers.torch_solvers import SMALL_SCL, fit_copy


def test_encoding_distinct_panels_once_preserves_logits_and_gradients():
    puzzles = generate("center", 6)
    problems = split_task(puzzles).make_problems(puzzles, pixels_only=True)
    network, image_counts = initialize_network(lambda: SclNetwork(9), 0).eval(), []
    network.convolutions.register_forward_pre_hook(lambda _, x: image_counts.append(len(x[0])))
    features = [
        network.encode_images(torch.tensor(images).flatten(0, 1)).unflatten(0, (6, 8))
        for images in problems.images(9)
    ]
    answers, results = torch.tensor(puzzles.answers), []
    for logits in network.score_candidates(*features), network(problems):
        loss = functional.cross_entropy(logits, answers)
        results.append((logits, torch.autograd.grad(loss, list(network.parameters()))))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)
    images = np.concatenate(problems.images(), axis=1).reshape(96, -1)
    assert image_counts[-1] == len({image.tobytes() for image in images}) < 96


def test_saves_weights_under_version_1_keys(tmp_path):
    solver, problems = fit_copy(SMALL_SCL, generate("out-in", 20))
    harness.save(solver, tmp_path / "scl.npz")
    loaded = harness.load(tmp_path / "scl.npz")
    version_1 = harness.load(ROOT / "tests" / "fixtures" / "solvers_v1" / "scl.npz")
    assert list(loaded.weights) == list(version_1.weights)
    assert np.array_equal(loaded.score(problems, Runtime()), solver.score(problems, Runtime()))
    assert loaded.describe() == solver.describe()


@pytest.mark.slow
def test_learns_from_small_images():
    assert measure_accuracy(Scl(size=16, epochs=2), split_task(generate("center", 5000))) > 35
