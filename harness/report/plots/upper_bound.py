"""The plot of the points that solvers lose to logical rules."""

import numpy as np
from matplotlib.figure import Figure

from harness.report.plots.style import WIDTH, wrap_label
from harness.report.tables.solver_columns import format_plot_label
from harness.report.tables.upper_bound import compute_upper_bounds
from harness.report.task_grid import TaskGrid

_COLORS = {"right": "#a9cce8", "lost to logical rules": "#d55e00", "lost to the rest": "#8c8c8c"}


def plot_losses(grid: TaskGrid) -> Figure | None:
    """Return stacked bars for each task of `grid` that has an upper bound, or None without data."""
    bounds, jobs = compute_upper_bounds(grid), grid.result_set.solvers
    complete = {solver for task_id in bounds for solver in grid.summaries[task_id].complete_solvers}
    if not (solvers := [solver for solver in jobs if solver in complete]):
        return None
    ys = range(len(solvers))
    figure = Figure((WIDTH, 1.25 + 0.32 * len(solvers)), layout="constrained")
    subplots = figure.subplots(1, len(bounds), squeeze=False)[0]
    for axes, (task_id, bound) in zip(subplots, bounds.items(), strict=True):
        losses = np.full((len(solvers), 2), np.nan)
        for solver in grid.summaries[task_id].complete_solvers:
            records = grid.result_set.get_records(solver, [task_id])
            losses[solvers.index(solver)] = bound.compute_losses(records)
        widths = np.vstack([100 - losses.sum(axis=1), losses.T])
        segments = zip(widths, widths.cumsum(axis=0) - widths, _COLORS.values(), strict=True)
        handles = [axes.barh(ys, width, 0.7, left, color=color) for width, left, color in segments]
        for share, linestyle in (bound.non_logical_share, ":"), (bound.ceiling, "--"):
            handles.append(axes.axvline(100 * share, color="black", linestyle=linestyle))
        axes.set(title=grid.tasks[task_id].column, xlabel="% of puzzles", yticks=[])
        axes.set(xlim=(0, 100), xticks=range(0, 101, 25), ylim=(len(solvers) - 0.5, -0.5))
    names = [format_plot_label(grid.result_set, solver, bounds) for solver in solvers]
    subplots[0].set_yticks(ys, [wrap_label(name, 40, 2) for name in names])
    labels = [*_COLORS, "non-logical share", "ceiling"]
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))
    return figure
