"""The package works away from its checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.helpers.cli import ROOT, read_summary

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def build_wheel(directory):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", directory, ROOT], check=True)
    return next(directory.glob("*.whl"))


def get_git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("get_source", [build_wheel, get_git_url])
def test_main_job_runs_in_a_new_environment_and_an_empty_directory(get_source, tmp_path):
    environment, working_directory = tmp_path / "env", tmp_path / "empty"
    venv.create(environment)
    working_directory.mkdir()
    packages = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    # Share the libraries, but not the editable install: tests download nothing.
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin" / "python"
    subprocess.run([python, *PIP[1:], "install", *OFFLINE, "-I", get_source(tmp_path)], check=True)

    run = "run", "--solvers", "vrf,mlp,nvsa", "--tasks", "id/center"
    subprocess.run([python, "-m", "harness", *run], cwd=working_directory, check=True)
    rows = read_summary(working_directory / "results" / "run")
    assert [row["solver"] for row in rows if float(row["accuracy"]) > 95] == ["vrf", "mlp", "nvsa"]
    assert [path.name for path in working_directory.iterdir()] == ["results"]
    assert b"paper" in subprocess.check_output(
        [environment / "bin" / "raven-harness", "list"], cwd=working_directory
    )
    code = "import harness; from datasets import load_dataset; print(harness.__file__)"
    assert subprocess.check_output([python, "-c", code], cwd=working_directory).startswith(
        bytes(packages)
    )
