"""Saving and loading solvers."""

import json

import numpy as np
import pytest

import harness
from harness import InputError
from harness.plugins.solver_config import resolve_solver
from tests.helpers.cli import (
    SOLVER_CASES,
    make_small_dataset,
    write_plugin,
)

pytestmark = pytest.mark.usefixtures("in_empty_directory")


@pytest.mark.parametrize("name", SOLVER_CASES)
def test_loaded_solver_gives_the_same_records(name):
    fitted = harness.fit(name, "curve/2x2/30")
    harness.save(fitted, "saved.npz")
    loaded = harness.load("saved.npz", name if name.endswith(".py") else None)
    before, after = (harness.evaluate(solver, "id/2x2", limit=20) for solver in (fitted, loaded))
    assert before.equals(after)


def test_save_refuses_objects_and_load_unpickles_nothing(tmp_path):
    solver = resolve_solver(write_plugin(tmp_path / "p.py")).build_solver()
    harness.save(solver, "saved.npz")
    solver.model = {"net": object()}
    with pytest.raises(InputError, match=r"Plug\.model\.net"):
        harness.save(solver, "saved.npz")
    assert harness.load("saved.npz", "p.py").panel == 7
    with pytest.raises(InputError, match="pass its class"):
        harness.load("saved.npz")
    header = json.loads(np.load("saved.npz")["header"].item())
    np.savez("pickled.npz", header=json.dumps(header | {"state": {"array": "x"}}), x=[object()])
    with pytest.raises(InputError, match="not a readable"):
        harness.load("pickled.npz", "p.py")


def test_save_replaces_only_a_saved_solver():
    np.savez("mine.npz", weights=[1])
    with pytest.raises(InputError, match="not a saved solver"):
        harness.save(harness.fit("chance"), "mine.npz")
    assert np.load("mine.npz")["weights"] == [1]
    for name in "chance", "nvsa":
        harness.save(harness.fit(name), "saved.npz")
    assert type(harness.load("saved.npz")).__name__ == "Nvsa"


@pytest.mark.slow
@pytest.mark.usefixtures("disable_report_files")
def test_fitted_solver_is_scored_as_it_is():
    data, options = make_small_dataset(), {"tasks": "id/center", "jobs": 1}
    fitted = harness.fit("mlp[epochs=1]", "curve/center/30", data=data, seed=7)
    harness.save(fitted, "fitted.npz")
    harness.save(type(fitted)(epochs=1), "unfitted.npz")
    solvers = [fitted, harness.load("fitted.npz"), harness.load("unfitted.npz"), "mlp[epochs=1]"]
    report = harness.run(solvers, data=data, **options)
    *pretrained, unfitted, spec = report.results
    expected = harness.evaluate(fitted, data=data).filter(like="score_")
    assert pretrained and all(np.array_equal(r.records.scores, expected) for r in pretrained)
    assert np.array_equal(unfitted.records.scores, spec.records.scores)
    assert not np.allclose(spec.records.scores, expected)
    assert {result.job.construction for result in pretrained} == {"fitted"}
    assert "(pretrained)" in report.text()
