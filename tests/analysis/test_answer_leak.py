"""The warning about data whose candidates reveal the answer."""

from tests.helpers.result_factory import (
    ResultFactory,
    fail_first,
    get_normalized_text,
    get_test_split,
)


def test_context_blind_accuracy_above_40_percent_gives_a_warning():
    def get_text(solver, role, error_count, count=100):
        split = get_test_split("id/center")[:count]
        factory = ResultFactory().add_results(
            solver, "id/center", fail_first(error_count), split=split, role=role
        )
        return get_normalized_text(factory.make_report())

    warning = "Warning: this data leaks its answers. Without the context, blind scores 41.0%"
    assert warning in get_text("blind", "context-blind", 59)
    assert "too few to be sure" in get_text("blind", "context-blind", 2, count=4)
    assert "Warning" not in get_text("blind", "context-blind", 60)
    assert "Warning" not in get_text("candidates-only", "reasoner", 0)
