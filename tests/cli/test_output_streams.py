"""Tables under any encoding, with a closed pipe, and from a read-only directory."""

import errno
import io
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import harness
from harness import Description, LearnedRule
from harness.cli.commands import app
from tests.helpers.cli import HARNESS, make_small_dataset, run_harness, write_plugin
from tests.helpers.result_factory import ResultFactory

pytestmark = pytest.mark.usefixtures("in_empty_directory")


@pytest.mark.parametrize(("encoding", "sign"), [("ascii", "+/-"), ("cp1252", "±")])
def test_tables_are_aligned_in_any_encoding(encoding, sign, monkeypatch):
    description = Description(rules=[LearnedRule("(a ⊛ b) ⊗ c", "a + b - c")])
    factory = ResultFactory().add_results("θ", "id/center", 0.5, (0, 1), description=description)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    lines = factory.make_report().text().encode(encoding).decode(encoding).split("\n")
    heading, _, row, deviations = lines[4:8]
    assert row.startswith(r"\u03b8") and deviations.strip().startswith(sign)
    assert len(heading) == len(row) == len(deviations)
    heading, rule = (next(s for s in lines if text in s) for text in ("Formula", "(a (*) b) (x) c"))
    assert heading.index("Simplified") == rule.index("a + b - c")


@pytest.mark.slow
def test_commands_print_in_ascii(tmp_path):
    write_plugin(tmp_path / "θ.py")
    run = "run", "--solvers", "θ.py,chance", "--tasks", "id/center", "--seeds", 2, "--limit", 20
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONIOENCODING": "ascii"}}
    for command in run, (*run, "--dry-run"), ("report", "results/run"), ("check", "θ.py"):
        assert "\\u" in run_harness(*command, **options).stdout


@pytest.mark.slow
def test_closed_pipe_gives_no_traceback_and_the_files_are_written(tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    run = "run", "--solvers", "chance", "--tasks", "id/center", "--limit", "5", "--out", "a"
    for command in run, ("report", "a", "--out", "b"), ("list",):
        process = subprocess.run([*HARNESS, *command], stdout=write_end, stderr=subprocess.PIPE)
        assert b"Error" not in process.stderr and b"error" not in process.stderr
    os.close(write_end)
    assert (tmp_path / "a/report.html").exists() and (tmp_path / "b/report.html").exists()


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS])
def test_report_on_a_read_only_directory_prints_the_tables(
    code, executed_jobs, disable_report_files, monkeypatch
):
    def raise_os_error(*_):
        raise OSError(code, os.strerror(code))

    harness.run("chance", "id/center", data=make_small_dataset(), out="out")
    monkeypatch.setattr("harness.report.Report.write", raise_os_error)
    result = CliRunner().invoke(app, ["report", "out"])
    assert result.exit_code == 0
    assert "Table 2" in result.output and "no files were written" in result.output
    result = CliRunner().invoke(app, ["report", "out", "--out", "other"])
    assert isinstance(result.exception, OSError) and "Table 2" in result.output
