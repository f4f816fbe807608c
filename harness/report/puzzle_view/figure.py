"""One puzzle and the solvers' predictions, as an image. Units are inches from the top left."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from harness.benchmarks.registry import find_renderer
from harness.core.layout import CANDIDATE_COUNT, ROW_COUNT
from harness.core.problems import Images
from harness.data.puzzles import Puzzles
from harness.errors import InputError, make_choice_error
from harness.report.plots.style import WIDTH, encode_figure, use_style, wrap_label
from harness.report.puzzle_view import text
from harness.report.puzzle_view.signature import add_signature, has_signature
from harness.utils.atomic_write import open_atomic

_FORMATS = ("png", "pdf", "svg")
_CORRECT_COLOR, _WRONG_COLOR, _MUTED_COLOR = "#00795a", "#c43d00", "#666666"
_MARGIN, _LINE_HEIGHT, _GAP = 0.3, 0.2, 0.08
_CANDIDATE_PITCH = (WIDTH - 2 * _MARGIN) / CANDIDATE_COUNT


def get_image_format(path: Path) -> str:
    """Return the image format that the suffix of `path` names.

    Raise InputError if it is unsupported, or if `path` exists and `save_figure` did not write it.
    """
    if (suffix := path.suffix.lower().removeprefix(".")) not in _FORMATS:
        raise make_choice_error("image format", suffix, _FORMATS)
    if path.is_symlink() or (
        path.exists() and not (path.is_file() and has_signature(path.read_bytes(), suffix))
    ):
        raise InputError(
            f"out={path}: it exists, and is not an unedited image of `show`; "
            "move or delete it, or choose another --out"
        )
    return suffix


def save_figure(puzzle: Puzzles, predictions: Mapping[str, text.Prediction], path: Path) -> None:
    """Render `puzzle`, and the `predictions` by solver label, to the image file `path`."""
    with use_style():
        figure = Figure()
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        title = wrap_label(text.format_title(puzzle), 90, 1)
        axes.text(_MARGIN, 0.4, title, size=12, weight="bold")
        y = _draw_panels(axes, puzzle, top=0.6)
        for solver, prediction in predictions.items():
            y = _draw_prediction(axes, solver, prediction, puzzle.answers[0], y + _LINE_HEIGHT)
        # The height is known only after everything is drawn.
        axes.set(xlim=(0, WIDTH), ylim=(y + _MARGIN, 0), aspect="auto")
        figure.set_size_inches(WIDTH, y + _MARGIN)
        file_format = get_image_format(path)
        data = add_signature(encode_figure(figure, file_format), file_format)
    with open_atomic(path) as file:
        file.write(data)


def _draw_panels(axes: Axes, puzzle: Puzzles, top: float) -> float:
    """Draw the matrix, the rules and the candidates below `top`, and return their bottom y."""
    layout, renderer = puzzle.layout, find_renderer(puzzle.layout)
    panels: Sequence[Images | str] = text.format_panels(puzzle)
    if renderer:
        panels = list(renderer.render_panels(puzzle.panels[0], layout, 320))
    pitch = (WIDTH - 2 * _MARGIN) / max(CANDIDATE_COUNT, layout.columns)
    height = pitch - _GAP if renderer else 0.2 + 0.15 * len(layout.channels)

    def draw_panel(panel: Images | str, x: float, y: float, width: float, color: str) -> None:
        if isinstance(panel, str):
            size = 22 if panel == "?" else min(9, 24 * width)
            axes.text(x + width / 2, y + height / 2, panel, ha="center", va="center", size=size)
        else:
            axes.imshow(panel, "gray", vmin=0, vmax=255, extent=(x, x + width, y + height, y))
        linewidth = 0.8 if color == _MUTED_COLOR else 2.5
        axes.add_patch(Rectangle((x, y), width, height, fill=False, ec=color, linewidth=linewidth))

    for index, panel in enumerate([*panels[:-CANDIDATE_COUNT], "?"]):
        row, column = divmod(index, layout.columns)
        x, y = _MARGIN + column * pitch, top + row * (height + _GAP)
        draw_panel(panel, x, y, pitch - _GAP, _MUTED_COLOR)
    y = top + ROW_COUNT * (height + _GAP)
    rules = [f"{channel}: {rule}" for channel, rule in text.get_rule_names(puzzle).items()]
    if renderer:
        lines = "\n".join(wrap_label(rule, 70, 1) for rule in rules)
        axes.text(_MARGIN + 3.3 * pitch, top, lines, va="top", linespacing=1.6)
    else:
        channels = ", ".join(text.format_channels(puzzle))
        y = _draw_text(axes, f"From the top of a panel: {channels}. {'; '.join(rules)}", y)
    y += 1.6 * _LINE_HEIGHT
    for index, panel in enumerate(panels[-CANDIDATE_COUNT:]):
        x, width = _MARGIN + index * _CANDIDATE_PITCH, _CANDIDATE_PITCH - _GAP
        label, color = str(index), _MUTED_COLOR
        if index == puzzle.answers[0]:
            label, color = f"{index} (answer)", _CORRECT_COLOR
        axes.text(x + width / 2, y - _GAP, label, ha="center", color=color)
        draw_panel(panel, x, y, width, color)
    return y + height


def _draw_text(axes: Axes, paragraph: str, y: float, **style: Any) -> float:
    """Draw `paragraph` in wrapped lines below `y`, and return the y of the last line."""
    for line in wrap_label(paragraph, 104, 6).split("\n"):
        y += _LINE_HEIGHT
        axes.text(_MARGIN, y, line, **style)
    return y


def _draw_prediction(
    axes: Axes, solver: str, prediction: text.Prediction, answer: int, y: float
) -> float:
    """Draw the outcome, scores and explanations of `prediction` below `y`. Return the bottom y."""
    color = _CORRECT_COLOR if prediction.pick == answer else _WRONG_COLOR
    outcome = f"{solver} {prediction.format_outcome(answer)}"
    y = _draw_text(axes, outcome, y, color=color, weight="bold") + 1.3 * _LINE_HEIGHT
    box = {"boxstyle": "round", "facecolor": "none", "edgecolor": color}
    for index, score in enumerate(prediction.scores):
        x = _MARGIN + (index + 0.46) * _CANDIDATE_PITCH
        axes.text(x, y, f"{score:.4g}", ha="center", bbox=box if index == prediction.pick else None)
    y += 0.3 * _LINE_HEIGHT
    for explanation in prediction.format_explanations():
        y = _draw_text(axes, explanation, y, color=_MUTED_COLOR)
    return y
