"""The content of each table and of its footnotes."""

from dataclasses import replace

import numpy as np
import pytest

from harness import Description, LearnedRule
from harness.benchmarks.registry import get_benchmarks
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import RULES
from harness.report.tables.published import read_published_rows
from harness.tasks.registry import list_task_ids
from tests.helpers.result_factory import (
    ResultFactory,
    fail_first,
    get_normalized_text,
    get_test_split,
)


def get_line_fields(report, start):
    return next(line.split() for line in report.text().split("\n") if line.startswith(start))


def test_tables_state_each_solvers_input():
    factory = ResultFactory().add_results("a", "id/center,ood/size-constant")
    report = factory.add_results(
        "vision", "id/center,ood/size-constant", reads="pixels"
    ).make_report()
    for table in "table2-id", "table3-ood":
        assert report.tables()[table].Input.tolist() == ["attributes", "pixels"]
    assert get_normalized_text(report).count("vision pixels") == 2
    assert report.summary().input.tolist() == ["attributes"] * 2 + ["pixels"] * 2


def test_parameter_count_that_varies_with_the_task_is_a_range():
    factory = ResultFactory().add_results(
        "a", "id/center", description=Description(parameters=306_412)
    )
    factory.add_results("a", "id/3x3", description=Description(parameters=6_600_000))
    assert factory.make_tables()["table2-id"].Params[0] == "306 k\N{EN DASH}6.6 M"


def test_accuracy_by_rule_is_on_the_puzzles_with_that_rule():
    def fail_size_arithmetic(puzzles):
        return (puzzles.answers + puzzles.has_rule("size", "arithmetic")[:, 0]) % 8

    tables = ResultFactory().add_results("a", "id/center", fail_size_arithmetic).make_tables()
    on_size = tables["table2-id-by-rule"].filter(like="size").iloc[0].to_dict()
    assert on_size == {"size const.": 100, "size progr.": 100, "size dist.3": 100, "size arith.": 0}
    long = tables["accuracy-by-rule"].query("attribute == 'size'").set_index("rule")
    assert long.accuracy.to_dict() == dict.fromkeys(RULES, 100) | {"arithmetic": 0}
    assert long.n.sum() == 100
    assert "table2-id-arithmetic" not in tables


@pytest.mark.parametrize(("task", "table"), [("x/range-50", "x"), ("id/center", "table2-id")])
def test_arithmetic_has_its_own_table_on_iraven_x(task, table):
    split = generate_iraven_x(10, 50, 0, count=200)
    has_arithmetic = (split.rules == RULES.index("arithmetic")).any(axis=(1, 2))
    missed = has_arithmetic & (np.cumsum(has_arithmetic) <= 10)
    factory = ResultFactory().add_results(
        "a", task, lambda p: (p.answers + missed) % 8, split=split
    )
    report = factory.make_report()
    assert report.tables()[table].iloc[0, -1] == 95
    assert report.tables()[f"{table}-arithmetic"].iloc[0, -1] == pytest.approx(
        100 - 1000 / has_arithmetic.sum()
    )
    assert "puzzles with an arithmetic rule" in get_normalized_text(report)


def test_gain_from_pmfs_is_paired_with_the_most_probable_values():
    factory = ResultFactory().add_results("a", "misread/0.1", fail_first(4))
    gain = factory.add_results("a", "misread-likeliest/0.1", fail_first(12)).make_tables()[
        "misread-gain"
    ]
    assert gain[["share misread", "gain", "p"]].iloc[0].tolist() == pytest.approx([0.1, 8, 2**-7])


def test_rule_counts_match_the_labels():
    factory = ResultFactory().add_results("a", "id/3x3,id/left-right")
    tables, labels = factory.make_tables(), get_test_split("id/3x3").rules[:, 0]
    counts = tables["tableA1-logical-rules"].set_index("Test set").loc["3x3"]
    assert counts["layout const.":"position arith."].sum() == counts["puzzles"] == 100
    assert counts["position progr."] == (labels[:, 1] == RULES.index("progression")).sum()
    assert counts["number arith."] == (labels[:, 0] == RULES.index("arithmetic")).sum()
    assert counts["non-logical"] == pytest.approx(
        100 - counts["position progr."] - counts["position arith."]
    )
    on_size = tables["tableA2-rule-counts"].filter(like="size")
    assert on_size.sum(axis=1).tolist() == [100, 200]


def test_table_a3_lists_language_models_by_their_declared_columns():
    factory, tasks = (
        ResultFactory().add_results("llm", "ood"),
        "ood/size-arithmetic,ood/color-arithmetic",
    )
    assert "tableA3-shots" not in factory.make_tables()
    for count in 10, 0, 3:
        columns = {"Prompt": "short", "Examples": count}
        factory.add_results(f"chat[n={count}]", tasks, role="language-model", columns=columns)
    table = factory.make_tables(published=True)["tableA3-shots"]
    assert table.Examples.tolist() == ["0", "3", "10", "0", "3", "5", "10"]
    assert table.Prompt.tolist() == ["short"] * 3 + [""] * 4
    assert table.Mode.tolist() == [""] * 3 + ["entangled"] * 4
    assert table["color arith."].tolist() == [100, 100, 100, 70, 52, 48, 46]


def test_roles_determine_the_suffixes_and_footnotes():
    factory = ResultFactory().add_results("dice", "id/center", role="chance")
    factory.add_results("chance", "id/center").add_results("oracle", "id/center", role="ceiling")
    for result in factory.results[:2]:
        result.records.tied[:] = True
    text = get_normalized_text(factory.make_report())
    assert "dice (control)" in text and "oracle (ceiling)" in text and "chance (" not in text
    assert "top score: chance 100.0%." in text and "exact input" not in text
    text = factory.add_results("oracle", "smooth/0.9", role="ceiling").make_report().text()
    assert "oracle is a ceiling only on exact input" in text


def test_shared_fit_counts_once_in_the_total_and_for_each_job_in_the_summary():
    factory = ResultFactory().add_results("a", "id/center")
    report = factory.add_results("a", "transfer/center/2x2", is_fit_reused=True).make_report()
    assert report.tables()["jobs"][["seconds fit", "seconds score"]].iloc[0].tolist() == [1.5, 0.5]
    assert report.summary().fit_seconds.tolist() == [1.5, 1.5]


def test_learned_rules_are_shown_on_center_and_on_the_first_grid():
    tasks = "ood/size-constant,transfer/center/2x2,id/3x3,id/2x2,id/center"
    description = Description(rules=[LearnedRule("a + b")])
    tables = ResultFactory().add_results("a", tasks, description=description).make_tables()
    assert tables["table4-rules"].Task.tolist() == ["id/center"]
    assert tables["table4-rules-grid"].Task.tolist() == ["id/2x2"]


def test_failed_and_skipped_jobs_are_named_and_are_never_an_accuracy():
    factory = ResultFactory().add_results("good", "id/center,id/2x2", 0.5, (0, 1))
    factory.add_results("flaky", "id/center,id/2x2", 1.0, [0]).add_results(
        "flaky", "id/center", 1.0, [1]
    )
    factory.add_results("flaky", "id/2x2", seeds=[1], status="failed", message="out of memory")
    factory.add_results("skipping", "id/center")
    factory.add_results("skipping", "id/2x2", status="skipped", message="no grids")
    factory.add_results("broken", "id/center,id/2x2", status="failed", message="SyntaxError")
    report = factory.add_results("partial", "id/center").make_report()
    assert " ".join(get_line_fields(report, "flaky")[3:]) == "incomplete 100.0* 100.0 (1/2 seeds)"
    assert get_line_fields(report, "skipping")[3:] == ["incomplete", "100.0*", "skipped"]
    assert get_line_fields(report, "broken")[3:] == ["failed"] * 3
    assert get_line_fields(report, "partial")[3:] == ["incomplete", "100.0*", "not", "run"]
    for note in (
        "Failed: flaky on id/2x2: out of memory.",
        "Skipped: skipping on id/2x2: no grids.",
        "Failed: broken on every task: SyntaxError.",
    ):
        assert note in get_normalized_text(report)
    table = report.tables()["table2-id"].set_index("Solver")
    assert table["2x2"].dropna().index.tolist() == table["avg. of 2"].dropna().index.tolist()
    assert table["2x2"].dropna().index.tolist() == ["good"]
    assert set(report.tables()["paired-tests"].task) == {"id/center"}
    summary = report.summary()
    assert (summary.accuracy.isna() == (summary.status != "done")).all()


def test_ties_and_abstentions_are_counted():
    factory = ResultFactory()
    factory.add_results(
        "abstainer", "id/center", lambda p: np.where(np.arange(100) < 7, -1, p.answers)
    )
    [result] = factory.results
    result.records.tied[50:] = True
    report = factory.make_report()
    assert report.summary()[["accuracy", "ties", "abstentions"]].iloc[0].tolist() == [93, 50, 7]
    expected = "top score: abstainer 50.0%. Abstentions, counted as wrong: abstainer 7%."
    assert expected in get_normalized_text(report)


def test_tables_that_need_labels_state_why_they_are_omitted():
    split = replace(get_test_split("id/2x2"), rules=None)
    report = ResultFactory().add_results("a", "id/2x2", split=split).make_report()
    assert set(report.tables()) == {"table2-id", "table2-id-intervals", "accuracy", "jobs"}
    text = get_normalized_text(report)
    assert "no rule labels for id/2x2" in text and "(Table A1)" in text


def test_published_rows_are_marked_and_enter_no_statistic():
    factory = ResultFactory().add_results("a", "id,ood", 0.3).add_results("b", "id,ood", 0.2)
    baseline, tables = factory.make_tables(), factory.make_tables(published=True)
    assert "published" not in factory.make_report().text()
    for name in "table2-id", "table3-ood":
        is_published = tables[name].Solver.str.endswith("(published)").tolist()
        assert is_published[:2] == [False] * 2 and all(is_published[2:]) and len(is_published) > 2
    assert {name for name in tables if not tables[name].equals(baseline[name])} == {
        "table2-id",
        "table3-ood",
    }
    lines = factory.make_report(published=True).text().split("\n")
    assert not any("*" in line for line in lines if "(published)" in line)
    assert "*" in next(line for line in lines if line.startswith("a "))


def test_published_figure_is_only_in_its_own_column():
    table = (
        ResultFactory()
        .add_results("a", "id/3x3,id/center")
        .make_tables(published=True)["table2-id"]
    )
    scl = table.set_index("Solver").loc["SCL (published)"]
    assert (scl["center"], scl["3x3"]) == (99.9, 43.0) and np.isnan(scl["avg. of 2"])
    report = ResultFactory().add_results("a", "unseen,curve/center/10").make_report(published=True)
    assert "published" not in report.text()


@pytest.mark.parametrize("benchmark", ["unknown", "I-RAVEN-X"])
def test_published_rows_are_omitted_on_other_benchmarks(benchmark):
    text = get_normalized_text(
        ResultFactory()
        .add_results("a", "id/center", benchmark=benchmark)
        .make_report(published=True)
    )
    assert "(published)" not in text and "they apply only to I-RAVEN" in text


def test_published_rows_have_a_source_and_name_listed_tasks():
    paths = filter(None, (benchmark.published_rows for benchmark in get_benchmarks().values()))
    rows = [row for path in paths for row in read_published_rows(path)]
    assert rows and all({"table", "source", "Solver"} <= row.keys() for row in rows)
    keys = {key for row in rows for key in row if not key[0].isupper()}
    assert keys <= {"table", "source", "avg.", *list_task_ids()}
