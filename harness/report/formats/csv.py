"""CSV files."""

import csv
import io
import math
from collections.abc import Iterable

from harness.report.strings import escape_unprintable
from harness.report.table_model import CsvRow


def _format_field(value: str | float | None) -> object:
    if isinstance(value, str):
        text = escape_unprintable(value)
        # The apostrophe prevents a spreadsheet from evaluating the text as a formula.
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, float):
        return None if math.isnan(value) else float(f"{value:.10g}")
    return value


def format_rows(rows: Iterable[CsvRow], headings: Iterable[str]) -> str:
    """Return `rows` as CSV text, under a line of `headings`."""
    text = io.StringIO()
    lines = [headings, *(row.values() for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(_format_field, line) for line in lines)
    return text.getvalue()
