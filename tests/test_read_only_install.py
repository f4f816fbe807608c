"""The package works where neither it nor a home directory is writable."""

import os
import shutil

import pytest

from harness.utils import paths
from tests.helpers.cli import ROOT, read_summary, run_harness

UNCREATABLE = f"{os.devnull}/directory"  # also for root, which ignores permissions


@pytest.mark.skipif(os.name != "posix", reason="needs user ids")
@pytest.mark.parametrize("mode", [0o700, 0o777])
def test_cache_falls_back_to_a_private_temporary_directory(mode, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", UNCREATABLE)
    monkeypatch.setenv("XDG_CACHE_HOME", UNCREATABLE)
    monkeypatch.setattr(paths, "PACKAGE_DIRECTORY", tmp_path / "harness")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (usual := tmp_path / f"raven-harness-{os.getuid()}").mkdir()
    usual.chmod(mode)
    directory = paths._find_default_cache.__wrapped__()
    assert directory.parent == tmp_path and (directory == usual) == (mode == 0o700)


@pytest.mark.slow
def test_compiled_solver_runs_and_is_reported(tmp_path):
    install = tmp_path / "install"
    for name in "harness", "solvers":
        shutil.copytree(ROOT / name, install / name, ignore=shutil.ignore_patterns("__pycache__"))
    (install / "solvers" / "_induce" / "__pycache__").touch()
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("XDG", "RAVEN", "NUMBA"))
    }
    search_path = os.pathsep.join([str(install), os.environ["PYTHONPATH"]])
    environment |= {"HOME": UNCREATABLE, "TMPDIR": str(tmp_path), "PYTHONPATH": search_path}
    options = "--solvers", "induce", "--tasks", "curve/center/30", "--limit", 5, "--out", "o"
    run_harness("run", *options, cwd=tmp_path, env=environment)
    assert [row["status"] for row in read_summary(tmp_path / "o")] == ["done"]
    assert any(tmp_path.glob("raven-harness-*/numba/*/*.nbi"))
