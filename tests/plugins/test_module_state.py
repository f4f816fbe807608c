"""An instance's job sees the state of the user's process, and leaves that process unchanged."""

import importlib
import pickle
import random
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import harness
from tests.helpers.cli import make_small_dataset, write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files")

MODULE = """
import functools, threading
from random import random
import numpy as np
import harness
import mine_settings

A, LOCK, TABLE = 1, threading.Lock(), {"c": 1}

@functools.cache
def get_d():
    return 1

def get_e():
    return 1

def make_counter():
    def count():
        global calls
        calls += 1
    return count

calls, count = 0, make_counter()

class Net(harness.Solver):
    b = 1

    def score(self, problems, runtime):
        calls_before = calls
        count()
        values = [A, self.b, TABLE["c"], get_d(), get_e(), mine_settings.F, calls - calls_before]
        return np.tile([*values, random()], (len(problems), 1))
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    Path("mine.py").write_text(MODULE)
    Path("mine_settings.py").write_text("F = 1")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("mine")
    del sys.modules["mine"], sys.modules["mine_settings"]


def run_small(solvers, tasks="id/center"):
    return harness.run(solvers, tasks, data=make_small_dataset(), out="o")


def get_scores(records):
    return records.filter(like="score_").iloc[0].tolist()


def test_run_and_evaluate_agree_on_assigned_globals_and_on_an_edited_file(mine):
    assert get_scores(run_small(mine.Net()).records())[:7] == [1] * 7
    mine.A, mine.Net.b, mine.TABLE["c"], mine.get_e, mine.mine_settings.F = 2, 3, 4, lambda: 5, 6
    Path("mine.py").write_text(MODULE.replace("return 1", "return 100"))  # not reloaded
    scores = get_scores(run_small(mine.Net()).records())
    assert scores[:7] == [2, 3, 4, 1, 5, 6, 1]
    assert scores == get_scores(harness.evaluate(mine.Net(), limit=1))
    importlib.reload(mine)
    assert get_scores(harness.evaluate(mine.Net(), limit=1))[3] == 100


ENCLOSING_MODULE = """
import functools, threading, types
import numpy as np
import harness

SETTINGS, LOCKED = {"a": 1}, {"b": 1, "lock": threading.Lock()}
CONFIG = types.SimpleNamespace(c=1, lock=threading.Lock())

def pass_settings(settings):
    return lambda function: functools.wraps(function)(lambda: function(settings))

@pass_settings(SETTINGS)
def get_a(settings):
    return settings["a"]

class Net(harness.Solver):
    def score(self, problems, runtime):
        return np.tile([get_a(), LOCKED["b"], CONFIG.c, 0, 0, 0, 0, 0], (len(problems), 1))
"""


def test_job_sees_values_in_a_decorator_and_beside_a_lock(mine):
    Path("mine.py").write_text(ENCLOSING_MODULE)
    importlib.reload(mine)
    mine.SETTINGS["a"], mine.LOCKED["b"], mine.CONFIG.c = 2, 3, 4
    assert get_scores(run_small(mine.Net()).records())[:3] == [2, 3, 4]


def test_job_sees_an_assigned_constant_of_a_built_in_solver(monkeypatch):
    solver = harness.fit("prae")
    before = harness.evaluate(solver, data=make_small_dataset())
    monkeypatch.setattr("solvers._abduction.prae.NOISE_PRIOR", 0.9)
    after = harness.evaluate(solver, data=make_small_dataset())
    assert get_scores(run_small(solver).records()) == get_scores(after) != get_scores(before)


def test_each_fitted_solver_keeps_the_modules_that_it_was_loaded_with():
    body = "return np.full((len(problems), 8), fitted_helper.K)"
    plugin, solvers = write_plugin(Path("p.py"), body, top="import fitted_helper"), []
    for value in 1, 2:
        Path("fitted_helper.py").write_text(f"K = {value}")
        solvers.append(harness.fit(plugin))
    harness.fit(plugin)
    assert pickle.dumps(solvers[1])
    assert list(run_small(solvers).records().score_0.unique()) == [1, 2]


@pytest.mark.usefixtures("executed_jobs")
def test_run_leaves_no_module_of_a_plugin_imported():
    Path("run_helper.py").touch()
    run_small(write_plugin(Path("p.py"), top="import run_helper"))
    assert "run_helper" not in sys.modules


def test_global_that_cannot_be_sent_is_named(mine):
    mine.A = threading.Lock()
    (result,) = run_small(mine.Net()).results
    assert result.status == "failed" and "mine.A differs from its file" in result.message


def test_plugin_file_neither_uses_nor_replaces_an_imported_module(mine):
    body = "return np.full((len(problems), 8), mine_settings.F)"
    plugin = write_plugin(Path("p.py"), body, top="import mine_settings")
    Path("mine_settings.py").write_text("F = 22")
    assert set(harness.evaluate(harness.fit(plugin), limit=1).score_0) == {22}
    assert sys.modules["mine_settings"] is mine.mine_settings and mine.mine_settings.F == 1


def test_fit_reads_a_changed_file_that_the_plugin_loads_on_import():
    body, top = "return np.full((len(problems), 8), K)", "K = int(pathlib.Path('w').read_text())"
    plugin = write_plugin(Path("p.py"), body, top=top)
    for value in 1, 2:
        Path("w").write_text(str(value))
        assert set(harness.evaluate(harness.fit(plugin), limit=1).score_0) == {value}


@pytest.mark.parametrize("name", ["run", "dry_run", "check", "show", "fit"])
def test_entry_point_changes_no_object_of_the_user(name):
    class Learner(harness.Solver):
        def __init__(self):
            self.calls = []
            self.record_call = lambda: self.calls.append(1)

        def fit(self, train, val, runtime):
            self.record_call()

        def preflight(self, runtime):
            self.record_call()

        def score(self, problems, runtime):
            return problems.candidates[:, :, 0, 0, 0] * len(self.calls)

    solver, methods = Learner(), [Learner.fit, Learner.score]
    data = {} if name == "check" else {"data": make_small_dataset()}
    random_states = random.getstate(), str(np.random.get_state())
    getattr(harness, name)(solver, *["id/center"] * bool(data), **data)
    assert [Learner.fit, Learner.score] == methods and solver.calls == []
    assert (random.getstate(), str(np.random.get_state())) == random_states


def test_import_that_changes_the_working_directory_affects_no_other_solver(executed_jobs):
    Path("elsewhere").mkdir()
    directory = Path.cwd()
    write_plugin(Path("a.py"), top="import sys; os.chdir('elsewhere')")
    write_plugin(Path("b.py"))
    assert list(run_small("a.py,b.py").summary().status) == ["done"] * 2
    assert Path.cwd() == directory and Path("o/jobs").is_dir()


def test_job_sees_items_added_to_an_empty_dict_beside_a_lock(mine):
    Path("mine.py").write_text(ENCLOSING_MODULE.replace('{"b": 1, "lock": threading.Lock()}', "{}"))
    importlib.reload(mine)
    mine.LOCKED.update(b=3, lock=threading.Lock())
    assert get_scores(run_small(mine.Net()).records())[1] == 3
