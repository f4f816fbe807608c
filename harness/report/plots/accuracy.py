"""Plots of accuracy: by task as points, lines or a heatmap, and against time and size."""

from collections import Counter
from collections.abc import Collection, Mapping
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from harness.analysis.accuracy_summary import AccuracySummary
from harness.report.plots.style import WIDTH, get_series_style, wrap_label
from harness.report.strings import format_magnitude, format_percent
from harness.report.tables.solver_columns import format_plot_label
from harness.report.task_grid import TaskGrid, get_column


class _SolverPlot:
    """A figure that is `height` inches high, plus a legend of the solvers complete in `summaries`.

    A solver has the same color and marker in every plot of a section.
    """

    def __init__(self, grid: TaskGrid, summaries: Collection[AccuracySummary], height: float):
        self.styles, labels = {}, []
        task_ids = [task_id for summary in summaries for task_id in summary.task_ids]
        for index, solver in enumerate(grid.result_set.solvers):
            if any(solver in summary.complete_solvers for summary in summaries):
                self.styles[solver] = get_series_style(index)
                labels.append(wrap_label(format_plot_label(grid.result_set, solver, task_ids)))
        max_length = max(len(line) for label in labels for line in label.split("\n"))
        ncols = min(len(labels), 125 // (max_length + 9))
        line_count = ceil(len(labels) / ncols) * max(label.count("\n") + 1 for label in labels)
        self.figure = Figure((WIDTH, height + 0.18 * line_count), layout="constrained")
        handles = [Line2D([], [], linestyle="", **style) for style in self.styles.values()]
        placeholders = ["."] * len(labels)  # `legend` can omit a label that starts with "_"
        legend = self.figure.legend(handles, placeholders, loc="outside lower center", ncols=ncols)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)

    def add_series(
        self, axes: Axes, solver: str, summaries: Mapping[float, AccuracySummary], line: str = ""
    ) -> None:
        """Plot the accuracies and intervals of `solver` in `summaries`, whose keys are x values."""
        xs = [x for x, summary in summaries.items() if solver in summary.complete_solvers]
        points, style = [summaries[x].accuracies[solver] for x in xs], self.styles[solver]
        lows, highs = [point.low for point in points], [point.high for point in points]
        axes.vlines(xs, lows, highs, color=style["color"], linewidth=1)
        axes.plot(xs, [point.mean for point in points], linestyle=line, **style)


def _set_accuracy_limits(axes: Axes) -> None:
    """Fit the y axis to the plotted data, with a span of at least 5 points, within 0 to 100."""
    low, high = axes.get_ylim()
    low = min(low, high - 5)
    axes.set_ylim(max(low, -2), min(high, 100 + 0.03 * (100 - low)))
    axes.grid(axis="y")


def plot_points(grid: TaskGrid) -> Figure:
    """Return a figure with each solver's accuracy and interval in each cell of `grid`."""
    labels = [wrap_label(f"{block} {column.label}".strip(), 16) for block, column, _ in grid.cells]
    summaries = [summary for *_, summary in grid.cells]
    plot = _SolverPlot(grid, summaries, 3.2)
    axes, solver_count = plot.figure.subplots(), len(plot.styles)
    for index, solver in enumerate(plot.styles):
        offset = min(0.14, 0.8 / solver_count) * (index - (solver_count - 1) / 2)
        plot.add_series(axes, solver, {x + offset: summary for x, summary in enumerate(summaries)})
    for x in range(1, len(labels), 2):
        axes.axvspan(x - 0.5, x + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    axes.set_xticks(range(len(labels)), labels)
    axes.set(xlim=(-0.5, len(labels) - 0.5), ylabel="accuracy (%)")
    axes.tick_params(axis="x", length=0)
    _set_accuracy_limits(axes)
    return plot.figure


def plot_lines(grid: TaskGrid) -> Figure:
    """Return a figure with a subplot for each block of `grid`, whose columns are numbers."""
    block_count, row_count = len(grid.blocks), ceil(len(grid.blocks) / 3)
    plot = _SolverPlot(grid, grid.summaries.values(), 0.6 + 2.5 * row_count)
    xs = {get_column(task, grid.table): float(task.column) for task in grid.tasks.values()}
    shape = row_count, ceil(block_count / row_count)
    subplots = plot.figure.subplots(*shape, sharey=True, squeeze=False)
    for axes in subplots.flat[block_count:]:
        axes.set_axis_off()
    for axes, (name, block) in zip(subplots.flat, grid.blocks.items(), strict=False):
        for solver in plot.styles:
            plot.add_series(axes, solver, {x: block[c] for c, x in xs.items() if c in block}, "-")
        if grid.table.axis_scale == "log":
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.xaxis.set_inverted(grid.table.axis_scale == "reversed")
        axes.set_xticks(list(xs.values()), [column.name for column in xs])
        axes.set(title=name, xlabel=grid.table.axis_label)
    for axes in subplots.flat[:block_count]:
        _set_accuracy_limits(axes)
    for axes in subplots[:, 0]:
        axes.set_ylabel("accuracy (%)")
    return plot.figure


def plot_heatmap(grid: TaskGrid) -> Figure:
    """Return a heatmap of the accuracies of `grid`, with a row for each block and solver."""
    labels, rows, block_ends = [], [], []
    for name, block in grid.blocks.items():
        for solver in grid.result_set.solvers:
            columns = [column for column in block if solver in block[column].complete_solvers]
            if means := {column: block[column].accuracies[solver].mean for column in columns}:
                prefix = f"{name}: " if name else ""
                task_ids = [task_id for column in columns for task_id in block[column].task_ids]
                label = format_plot_label(grid.result_set, solver, task_ids)
                labels.append(wrap_label(prefix + label, 40, 2))
                rows.append([means.get(column, np.nan) for column in grid.columns])
        block_ends.append(len(rows))
    figure = Figure((WIDTH, 0.75 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.pcolormesh(rows, cmap="Blues", vmin=0, vmax=115, edgecolors="white", linewidth=1)
    for (y, x), value in np.ndenumerate(rows):
        if not np.isnan(value):
            text, color = format_percent(value), "white" if value > 68 else "black"
            axes.text(x + 0.5, y + 0.5, text, c=color, ha="center", va="center", in_layout=False)
    axes.hlines(block_ends[:-1], 0, len(grid.columns), color="white", linewidth=6)
    headings = [f"{column.group}\n{column.name}".strip() for column in grid.columns]
    axes.set_xticks(np.arange(len(headings)) + 0.5, headings)
    axes.set_yticks(np.arange(len(labels)) + 0.5, labels)
    axes.set(ylim=(len(labels), 0), ylabel=grid.table.block_heading.lower(), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure


def plot_cost(grid: TaskGrid) -> Figure:
    """Return accuracy against time and size, in the cell of `grid` that has the most solvers."""
    summary = max((summary for *_, summary in grid.cells), key=lambda s: len(s.complete_solvers))
    task_ids, seconds, sizes = summary.task_ids, {}, {}
    for solver in summary.complete_solvers:
        results = grid.result_set.get_finished(solver, task_ids)
        seed_counts = Counter(result.job.task for result in results)
        durations = ((r.fit_seconds + r.score_seconds) / seed_counts[r.job.task] for r in results)
        seconds[solver] = sum(durations) / len(task_ids)
        if counts := [n for r in results if (n := r.description.parameters) is not None]:
            sizes[solver] = max(counts)
    plot = _SolverPlot(grid, [summary], 3.0)
    subplots = plot.figure.subplots(1, 1 + bool(sizes), sharey=True, squeeze=False)[0]
    for solver, duration in seconds.items():
        plot.add_series(subplots[0], solver, {max(duration, 0.001): summary})
    _set_log_axis(subplots[0], "seconds to fit and score a task")
    if sizes:
        # A logarithmic axis has no 0, so solvers without parameters are plotted at its left end.
        zero = 10 ** (np.floor(np.log10(min(filter(None, sizes.values()), default=10))) - 1)
        for solver, size in sizes.items():
            plot.add_series(subplots[1], solver, {size or zero: summary})
        _set_log_axis(subplots[1], "parameters", zero)
    scope = wrap_label(task_ids[0], 28, 1) if len(task_ids) == 1 else f"{len(task_ids)} tasks"
    subplots[0].set_ylabel(f"accuracy (%) on {scope}")
    for axes in subplots:
        _set_accuracy_limits(axes)
    return plot.figure


def _set_log_axis(axes: Axes, label: str, zero: float = 0) -> None:
    """Make the x axis logarithmic, over whole decades. The tick at `zero` is labeled 0."""
    low, high = np.log10(axes.dataLim.intervalx)
    axes.set(xscale="log", xlabel=label)
    axes.set_xlim(10 ** (np.floor(low) - 0.15), 10 ** (np.ceil(high) + 0.15))
    axes.xaxis.set_major_locator(LogLocator(numticks=12))
    axes.xaxis.set_major_formatter(lambda x, _: format_magnitude(x if x > 1.01 * zero else 0))
    axes.minorticks_off()
