"""Means, standard deviations, intervals and the best solvers of a column."""

import pytest

from tests.helpers.result_factory import ResultFactory, fail_first, get_normalized_text


def test_repeating_a_seed_narrows_no_interval_and_lowers_no_p():
    one_seed, five_seeds = (
        ResultFactory()
        .add_results("a", "id/center", fail_first(10), s)
        .add_results("b", "id/center", fail_first(17), s)
        for s in ([0], range(5))
    )
    for table, columns in ("accuracy", ["n", "low", "high"]), ("paired-tests", ["p"]):
        expected = one_seed.make_tables()[table][columns].to_numpy()
        assert five_seeds.make_tables()[table][columns].to_numpy() == pytest.approx(expected)
    assert five_seeds.make_tables()["paired-tests"].p[0] == pytest.approx(2 / 2**7)


def test_mean_and_sd_are_over_seeds_and_the_average_weights_tasks_equally():
    factory = ResultFactory().add_results("a", "id,ood", 0.7, seeds=range(3))
    summary = factory.make_report().summary()
    table = factory.make_tables()["accuracy"].set_index("task")
    by_task = summary.groupby("task").accuracy
    for family, name in ("id", "mean of 7 id"), ("ood", "mean of 11 ood"):
        by_seed = summary[summary.task.str.startswith(family)].groupby("seed").accuracy.mean()
        assert table.accuracy[name] == pytest.approx(by_seed.mean())
        assert table.sd[name] == pytest.approx(by_seed.std())
    for task, accuracies in by_task:
        assert table.accuracy[task] == pytest.approx(accuracies.mean())
        assert table.sd[task] == pytest.approx(accuracies.std())
    # The OOD tasks share center's 100 test puzzles; the constellations have 100 each.
    assert (table.n["mean of 7 id"], table.n["mean of 11 ood"]) == (700, 100)


def test_bold_marks_the_best_and_those_not_significantly_worse():
    def get_bold_flags(*error_counts):
        factory = ResultFactory()
        for index, count in enumerate(error_counts):
            factory.add_results(f"s{index}", "id/center", fail_first(count))
        return factory.make_tables()["accuracy"].bold.tolist()

    assert get_bold_flags(3) == [False]
    assert get_bold_flags(3, 3) == get_bold_flags(0, 5) == [True, True]
    assert get_bold_flags(6, 0) == [False, True]  # p = 0.031
    assert get_bold_flags(6, 0, 1, 30) == [True, True, True, False]  # the same p, among six pairs


def test_seed_dependent_solver_with_one_seed_is_in_no_test():
    factory, tasks = ResultFactory(), "id/center,id/2x2,misread/0.1,misread-likeliest/0.1"
    factory.add_results("learner", tasks, 0.6, is_seed_dependent=True)
    report = factory.add_results("a", tasks).add_results("b", tasks, fail_first(6)).make_report()
    tables, text = report.tables(), get_normalized_text(report)
    tests = tables["paired-tests"].query("task == 'id/center'")
    assert tests.p.isna().tolist() == tests.adjusted_p.isna().tolist() == [True, True, False]
    assert tests.adjusted_p.iloc[2] == pytest.approx(2 / 2**6)
    assert tables["misread-gain"].p.isna().tolist() == [True, False, False]
    assert not tables["accuracy"].bold.any() and "*" not in text and "significantly" not in text
    assert "seed-dependent solver has only one seed" in text and "--seeds" in text


def test_single_solver_needs_no_explanation_of_untested_pairs():
    report = ResultFactory().add_results("a", "id/center", is_seed_dependent=True).make_report()
    assert "--seeds" not in report.text()


@pytest.mark.parametrize(("error_counts", "is_worse"), [((2, 30, 58), False), ((29, 30, 31), True)])
def test_difference_must_exceed_the_variation_between_seeds(error_counts, is_worse):
    factory = ResultFactory().add_results("exact", "id/center")
    for seed, count in enumerate(error_counts):
        factory.add_results("b", "id/center", fail_first(count), [seed], is_seed_dependent=True)
    assert factory.make_tables()["accuracy"].bold.tolist() == [True, not is_worse]


def test_tasks_with_different_seeds_are_complete():
    factory = ResultFactory().add_results("b", "id/center,id/2x2", 0.1)
    for task, seeds in ("id/center", range(150)), ("id/2x2", [1, 3]):
        factory.add_results("a", task, 0.7, seeds, is_seed_dependent=True)
    report = factory.make_report()
    text, row = report.text(), report.tables()["table2-id"].iloc[1]
    assert "incomplete" not in text and "seeds)" not in text and row.Seeds == "2\N{EN DASH}150"
    summary = report.summary().query("solver == 'a'")
    by_seed = summary.pivot(index="seed", columns="task", values="accuracy")
    assert row["avg. of 2"] == pytest.approx(by_seed.mean().mean())
    assert row["avg. of 2 sd"] == pytest.approx(by_seed.dropna().mean(axis=1).std())
    assert row["center sd"] == pytest.approx(by_seed["id/center"].std())
    assert report.tables()["paired-tests"].p.notna().tolist() == [True] * 3


def test_average_over_tasks_without_shared_seeds_is_not_tested():
    factory = ResultFactory().add_results("b", "id/center,id/2x2", 0.1)
    for task, seeds in ("id/center", [0, 1]), ("id/2x2", [2, 3]):
        factory.add_results("a", task, fail_first(10), seeds, is_seed_dependent=True)
    tables = factory.make_tables()
    assert tables["table2-id"]["avg. of 2"][1] == 90
    assert tables["paired-tests"].p.isna().tolist() == [True, False, False]
