"""Discovery of solvers."""

import pytest

import harness
from harness import InputError
from harness.plugins.registry import describe_solvers
from harness.plugins.solver_config import resolve_solver, resolve_solvers
from tests.helpers.cli import write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory")


def test_solver_file_and_entry_point_are_found(tmp_path, monkeypatch):
    write_plugin(tmp_path / "solvers" / "my_idea.py")
    write_plugin(tmp_path / "site" / "their_package" / "__init__.py", fields="panel: int = 3")
    info = tmp_path / "site" / "theirs-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[harness.solvers]\ntheirs = their_package:Plug\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    listing = harness.list_solvers().set_index("solver").parameters
    assert (listing["my-idea"], listing["theirs"]) == ("panel=7", "panel=3")
    assert [
        config.build_solver().panel for config in resolve_solvers("my-idea[panel=1],theirs")
    ] == [1, 3]
    for name in "my-idea", "theirs":
        harness.save(resolve_solver(f"{name}[panel=2]").build_solver(), "saved.npz")
        assert harness.load("saved.npz").panel == 2
    same_name_plugin = write_plugin(tmp_path / "elsewhere" / "my_idea.py")
    harness.save(resolve_solver(same_name_plugin).build_solver(), "saved.npz")
    with pytest.raises(InputError, match="pass its class or file"):
        harness.load("saved.npz")


def test_plugin_cannot_shadow_a_built_in_solver(tmp_path):
    path = write_plugin(tmp_path / "solvers" / "nvsa.py")
    with pytest.raises(InputError, match="defined twice"):
        resolve_solvers("nvsa")
    assert resolve_solver(path).label == path


@pytest.mark.parametrize("statement", ["def (", "import not_there", "1 / 0", "raise SystemExit"])
def test_broken_plugin_is_isolated_and_its_line_is_reported(statement, tmp_path):
    write_plugin(tmp_path / "solvers" / "broken.py", top=statement)
    listing = {row["solver"]: row["summary"] for row in describe_solvers()}
    assert [name for name, summary in listing.items() if "BROKEN" in summary] == ["broken"]
    assert "(broken.py:5)" in listing["broken"]
