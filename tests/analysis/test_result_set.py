"""Which results can share a table."""

import pytest

from tests.helpers.result_factory import ResultFactory


@pytest.mark.parametrize(
    "other", [{"data_fingerprint": "other"}, {"limit": 100}, {"task_fingerprint": "other"}]
)
def test_results_on_different_data_share_no_table(other):
    report = (
        ResultFactory()
        .add_results("a", "id/center")
        .add_results("b", "id/center", **other)
        .make_report()
    )
    tables = report.tables()
    assert tables["table2-id"].Solver.tolist() == ["a"]
    assert tables["data2-table2-id"].Solver.tolist() == ["b"]
    assert not any("paired" in name for name in tables)
    assert report.text().count("Data: ") == 2
