"""Solvers that are defined in the cells of a real IPython kernel."""

import pytest
from jupyter_client.manager import start_new_kernel

SETUP = """
import numpy as np, harness, harness.report
harness.report.Report.write = lambda *_: []
data = harness.generate_data(count=10, constellations=["center"])
OFFSET = 0
def get_value():
    return 1
class Mine(harness.Solver):
    def score(self, problems, runtime):
        return problems.candidates[:, :, 0, 0, 0] * 0.0 + get_value() + OFFSET
solver, score = Mine(), Mine.score
def print_values(out):
    report = harness.run(solver, "id/center", data=data, out=out)
    evaluated = harness.evaluate(solver, data=data)
    print(report.records().score_0[0], evaluated.score_0[0], Mine.score is score)
"""


@pytest.fixture
def execute_cell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    manager, client = start_new_kernel(cwd=tmp_path)

    def execute_code(code):
        messages = []
        reply = client.execute_interactive(code, timeout=120, output_hook=messages.append)
        assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
        return "".join(message["content"].get("text", "") for message in messages)

    yield execute_code
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.slow
def test_edited_helper_and_global_give_the_new_figure(execute_cell):
    execute_cell(SETUP)
    assert "1.0 1.0 True" in execute_cell("print_values('a'); harness.check(solver)")
    assert "0 jobs to run" in execute_cell("print_values('a')")
    execute_cell("def get_value():\n    return 2")
    output = execute_cell("print_values('a')")
    assert "2.0 2.0 True" in output and "its code or state has changed" in output
    assert "12.0 12.0 True" in execute_cell("OFFSET = 10; print_values('new')")

    execute_cell("import functools\n@functools.cache\ndef get_value():\n    return 3")
    assert "13.0 13.0 True" in execute_cell("print_values('a')")

    execute_cell("def get_value():\n    return np.load('w.npy')")
    for value in 20, 30:
        output = execute_cell(f"np.save('w.npy', {value - 10}); print_values('a')")
        assert f"{value}.0 {value}.0 True" in output
