"""The command line's output and exit status."""

import os
import subprocess

import pytest

import harness
from harness import InputError
from tests.helpers.cli import (
    HARNESS,
    read_job_files,
    read_summary,
    run_harness,
    write_plugin,
)

pytestmark = pytest.mark.usefixtures("in_empty_directory")


TWO_TASKS = "id/center,id/2x2"


def test_run_prints_tables_and_stores_a_record_per_puzzle(tmp_path):
    write_plugin(tmp_path / "p.py", "print('noise'); os.write(1, b'noise')")
    command = "run", "--solvers", "p.py[panel=[6,7]]", "--tasks", TWO_TASKS, "--out", "o"
    process = run_harness(*command, "--limit", 40, "--seeds", 2, cwd=tmp_path)
    assert "p[panel=6]" in process.stdout and "noise" not in process.stdout
    assert "[8/8]" in process.stderr
    rows = read_summary(tmp_path / "o")
    assert len(rows) == 8 and {row["n"] for row in rows} == {"40"}
    records = read_job_files(tmp_path / "o").values()
    expected = sorted(100 * (frame.pick == frame.answer).mean() for frame in records)
    assert sorted(float(row["accuracy"]) for row in rows) == pytest.approx(expected)

    (tmp_path / "p.py").unlink()
    assert run_harness("report", "o", cwd=tmp_path).stdout == process.stdout


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["--solvers", "vfr"], "nvsa"),
        (["--solvers", "vrf[epoch=1]"], "restarts"),
        (["--solvers", "missing.py"], "nvsa"),
        (["--tasks", "id/centre"], "id/center"),
        (["--data", "nowhere"], "nowhere"),
        (["--config", "papers"], "paper,"),
        (["--seeds", "0"], "greater than 0"),
        (["--device", "cuda:99"], "--device cpu"),
    ],
)
def test_invalid_usage_prints_one_line_and_exits_with_2(arguments, expected_text, tmp_path):
    process = run_harness("run", *arguments, cwd=tmp_path, status=2)
    assert expected_text in process.stderr and process.stderr.count("\n") == 1
    assert not process.stdout and not list(tmp_path.iterdir())


def test_package_that_shadows_the_solvers_is_reported(tmp_path):
    (tmp_path / "solvers").mkdir()
    (tmp_path / "solvers" / "__init__.py").touch()
    assert "raven-harness" in run_harness("list", cwd=tmp_path, status=2).stderr


def test_list_imports_no_heavy_library(tmp_path):
    process = run_harness("list", cwd=tmp_path, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"torch", "numba", "pandas", "scipy", "openai"}
    assert all(
        word in process.stdout for word in ("vrf", "restarts=", "ood/size-constant", "paper")
    )


@pytest.mark.slow
def test_show_renders_a_puzzle_with_each_explanation(tmp_path):
    text = harness.show("nvsa,prae,arlc,induce", "curve/2x2/100", 18, out="one.png")
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")
    assert all(name in text for name in ("nvsa", "prae", "arlc", "induce"))
    assert text.count("color") >= 4
    with pytest.raises(InputError, match="no test puzzle 3"):
        harness.show(puzzle=3)


@pytest.mark.parametrize(
    "command",
    [["show", "--out", "file/p.png"], ["data", "generate", "file/a.npz", "--count", "10"]],
)
def test_os_error_outside_a_run_does_not_mention_jobs(command, tmp_path):
    (tmp_path / "file").touch()
    process = subprocess.run([*HARNESS, *command], capture_output=True, text=True)
    assert process.returncode and process.stderr.startswith("error: ") and "file" in process.stderr
    assert "jobs" not in process.stderr


def test_os_error_before_any_result_does_not_mention_jobs(tmp_path):
    (tmp_path / "o").mkdir()
    (tmp_path / "o" / "puzzles").touch()
    process = run_harness("run", "--solvers", "chance", "--out", "o", cwd=tmp_path, status=1)
    assert "puzzles" in process.stderr and "jobs" not in process.stderr
