"""Each output format displays arbitrary text literally."""

import csv
import os
import shutil
import subprocess
from functools import partial

import lxml.html
import pytest
from markdown_it import MarkdownIt

from harness import Description, LearnedRule
from harness.data.generator.iraven_x import generate_iraven_x
from tests.helpers.result_factory import ResultFactory, fail_first

MARKUP_TEXTS = [
    "<script>alert(1)</script><img src=x onerror=y> &amp; {{ 7 * 7 }}",
    r"\input{absent} } $x^2_y$ 100% #1 & ~ \\ [3] --",
    "[1]*a*|**b**|`c` [d](https://e.invalid) _f_ ~~g~~",
    '=1+1,"quoted"; @x',
    "_Zoë ß 模型 🙂",
]
UNPRINTABLE_TEXT = "one\ntwo\r\x1b[31m\x00\u202e\udc80"
RULE = LearnedRule("(a₁ ⊛ e) ⊗ a²", "2·a - b", "plus & minus")


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    """A report with every table type, and markup in each text that users or models control."""
    tasks = "id/center,id/2x2,ood/size-arithmetic,misread/0.1,misread-likeliest/0.1"
    factory = ResultFactory()
    add_results = partial(factory.add_results, data=MARKUP_TEXTS[0] + MARKUP_TEXTS[1])
    texts = [*MARKUP_TEXTS, UNPRINTABLE_TEXT]
    for text in texts:
        weights = {text: [[1.0, -2.0], [0.0, float("nan")]], "empty": [[]]} if "$" in text else {}
        rules = [LearnedRule(text, text, text), RULE]
        description = Description(5, 1, text, text, rules, weights, {text: 3})
        add_results(text, tasks, 0.8, (0, 1), description=description)
    columns = {"Mode": texts[1], texts[2]: 3}
    add_results("chat", tasks, 0.5, role="language-model", columns=columns)
    add_results("failing", tasks, status="failed", message=" ".join(texts))
    add_results("long" * 1000, "id/center", status="skipped", message="text " * 1000)
    split = generate_iraven_x(10, 50, 1, count=20)
    factory.add_results("wide", "x/range-50", 0.5, split=split, data_fingerprint="x")
    out = tmp_path_factory.mktemp("report")
    factory.make_report(published=True).write(out)
    return out


def get_first_cells(table):
    return [row[0].text_content() for row in table.findall("tbody/tr")]


def test_html_escapes_text_and_fetches_nothing(report_directory):
    page = lxml.html.fromstring((report_directory / "report.html").read_bytes())
    assert get_first_cells(page.get_element_by_id("table2-id"))[:5] == MARKUP_TEXTS
    assert not page.xpath("//script | //link | //iframe | //*[@onerror]")
    assert all(source.startswith("data:image/png;") for source in page.xpath("//@src"))
    assert {link[1:] for link in page.xpath("//@href")} <= set(page.xpath("//@id"))
    assert len(page.find_class("plot")) == len(list(report_directory.glob("plots/*.pdf"))) == 8
    for example in page.find_class("example"):
        assert len(example.find_class("answer")) == len(example.find_class("picked")) == 1
    assert {len(example.find_class("panel")) for example in page.find_class("example")} == {17, 38}


def test_markdown_escapes_text(report_directory):
    def render_markdown(path):
        parser = MarkdownIt().enable(["table", "strikethrough"])
        return lxml.html.fromstring(parser.render(path.read_text(encoding="utf-8")))

    plain = {"div", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "strong"}
    for path in report_directory.glob("tables/*.md"):
        assert {element.tag for element in render_markdown(path).iter()} <= plain, path
    page = render_markdown(report_directory / "tables/table2-id.md")
    assert get_first_cells(page.find("table"))[:5] == MARKUP_TEXTS
    assert MARKUP_TEXTS[0] + MARKUP_TEXTS[1] in page.text_content()


def test_csv_escapes_text_and_formulas(report_directory):
    for path in report_directory.rglob("*.csv"):
        text = path.read_text(encoding="utf-8")
        rows = list(csv.reader(text.splitlines()))
        assert len({len(row) for row in rows}) == 1, path
        assert not any(cell.startswith(("=", "@")) for row in rows for cell in row), path
    with (report_directory / "summary.csv").open(encoding="utf-8", newline="") as file:
        names = list(dict.fromkeys(row["solver"] for row in csv.DictReader(file)))
    assert names[:5] == [*MARKUP_TEXTS[:3], f"'{MARKUP_TEXTS[3]}", MARKUP_TEXTS[4]]


def test_terminal_text_has_no_control_characters():
    factory = ResultFactory()
    factory.add_results(UNPRINTABLE_TEXT, "id/center", status="failed", message=UNPRINTABLE_TEXT)
    text = factory.make_report().text()
    assert all(map(str.isprintable, text.split("\n"))) and r"one\ntwo\r\x1b" in text


def test_terminal_columns_are_aligned():
    factory = ResultFactory().add_results("a", "id/center,id/2x2", seeds=(0, 1))
    factory.add_results("b", "id/center,id/2x2", fail_first(10), [0])
    factory.add_results("b", "id/center", fail_first(20), [1]).add_results(
        "b", "id/2x2", fail_first(10), [1]
    )
    assert factory.make_report().text().splitlines()[2:9] == [
        "Table 2: In-distribution accuracy (%)",
        "",
        "Solver  Input       Seeds  avg. of 2  center     2x2",
        "------  ----------  -----  ---------  ------  ------",
        "a       attributes  2         100.0*  100.0*  100.0*",
        "b       attributes  2          87.5    85.0    90.0",
        "                               ±3.5    ±7.1    ±0.0",
    ]


def test_imperfect_accuracy_is_not_rounded_to_100():
    factory = ResultFactory().add_results("a", "id/center", seeds=range(30))
    assert (
        "99.97" in factory.add_results("a", "id/center", fail_first(1), [30]).make_report().text()
    )


@pytest.mark.skipif(
    not (shutil.which("pdflatex") or os.environ.get("RAVEN_REQUIRE_TEX")), reason="needs pdflatex"
)
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx,amssymb"])
def test_every_latex_table_compiles(report_directory, packages, tmp_path):
    tables = [
        path.read_text(encoding="ascii") for path in sorted(report_directory.glob("tables/*.tex"))
    ]
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "all.tex").write_text("\\clearpage\n".join([start, *tables, r"\end{document}"]))
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "all"]
    process = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
    )
    assert process.returncode == 0, process.stdout[-2000:]
    assert f"({len(tables)} pages" in process.stdout
    assert "Missing character" not in (tmp_path / "all.log").read_text(errors="replace")


def test_paper_tables_are_written_in_each_format(report_directory):
    for table in "2-id", "3-ood", "4-rules", "A1-logical-rules", "A2-rule-counts", "A3-shots":
        suffixes = {path.suffix for path in report_directory.glob(f"tables/table{table}.*")}
        assert suffixes == {".csv", ".md", ".tex"}
    assert all(p.read_bytes().startswith(b"%PDF") for p in report_directory.glob("plots/*.pdf"))
