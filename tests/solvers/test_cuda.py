"""The scores of the torch solvers on a GPU, compared with those on the CPU."""

import numpy as np
import pytest
import torch

import harness
from harness import Runtime
from solvers.llm import Llm
from solvers.mlp import Mlp
from solvers.scl import Scl
from tests.helpers.llm_stub import make_problems
from tests.helpers.tiny_llm import save_tiny_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")

TASK_ID = "curve/3x3/1000"


def compute_scores(fitted, device):
    return (
        harness.evaluate(fitted, TASK_ID, limit=200, device=device).filter(like="score_").to_numpy()
    )


@pytest.mark.parametrize("solver", [Mlp(epochs=2), Scl(epochs=2)], ids=["mlp", "scl"])
def test_solver_trained_on_gpu_has_equal_scores_on_cpu(solver):
    torch.cuda.reset_peak_memory_stats()
    fitted = harness.fit(solver, TASK_ID, device="cuda")
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
    cpu_scores = compute_scores(fitted, "cpu")
    np.testing.assert_allclose(
        compute_scores(fitted, "cuda"), cpu_scores, atol=0.01 * cpu_scores.std()
    )


def test_local_model_has_equal_scores_on_cpu(tmp_path):
    save_tiny_model(tmp_path)
    solver, problems = Llm(str(tmp_path), backend="local"), make_problems("out-in-grid", 3)
    gpu_scores, cpu_scores = (
        solver.score(problems, Runtime(device=name)) for name in ("cuda", "cpu")
    )
    np.testing.assert_allclose(gpu_scores, cpu_scores, atol=1e-3)
