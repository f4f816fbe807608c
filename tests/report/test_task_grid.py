"""The arrangement of tasks in their family's table, from its definition alone."""

import numpy as np
import pytest

from harness.report.table_model import Cell, Column, Table
from harness.report.tables import EXTRA_TABLES
from harness.tasks.family import TableDefinition, TaskDefinition, TaskFamily
from harness.tasks.registry import get_families, list_task_ids
from tests.helpers.result_factory import ResultFactory, fail_first, get_test_split


def test_every_task_has_its_own_cell_in_the_table_of_its_family():
    factory, tasks = ResultFactory(), list_task_ids()
    split = get_test_split("id/center")
    error_counts = {
        task: np.random.default_rng(i).permutation(100)[:2] for i, task in enumerate(tasks)
    }
    for task, counts in error_counts.items():
        for seed, count in enumerate(counts):
            factory.add_results("a", task, fail_first(count), [seed], split)
    tables = factory.make_tables()

    def get_expected(task):
        return 100 - error_counts[task].mean()

    for name, task, block, column in [
        ("table2-id", "id/up-down", None, "up-down"),
        ("table3-ood", "ood/size-distribute-three", None, "size dist.3"),
        ("x", "x/50-to-1000", None, "50-to-1000"),
        ("smooth", "smooth/0.51", None, "least probability of the true value 0.51"),
        ("misread", "misread/0.1", "PMFs", "share of values misread 0.1"),
        ("misread", "misread-likeliest/0", "likeliest values", "share of values misread 0"),
        ("grid-ood", "grid-ood/3x3/position-arithmetic", "3x3", "position arith."),
        ("unseen", "unseen/size", None, "size"),
        ("transfer", "transfer/2x2/center", "2x2", "tested on center"),
        ("curve", "curve/out-in/300", "out-in", "training puzzles 300"),
    ]:
        table = tables[name].set_index(tables[name].columns[0])
        assert table[column][block or "a"] == pytest.approx(get_expected(task)), task
    listed = tables["accuracy"].set_index("task").accuracy
    assert listed[tasks].tolist() == pytest.approx([get_expected(task) for task in tasks])
    assert not any("other" in name for name in tables)


@pytest.mark.slow
def test_every_family_has_a_plot(tmp_path):
    factory = ResultFactory()
    tasks = "id,ood,x,smooth,misread,grid-ood,unseen,transfer,curve"
    factory.add_results("a", tasks, 0.9, split=get_test_split("id/2x2")).make_report().write(
        tmp_path
    )
    expected = {"table2-id", "table3-ood", *tasks.split(",")[2:], "bound", "cost"}
    assert {path.stem for path in tmp_path.glob("plots/*.pdf")} == expected


def test_columns_follow_the_family_and_numbers_sort_by_value():
    tasks = "transfer/center/3x3,transfer/center/2x2,transfer/3x3/center,curve/2x2/100,curve/2x2/25"
    tables = ResultFactory().add_results("a", tasks).make_tables()
    headings = [f"tested on {name}" for name in ("center", "2x2", "3x3")]
    assert tables["transfer"].columns[-3:].tolist() == headings
    assert tables["transfer"]["Trained on"].tolist() == ["center", "3x3"]
    assert tables["curve"].columns[-2:].tolist() == ["training puzzles 25", "training puzzles 100"]


def test_unknown_task_is_in_the_table_of_other_tasks():
    factory = ResultFactory().add_results("a", ["id/removed"], split=get_test_split("id/center"))
    assert factory.make_tables()["other"]["id/removed"].tolist() == [100]


def test_new_family_gets_its_table_plot_and_extra_table(monkeypatch, tmp_path):
    def make_count_table(grid):
        yield Table("counts", "Counts", [Column("tasks")], [[[Cell.from_count(len(grid.tasks))]]])
        yield "One table is omitted."

    tasks = [TaskDefinition(f"{b}:{c}", None, c, block=b) for b in "qp" for c in "zy"]
    table = TableDefinition(
        "new", "New", "New tasks", block_heading="Block", has_average=True, extra_tables=["counts"]
    )
    families = [*get_families(), TaskFamily(tasks, table)]
    for module in "harness.tasks.registry", "harness.report.task_grid":
        monkeypatch.setattr(f"{module}.get_families", lambda: families)
    monkeypatch.setitem(EXTRA_TABLES, "counts", make_count_table)
    task_ids = sorted(task.id for task in tasks)
    report = (
        ResultFactory().add_results("a", task_ids, split=get_test_split("id/center")).make_report()
    )
    tables = report.tables()
    assert tables["new"].columns.tolist() == ["Block", "Solver", "Input", "avg.", "z", "y"]
    assert tables["new"].Block.tolist() == ["q", "p"] and tables["counts"].tasks[0] == 4
    assert "mean of 2 new q" in set(tables["accuracy"].task)
    assert "One table is omitted." in report.text()
    assert tmp_path / "plots/new.pdf" in report.write(tmp_path)
