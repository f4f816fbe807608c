"""The plots of a report section. They show complete results only."""

from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.figure import Figure

from harness.report.plots import accuracy, upper_bound, weights
from harness.report.plots.style import encode_figure, use_style
from harness.report.section import ReportSection

_INTERVALS = "Accuracy, with 95% intervals over the puzzles. They omit the variation between seeds."
_FAMILY_PLOTS = {
    "points": (accuracy.plot_points, _INTERVALS),
    "heatmap": (accuracy.plot_heatmap, "Accuracy (%). Darker is better."),
    "lines": (accuracy.plot_lines, _INTERVALS),
}


class Plot(NamedTuple):
    """A rendered plot: its `caption`, and the contents of its `files` by suffix."""

    caption: str
    files: dict[str, bytes]


def render_plots(section: ReportSection) -> dict[str, Plot]:
    """Return the plots of `section` as PDF and PNG, by topic."""
    with use_style():
        return {
            topic: Plot(caption, {name: encode_figure(figure, name) for name in ("pdf", "png")})
            for topic, caption, figure in _make_figures(section)
        }


def _make_figures(section: ReportSection) -> Iterator[tuple[str, str, Figure]]:
    """Yield (topic, caption, figure) for each plot that has data."""
    grids = [grid for grid in section.grids if any(s.complete_solvers for *_, s in grid.cells)]
    for grid in grids:
        plot_grid, caption = _FAMILY_PLOTS[grid.table.plot]
        yield grid.table.name, caption, plot_grid(grid)
        if "upper-bound" in grid.table.extra_tables and (figure := upper_bound.plot_losses(grid)):
            caption = "Points lost by cause, and the bounds for a reasoner without logical rules."
            yield "bound", caption, figure
    if figure := weights.plot_weights(section.result_set):
        caption = "Learned weights, each matrix on its own scale. Blue is positive, red negative."
        yield "weights", caption, figure
    if grids:
        caption = "Accuracy against time and size. A size is the largest among the tasks."
        yield "cost", caption, accuracy.plot_cost(grids[0])
