"""Data warnings, held-out rules, pretrained solvers and outdated results, in every format."""

import pytest

from harness.report.plots import accuracy
from tests.helpers.cli import read_summary
from tests.helpers.result_factory import ResultFactory, get_normalized_text

pytestmark = pytest.mark.usefixtures("disable_plots")


def render_formats(report, directory):
    """Return the terminal text, and Table 2 as Markdown, LaTeX and HTML."""
    report.write(directory)
    names = "tables/table2-id.md", "tables/table2-id.tex", "report.html"
    return [get_normalized_text(report), *((directory / n).read_text("utf-8") for n in names)]


def test_data_warnings_are_complete_once_and_abridged_under_tables(tmp_path):
    warnings = ["a_b <i>\x1b", "long " * 500, *(f"warning {index}" for index in range(50))]
    factory = ResultFactory().add_results("a", "id/center,id/2x2", data_warnings=warnings)
    terminal, markdown, latex, html = render_formats(factory.make_report(), tmp_path)
    assert terminal.count("warning 49") == html.count("warning 49") == 1
    assert r"a_b <i>\x1b" in terminal and "a_b &lt;i&gt;" in html
    assert r"a\_b \<i\>" in markdown and r"a\_b $<$i$>$" in latex
    assert all("50 more" in text and text.count("long") < 50 for text in (markdown, latex))


@pytest.mark.parametrize("other_rules", [[], ["size constant"]])
def test_task_with_held_out_rules_is_not_called_in_distribution(other_rules, tmp_path):
    factory = ResultFactory().add_results("a", "id/center", held_out_rules=["color progression"])
    report = factory.add_results("a", "id/2x2", held_out_rules=other_rules).make_report(True)
    for text in render_formats(report, tmp_path):
        assert "with held-out rules" in text and "id/center: color progression" in text
        assert ("in some tasks" in text) == (not other_rules)
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        text = path.read_text("utf-8").lower().replace("-", " ")
        assert "in distribution" not in text and "(published)" not in text


def test_fitted_solver_is_marked_as_pretrained(tmp_path):
    factory = ResultFactory().add_results("a", "id/center", construction="fitted")
    for text in render_formats(factory.add_results("b", "id/center").make_report(), tmp_path):
        assert "a (pretrained)" in text and "b (pretrained)" not in text
        assert "may include held-out rules" in text


def test_outdated_result_is_marked_with_its_reason(tmp_path):
    message = "outdated: w.pt has changed"
    factory = ResultFactory().add_results("a", "id/center", message=message)
    report = factory.add_results("a", "id/2x2").make_report()
    for text in render_formats(report, tmp_path):
        assert "100.0 (outdated)" in text
        assert "Outdated: a on id/center: w.pt has changed. Run it again" in text
    assert report.tables()["table2-id"].note[0] == "avg. of 2: outdated; center: outdated"
    assert [row["message"] for row in read_summary(tmp_path)] == [message, ""]
    [legend] = accuracy.plot_points(report._sections[0].grids[0]).legends
    assert legend.get_texts()[0].get_text() == "(outdated) a"
