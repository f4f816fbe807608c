"""The files of a report follow its results, and other files are preserved."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from harness.report import Report
from harness.report.output_directory import update_directory
from tests.helpers.result_factory import ResultFactory


@pytest.fixture
def rendered_reports(monkeypatch, disable_plots):
    """Disable plots, and return a list that collects each report whose files are rendered."""
    reports, render_files = [], Report._render_files
    monkeypatch.setattr(
        Report, "_render_files", lambda self: reports.append(self) or render_files(self)
    )
    return reports


def read_files(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_files_are_rendered_again_only_if_they_would_differ(rendered_reports, tmp_path):
    def is_rendered(accuracy=1.0, published=False):
        rendered_reports.clear()
        ResultFactory().add_results("a", "id/center", accuracy).make_report(published).write(
            tmp_path
        )
        return bool(rendered_reports)

    assert is_rendered() and not is_rendered()
    expected = read_files(tmp_path)
    for name in "summary.csv", "tables/table2-id.tex", "report.html", ".report.json":
        (tmp_path / name).unlink()
        assert is_rendered() and read_files(tmp_path) == expected
    assert is_rendered(published=True) and is_rendered(0.5, published=True)


def test_any_package_file_except_bytecode_outdates_the_report(
    rendered_reports, monkeypatch, tmp_path
):
    monkeypatch.setattr("harness.report.report.PACKAGE_DIRECTORY", tmp_path / "package")
    (tmp_path / "package/benchmarks/__pycache__").mkdir(parents=True)
    for name, expected in ("a.py", 1), ("__pycache__/a.pyc", 1), ("rows.csv", 2):
        (tmp_path / "package/benchmarks" / name).write_text(name)
        ResultFactory().add_results("a", "id/center").make_report().write(tmp_path / "out")
        assert len(rendered_reports) == expected


def test_stale_tables_are_removed_and_user_files_are_preserved(rendered_reports, tmp_path):
    out = tmp_path / "out"
    ResultFactory().add_results("a", "id/center,ood/size-constant").make_report().write(out)
    shutil.copy(out / "summary.csv", tmp_path / "outside.csv")
    manifest = json.loads((out / ".report.json").read_text())
    manifest["files"]["../outside.csv"] = manifest["files"]["summary.csv"]
    (out / ".report.json").write_text(json.dumps(manifest))
    (out / "tables/table3-ood.tex").write_text("edited")
    (out / "tables/table3-mine.md").write_text("mine")
    ResultFactory().add_results("a", "id/center").make_report().write(out)
    assert {path.name for path in out.glob("tables/table3*")} == {
        "table3-ood.tex",
        "table3-mine.md",
    }
    assert (tmp_path / "outside.csv").exists()


def test_concurrent_writers_leave_one_complete_report(rendered_reports, tmp_path):
    reports = [
        ResultFactory().add_results("a", "id/center").make_report(),
        ResultFactory().add_results("b", "unseen").make_report(),
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda report: report.write(tmp_path / "both"), reports))
    rendered_reports[-1].write(tmp_path / "last")
    assert read_files(tmp_path / "both") == read_files(tmp_path / "last")


def write_report(directory, accuracy=1.0, tasks="id/center"):
    return ResultFactory().add_results("a", tasks, accuracy).make_report().write(directory)


@pytest.mark.usefixtures("disable_plots")
@pytest.mark.parametrize("is_edit", [False, True], ids=["user's file", "edited file"])
def test_file_that_the_harness_did_not_write_is_kept(is_edit, tmp_path, caplog):
    names = ["summary.csv", "report.html", "tables/table2-id.tex"]
    (tmp_path / "tables").mkdir()
    if is_edit:
        write_report(tmp_path)
    else:
        names += [".report.json", ".lock"]
    for name in names:
        (tmp_path / name).write_text('{"version": 1}')
    for accuracy in 1.0, 0.0, 0.0:
        caplog.clear()
        paths = write_report(tmp_path, accuracy)
        assert all((tmp_path / name).read_text() == '{"version": 1}' for name in names)
        assert f" {100 * accuracy:.1f} " in (tmp_path / "tables/table2-id.harness.tex").read_text()
        assert "summary.csv" in caplog.text and "summary.harness.csv" in caplog.text
    assert tmp_path / "report.harness.html" in paths and not list(tmp_path.rglob("*harness-2*"))

    (tmp_path / "summary.harness.csv").write_text("edited")
    assert tmp_path / "summary.harness-2.csv" in write_report(tmp_path, 0.0)
    (tmp_path / "summary.csv").unlink()
    write_report(tmp_path, 0.0)
    assert {p.name for p in tmp_path.glob("summary*")} == {"summary.csv", "summary.harness.csv"}


@pytest.mark.usefixtures("disable_plots")
def test_symlinks_and_entries_of_another_type_are_kept(tmp_path):
    write_report(tmp_path)
    (tmp_path / "summary.csv").rename(tmp_path / "mine.csv")
    (tmp_path / "summary.csv").symlink_to("mine.csv")
    (tmp_path / "summary.harness.csv").symlink_to("missing")
    (tmp_path / "report.html").unlink()
    (tmp_path / "report.html").mkdir()
    shutil.rmtree(tmp_path / "tables")
    (tmp_path / "tables").write_text("mine")
    for accuracy in 0.5, 0.0:
        names = {str(path.relative_to(tmp_path)) for path in write_report(tmp_path, accuracy)}
        assert {"summary.harness-2.csv", "report.harness.html", "tables.harness/jobs.md"} <= names
    assert ",100," in (tmp_path / "summary.csv").read_text()
    assert (tmp_path / "summary.csv").is_symlink() and (tmp_path / "tables").read_text() == "mine"


@pytest.mark.usefixtures("disable_plots")
def test_kill_at_any_write_leaves_every_file_recognized(tmp_path, monkeypatch):
    def write_version(directory, version):
        files = dict.fromkeys(["a.csv", f"tables/{version}.csv"], version.encode())
        update_directory(directory, version, lambda: files, dict)

    def replace_until_killed(source, target):
        os.replace(source, target)  # noqa: PTH105
        if next(write_counter) == kill_index:
            raise KeyboardInterrupt

    for kill_index in range(4):
        directory = tmp_path / str(kill_index)
        write_version(directory, "first")
        for version in "second", "third":
            write_counter = count()
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(Path, "replace", replace_until_killed)
                write_version(directory, version)
        write_version(directory, "last")
        assert {p.name: p.read_text() for p in directory.rglob("*.csv")} == {
            "a.csv": "last",
            "last.csv": "last",
        }
