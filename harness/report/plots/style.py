"""The style, labels and encoding that all figures share."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from harness.report.strings import escape_unprintable

WIDTH = 9.0  # inches
# Okabe and Ito's colorblind-safe palette. Seven colors and five markers give 35 distinct styles.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_MARKERS = "osD^v"
_STYLE = {
    "text.parse_math": False,  # a $ in a solver's name is literal
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "savefig.dpi": 160,
    "svg.hashsalt": "raven-harness",
}
_METADATA_WITHOUT_DATES = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def use_style() -> Iterator[None]:
    """Override the user's matplotlibrc. Create and encode figures inside this context."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def get_series_style(index: int) -> dict[str, Any]:
    """Return the color and marker of the data series with `index`."""
    return {"color": _COLORS[index % len(_COLORS)], "marker": _MARKERS[index % len(_MARKERS)]}


def wrap_label(text: str, width: int = 44, max_lines: int = 3) -> str:
    """Return `text` in up to `max_lines` lines of `width` characters, which can end at a comma."""
    label = escape_unprintable(text)
    label = re.sub(r",(?! )", ", ", label) if len(text) > width else label
    return textwrap.fill(label, width, max_lines=max_lines, placeholder="…")


def encode_figure(figure: Figure, file_format: str) -> bytes:
    """Return `figure` as the content of a file in `file_format`, such as "png"."""
    if engine := figure.get_layout_engine():
        # The layout is computed once. With an engine, every `savefig` would render twice.
        engine.execute(figure)
        figure.set_layout_engine(None)
    file = io.BytesIO()
    figure.savefig(file, format=file_format, metadata=_METADATA_WITHOUT_DATES.get(file_format))
    return file.getvalue()
