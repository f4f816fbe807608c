import pytest


@pytest.fixture
def disable_plots(monkeypatch):
    """Skip the plots, which take longer than the rest of a report."""
    monkeypatch.setattr("harness.report.plots.render_plots", lambda section: {})
