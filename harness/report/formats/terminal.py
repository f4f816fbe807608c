"""Plain-text tables. `tabulate` does not support headings that span columns."""

import textwrap
from collections.abc import Iterable
from math import ceil

from harness.report.formats.encoding import transliterate_text
from harness.report.strings import escape_unprintable
from harness.report.table_model import Column, Table, format_deviations, get_column_groups

BOLD_MARK = "*"


def escape_text(text: str) -> str:
    """Return `text` as the terminal can print it. Widths are measured afterwards."""
    return transliterate_text(escape_unprintable(text))


def wrap_paragraph(text: str) -> str:
    """Return `text` escaped and wrapped at 100 columns."""
    return textwrap.fill(escape_text(text), 100, break_long_words=False, break_on_hyphens=False)


def format_table(table: Table, footnotes: Iterable[str] = ()) -> str:
    """Return `table` as text, without its minor columns, followed by `footnotes`."""
    indices = [index for index, column in enumerate(table.columns) if not column.is_minor]
    columns = [table.columns[index] for index in indices]
    # In a column with a mark, the other cells are padded by its width to align the digits.
    paddings = [" " * any(row[index].is_bold for row in table.rows) for index in indices]
    body: list[list[str]] = []
    for block in table.blocks:
        body += [[""] * len(columns)] if body else []
        for row in ([row[index] for index in indices] for row in block):
            cells = zip(row, paddings, strict=True)
            body.append([c.text + (BOLD_MARK if c.is_bold else padding) for c, padding in cells])
            if deviations := format_deviations(row):
                body.append([text + p for text, p in zip(deviations, paddings, strict=True)])
    names, *body = ([*map(escape_text, row)] for row in [[c.name for c in columns], *body])
    widths = [max(map(len, texts)) for texts in zip(names, *body, strict=True)]
    lines, widths = _format_groups(columns, widths)
    for texts in [names, ["-" * width for width in widths], *body]:
        fields = zip(texts, columns, widths, strict=True)
        lines.append("  ".join(t.rjust(w) if c.is_numeric else t.ljust(w) for t, c, w in fields))
    title = escape_text(table.title)
    return "\n".join([title, "", *map(str.rstrip, lines), *map(wrap_paragraph, footnotes)])


def _format_groups(columns: list[Column], min_widths: list[int]) -> tuple[list[str], list[int]]:
    """Return the line of group headings, if any, and the widths evenly increased to fit them."""
    headings: list[str] = []
    widths: list[int] = []
    for group, count in get_column_groups(columns):
        text, group_widths = escape_text(group), min_widths[len(widths) :][:count]
        width = sum(group_widths) + 2 * (count - 1)
        increase = max(0, ceil((len(text) - width) / count))
        widths += [column_width + increase for column_width in group_widths]
        width += count * increase
        has_dashes = 0 < len(text) < width - 3
        headings.append(f" {text} ".center(width, "-") if has_dashes else text.rjust(width))
    return (["  ".join(headings)], widths) if headings else ([], min_widths)
