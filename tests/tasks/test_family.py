"""A task family is one file."""

import re
import shutil
import subprocess
import sys

from tests.helpers.cli import ROOT, read_summary


def test_documented_family_needs_no_other_edit(tmp_path):
    for package in "harness", "solvers":
        shutil.copytree(ROOT / package, tmp_path / package)
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    name, code = re.search(r"```python\n# (\w+\.py)\n(.*?)```", page, re.DOTALL).groups()
    (tmp_path / "harness" / "tasks" / "families" / name).write_text(code)

    def run_copy(*arguments):
        command = [sys.executable, "-m", "harness", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "constant-color/2x2 constant-color/3x3" in run_copy("list")
    output = run_copy("run", "--solvers", "prae", "--tasks", "constant-color", "--limit", "20")
    assert re.search(r"Solver +avg\. +2x2 +3x3\n", output)
    directory = tmp_path / "results" / "run"
    assert [row["accuracy"] for row in read_summary(directory)] == ["100.0"] * 2
    assert (directory / "tables" / "constant-color.tex").exists()
    assert (directory / "plots" / "constant-color.pdf").exists()
