"""report.html: a single file without scripts or external resources."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from harness.analysis.answer_leak import get_leak_warnings
from harness.report.plots import Plot
from harness.report.puzzle_view.error_examples import select_error_examples
from harness.report.section import ReportSection
from harness.report.strings import escape_unprintable
from harness.report.table_model import get_column_groups


def _make_data_url(png: bytes) -> Markup:
    return Markup(f"data:image/png;base64,{base64.b64encode(png).decode()}")


def render_page(plots: Mapping[ReportSection, Mapping[str, Plot]], notes: Sequence[str]) -> str:
    """Return the HTML page with `notes`, and the sections in `plots` with their plots by topic."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=lambda value: escape_unprintable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = _make_data_url
    functions = get_column_groups, get_leak_warnings, select_error_examples
    environment.globals.update({function.__name__: function for function in functions})
    return environment.get_template("page.html").render(plots=plots, notes=notes)
