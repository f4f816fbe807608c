"""Configs and options."""

from functools import partial
from pathlib import Path

import pytest

import harness
from harness import InputError
from tests.helpers.cli import write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory")


def test_options_override_a_config_and_add_solvers(tmp_path):
    write_plugin(tmp_path / "study" / "p.py")
    (tmp_path / "study" / "mine.toml").write_text(
        '\ufefftasks = "id/center"\r\nseeds = 2\r\nlimit = 5\r\n'
        'solvers = [{name = "p.py", panel = [1, 2]}, "chance"]\r\n',
        encoding="utf-8",
    )
    jobs = harness.dry_run("nvsa", config="study/mine.toml", seeds=1)
    assert list(jobs.solver) == ["p[panel=1]", "p[panel=2]", "chance", "nvsa"]
    assert set(jobs.n) == {5} and not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1", "unknown option 'seed'"),
        ("seeds = '1'", "seeds must be a valid integer, not '1'"),
        ("seeds = true", "seeds must be a valid integer, not True"),
        ("limit = 0", "limit must be greater than 0, not 0"),
        ("shots = [-1]", "shots must be greater than or equal to 0"),
        ("tasks = 5", "tasks must be"),
        ("out = 5", "out must be"),
        ("solvers = [1]", "a solver must be a string or a table with a name, not 1"),
        ("[", "Invalid initial character"),
    ],
)
def test_invalid_config_is_refused_with_its_cause(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*{message}"):
        harness.dry_run(config="bad.toml")


def test_paper_config_adds_table_a3_rows_for_llm():
    llm = "llm[model=m,base_url=http://127.0.0.1:9/v1]"
    jobs = harness.dry_run(llm, "ood/size-arithmetic,id/center", config="paper", limit=2)
    counts = jobs.solver.value_counts()
    assert sum(label.startswith("vrf") for label in counts.index) == 4
    assert [count for label, count in counts.items() if "shots" in label] == [1] * 4
    assert jobs.requests.sum() > 0


def test_few_shot_rows_follow_the_declared_role_not_the_name(tmp_path):
    fields = (
        "shots: int = 0; style: str = 'a'; panel = 7; report_role = 'language-model'; "
        "few_shot_arguments = {'style': 'b'}"
    )
    write_plugin(tmp_path / "model.py", fields=fields)
    write_plugin(tmp_path / "other.py", fields="shots: int = 0")
    (tmp_path / "c.toml").write_text('solvers = "model.py,other.py"\nshots = [2]')
    jobs = harness.dry_run(None, "ood/size-arithmetic", config="c.toml")
    assert list(jobs.solver) == ["model", "other", "model[style=b,shots=2]"]


@pytest.mark.parametrize("text", ["", "\ufeff\n# solvers = 'prae'\n"])
def test_empty_config_is_refused(text, tmp_path):
    (tmp_path / "empty.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=r"empty\.toml: the config is empty"):
        harness.dry_run(config="empty.toml")


def test_empty_list_of_solvers_does_not_select_the_defaults(tmp_path):
    (tmp_path / "c.toml").write_text("solvers = []\ntasks = 'id/center'")
    with pytest.raises(InputError, match="solvers is empty"):
        harness.dry_run(config="c.toml")
    assert list(harness.dry_run("chance", config="c.toml").solver) == ["chance"]


@pytest.mark.parametrize("path_type", [str, Path])
def test_home_of_an_unknown_user_is_refused_in_every_path(path_type, tmp_path):
    path = path_type("~no-such-user/x.py")
    (tmp_path / "c.toml").write_text(f"solvers = '{path}'")
    calls = [partial(harness.dry_run, **{key: path}) for key in ("out", "data", "config")]
    calls += [partial(function, path) for function in (harness.open_data, harness.generate_data)]
    for call in (*calls, partial(harness.dry_run, config="c.toml")):
        with pytest.raises(InputError, match="the home directory cannot be determined"):
            call()
