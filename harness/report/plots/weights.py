"""The plot of the weight matrices that solvers report."""

from math import ceil

import numpy as np
from matplotlib.figure import Figure

from harness.analysis.result_set import ResultSet
from harness.report.plots.style import WIDTH, wrap_label
from harness.report.tables.learned_rules import select_results

_MATRICES_PER_ROW = 5
_TITLE_HEIGHT, _ROW_HEIGHT, _MARGIN = 0.35, 1.75, 0.12  # inches


def plot_weights(result_set: ResultSet) -> Figure | None:
    """Return the weights of one job of each solver of `result_set`, or None if there are none.

    The axes are positioned explicitly: a layout engine takes seconds for dozens of them.
    """
    groups = {}
    for solver, result in select_results(result_set, "weights").items():
        weights = result.description.weights.items()
        if matrices := {name: np.array(rows, float) for name, rows in weights if np.size(rows)}:
            groups[f"{solver} on {result.job.task}, seed {result.job.seed}"] = matrices
    if not groups:
        return None
    row_counts = {title: ceil(len(group) / _MATRICES_PER_ROW) for title, group in groups.items()}
    top = height = sum(_TITLE_HEIGHT + _ROW_HEIGHT * count for count in row_counts.values())
    figure = Figure((WIDTH, height))
    for title, matrices in groups.items():
        label = wrap_label(title, 110, 1)
        figure.text(_MARGIN / WIDTH, (top - 0.25) / height, label, weight="bold")
        width = WIDTH / max(2, min(len(matrices), _MATRICES_PER_ROW))
        for index, (name, matrix) in enumerate(matrices.items()):
            row, column = divmod(index, _MATRICES_PER_ROW)
            x, y = column * width + _MARGIN, top - _TITLE_HEIGHT - _ROW_HEIGHT * (row + 1) + _MARGIN
            box = (x / WIDTH, y / height, (width - 2 * _MARGIN) / WIDTH, 1.25 / height)
            axes = figure.add_axes(box, xticks=[], yticks=[])
            vmax = np.abs(matrix[np.isfinite(matrix)]).max(initial=0) or 1
            axes.imshow(matrix, "RdBu", vmin=-vmax, vmax=vmax, aspect="auto", interpolation="none")
            axes.set_axis_off()
            axes.set_title(wrap_label(name, int(width * 14), 2), size=8, loc="left", pad=3)
        top -= _TITLE_HEIGHT + _ROW_HEIGHT * row_counts[title]
    return figure
