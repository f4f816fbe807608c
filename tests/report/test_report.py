"""The sections of a report, and its imports."""

import subprocess
import sys

from harness.data.generator.iraven_x import generate_iraven_x
from harness.report import Report
from tests.helpers.cli import ROOT
from tests.helpers.result_factory import ResultFactory


def test_family_with_its_own_data_is_last_and_has_no_fingerprint():
    split = generate_iraven_x(10, 50, 0, count=20)
    factory = ResultFactory().add_results(
        "a", "x/range-50", split=split, data="own", data_fingerprint="1"
    )
    factory.add_results(
        "a", "id/center", split=split, data="file", data_fingerprint="2", benchmark="I-RAVEN-X"
    )
    text = (
        factory.add_results("a", "id/center", data="main", data_fingerprint="3")
        .make_report()
        .text()
    )
    captions = [line for line in text.split("\n") if line.startswith("Data: ")]
    assert captions == ["Data: main (fingerprint 3).", "Data: file (fingerprint 2).", "Data: own."]


def test_report_with_only_failures_is_written(tmp_path):
    ResultFactory().add_results(
        "a", "id,ood,misread", status="failed", message="no"
    ).make_report().write(tmp_path)
    assert "Failed: a on every task: no." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_notes_are_in_the_terminal_and_the_page(tmp_path):
    for note in "First.", "<b>\x1b":
        report = Report([], {}, notes=[note])
        report.write(tmp_path)
    assert report.text() == "No results.\n\n<b>\\x1b"
    assert "&lt;b&gt;\\x1b" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_terminal_text_and_an_up_to_date_report_import_no_heavy_library(tmp_path):
    factory = "ResultFactory().add_results('a', 'id/2x2', 0.5).add_results('b', 'id/2x2')"
    ResultFactory().add_results("a", "id/2x2", 0.5).add_results("b", "id/2x2").make_report().write(
        tmp_path
    )
    code = (
        "import sys; from tests.helpers.result_factory import ResultFactory\n"
        f"report = {factory}.make_report(); report.text(); report.write(sys.argv[1])\n"
        "print({'pandas', 'matplotlib', 'scipy.stats', 'jinja2'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=ROOT, text=True)
    assert output == "set()\n"
