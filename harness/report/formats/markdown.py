"""Markdown tables."""

import re

from harness.report.strings import escape_unprintable
from harness.report.table_model import Cell, Table


def _escape_text(text: str) -> str:
    # Square brackets form a link only with what follows them, so `vrf[epochs=1]` is unchanged.
    return re.sub(r"[\\`*_<>|&~$]|(?<=\])[(\[:]|:(?=//)", r"\\\g<0>", escape_unprintable(text))


def _format_cell(cell: Cell) -> str:
    text = f"**{_escape_text(cell.text)}**" if cell.is_bold else _escape_text(cell.text)
    return text if cell.sd is None else f"{text} ± {cell.sd:.1f}"


def format_table(table: Table, data_caption: str) -> str:
    """Return `table` as Markdown, with `data_caption` after its legend."""
    from tabulate import tabulate

    rows = [[_format_cell(cell) for cell in row] for row in table.rows]
    names = [_escape_text(column.label) for column in table.columns]
    alignments = ["right" if column.is_numeric else "left" for column in table.columns]
    body = tabulate(rows, names, "pipe", disable_numparse=True, colalign=alignments)
    notes = map(_escape_text, [f"{table.legend} {data_caption}".strip(), *table.footnotes])
    return "\n\n".join([f"### {_escape_text(table.title)}", body, *notes]) + "\n"
