"""What a solver's code hash covers."""

import subprocess
import sys

import pytest

import harness
from harness.plugins.solver_config import resolve_solver, resolve_solvers
from tests.helpers.cli import make_small_dataset, write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files")


def test_each_plugin_gets_its_own_snapshot_of_its_modules(tmp_path):
    for directory, value in (("a", 1), ("b", 2)):
        write_plugin(
            tmp_path / directory / "p.py", fields="panel: int = K", top="from settings import K"
        )
        (tmp_path / directory / "settings.py").write_text(f"K = {value}")
    configs = resolve_solvers("a/p.py,b/p.py")
    (tmp_path / "a" / "settings.py").write_text("K = 3")
    configs += resolve_solvers("a/p.py")
    assert [config.label for config in configs] == ["p", "p#2", "p"]
    assert [config.build_solver().panel for config in configs] == [1, 2, 3]
    assert len({config.code_hash for config in configs}) == 3


def test_library_outside_site_packages_is_excluded(tmp_path, monkeypatch):
    libraries = tmp_path / "libraries"
    (libraries / "library-1.dist-info").mkdir(parents=True)
    (libraries / "library-1.dist-info" / "RECORD").write_text("a_library.py,,\n")
    for name in "a_library", "my_helper":
        (libraries / f"{name}.py").touch()
    monkeypatch.syspath_prepend(libraries)
    config = resolve_solver(write_plugin(tmp_path / "p.py", top="import a_library, my_helper"))
    assert set(config.plugin.source.files) == {"_plugin_p", "my_helper"}


def test_snapshot_contains_only_imported_modules():
    files = resolve_solver("mlp").plugin.source.files
    assert {"solvers.mlp", "solvers._ablation"} < files.keys()
    assert not any(name.startswith(("harness", "torch", "solvers._llm")) for name in files)


SCRIPT = """
import numpy as np
import harness.report
import settings
harness.report.Report.write = lambda *_: []

class Mine(harness.Solver):
    def score(self, problems, runtime):
        from lazy import FACTOR
        return np.full((len(problems), 8), settings.K * FACTOR)

data = harness.generate_data(count=10, constellations=["center"])
print(harness.run(Mine(), "id", data=data).records().score_0[0])
"""


@pytest.mark.slow
def test_script_reruns_when_an_imported_module_changes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    for k, factor in (1, 1), (2, 1), (2, 3):
        (tmp_path / "settings.py").write_text(f"K = {k}")
        (tmp_path / "lazy.py").write_text(f"FACTOR = {factor}")
        assert float(subprocess.check_output([sys.executable, "-B", "script.py"])) == k * factor


@pytest.mark.parametrize(
    "top",
    [
        "import sys; sys.path.append(os.path.dirname(__file__) + '/src'); import constants",
        "from src import constants",
    ],
)
def test_modules_in_a_subdirectory_are_in_the_snapshot(top, tmp_path):
    plugin = write_plugin(
        tmp_path / "p.py", "return np.full((len(problems), 8), constants.K)", top=top
    )
    (tmp_path / "src").mkdir()
    for k in 1, 2:
        (tmp_path / "src" / "constants.py").write_text(f"K = {k}")
        assert set(
            harness.run(plugin, "id/center", data=make_small_dataset()).records().score_0
        ) == {k}


SOURCE = '''"""A module."""
def get_factor(x, y=1):
    """Return the factor."""
    return {'a': (x + y) * 2}['a']
'''


def hash_plugin(directory, helper):
    (directory / "helper.py").write_bytes(helper.encode())
    return resolve_solver(write_plugin(directory / "p.py", top="import helper")).code_hash


@pytest.mark.parametrize(
    ("old", "new", "is_equal"),
    [
        ("def ", "# A comment.\n\n\ndef ", True),
        ("(x, y=1)", "(\n    x,\n    y = 1,  # noqa\n)", True),
        ("'a'", '"a"', True),
        ("\n", "\r\n", True),
        ("    ", "\t", True),
        ("the factor", "twice the sum", True),
        ('"""A module."""', "\ufeff", True),
        ("def ", '"""An attribute docstring."""\ndef ', True),
        ("* 2", "* 2.0", False),
        ("(x + y)", "x + y", False),
        ("'a'", "'#a'", False),
    ],
)
def test_code_hash_ignores_only_comments_and_formatting(old, new, is_equal, tmp_path):
    hashes = {hash_plugin(tmp_path, text) for text in (SOURCE, SOURCE.replace(old, new))}
    assert (len(hashes) == 1) == is_equal


def test_docstrings_are_hashed_if_the_code_reads_them(tmp_path):
    source = SOURCE + "PROMPT = get_factor.__doc__\n"
    assert hash_plugin(tmp_path, source) != hash_plugin(tmp_path, source.replace("the f", "a f"))


def test_comment_in_a_script_reruns_nothing(tmp_path):
    (tmp_path / "settings.py").write_text("K = 1")
    (tmp_path / "lazy.py").write_text("FACTOR = 1")
    edited = SCRIPT.replace(
        "        return np.full(", "        # A comment.\n        return np.full(\n"
    )
    for script, job_count in (SCRIPT, 1), ("# A comment.\n" + edited, 0):
        (tmp_path / "script.py").write_text(script)
        process = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
        assert f"{job_count} jobs to run" in process.stderr
