"""Which report a run writes, and where."""

import json
from pathlib import Path

import pytest

import harness
from harness.report import Report
from tests.helpers.cli import make_small_dataset, read_summary, write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory", "executed_jobs")
OUT = Path("out")


@pytest.fixture(autouse=True)
def disable_images(monkeypatch):
    monkeypatch.setattr("harness.report.plots.render_plots", lambda section: {})
    monkeypatch.setattr("harness.report.formats.html.render_page", lambda *_: "")


def run(solvers="chance", tasks="id/center", count=100, **options):
    return harness.run(solvers, tasks, data=make_small_dataset(count=count), out=OUT, **options)


def read_report_files():
    paths = [OUT / ".report.json", OUT / "summary.csv", *OUT.glob("tables/*")]
    return {path: path.read_bytes() for path in paths}


def list_jobs(directory=OUT):
    return sorted((row["solver"], row["task"], row["n"]) for row in read_summary(directory))


def remove_stored_coverage():
    """Reduce the manifest to the fields that the first release wrote."""
    manifest = json.loads((OUT / ".report.json").read_text())
    fields = {key: manifest[key] for key in ("version", "stamp", "files")}
    (OUT / ".report.json").write_text(json.dumps(fields))


@pytest.mark.parametrize("limit", [None, 15])
@pytest.mark.parametrize("has_coverage", [True, False])
def test_run_with_a_smaller_limit_leaves_the_tables(limit, has_coverage, caplog):
    run(limit=limit)
    if not has_coverage:
        remove_stored_coverage()
    expected = read_report_files()
    run(limit=10, seeds=3)
    assert read_report_files() == expected and "Wrote out/limit-10/report.html" in caplog.text
    run("nvsa", limit=10)
    assert list_jobs(OUT / "limit-10") == [("chance", "id/center", "10")] * 3 + [
        ("nvsa", "id/center", "10")
    ]


def test_larger_run_writes_the_report_on_its_own_jobs():
    for limit, expected in (5, "5"), (10, "10"), (None, "20"):
        run(limit=limit)
        assert list_jobs() == [("chance", "id/center", expected)]
    run("nvsa")
    assert list_jobs() == [("nvsa", "id/center", "20")] and not list(OUT.glob("limit-*"))


@pytest.mark.parametrize("has_coverage", [True, False])
def test_trial_adds_to_the_tables_and_keeps_published_rows(has_coverage, monkeypatch):
    run(seeds=2, published=True)
    if not has_coverage:
        remove_stored_coverage()
    report = run("nvsa")
    assert "chance" not in report.text() and len(report.results) == 1
    table = (OUT / "tables/table2-id.md").read_text("utf-8")
    assert all(text in table for text in ("chance", "nvsa", "(published)"))
    monkeypatch.setattr(Report, "_render_files", lambda _: pytest.fail("it was rendered again"))
    run("nvsa")


def test_trial_on_smaller_data_leaves_the_file_names():
    run()
    expected = (OUT / "tables/table2-id.tex").read_bytes()
    run(count=50)
    assert (OUT / "tables/data2-table2-id.tex").exists()
    assert (OUT / "tables/table2-id.tex").read_bytes() == expected
    harness.read_results(OUT, out=OUT)
    assert (OUT / "tables/table2-id.tex").read_bytes() == expected


def test_trial_leaves_the_file_names_of_a_family_with_its_own_data():
    harness.run("chance", "x/range-50", out=OUT, limit=30)
    run()
    assert (OUT / "tables/x.tex").exists() and (OUT / "tables/data2-table2-id.tex").exists()


def test_larger_run_deletes_no_table_of_other_tasks_or_data():
    run(tasks="ood/size-constant")
    run(seeds=2)
    assert (OUT / "tables/table3-ood.tex").exists() and (OUT / "tables/table2-id.tex").exists()
    run(tasks="id/center,ood/size-constant", count=300)
    assert {path.name for path in OUT.glob("tables/*table3-ood.tex")} == {
        "table3-ood.tex",
        "data2-table3-ood.tex",
    }


@pytest.mark.parametrize("edit", ["pass", "1 / 0"])
def test_trial_after_an_edit_leaves_the_tables(edit, caplog):
    run(write_plugin(Path("p.py")), "id")
    expected = read_report_files()
    run(write_plugin(Path("p.py"), edit))
    assert read_report_files() == expected and "Wrote out/trial/report.html" in caplog.text
    run("p.py", "id")
    assert read_report_files() != expected
