"""The format-independent model of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from harness.report.strings import format_percent

CsvRow = dict[str, str | float | None]


class Column(NamedTuple):
    """A table column.

    Attributes:
        name: The heading.
        group: A heading over this column and the adjacent columns of the same group.
        is_numeric: Whether the cells are right-aligned figures.
        is_minor: Whether it is omitted in the terminal and on a narrow screen.
    """

    name: str
    group: str = ""
    is_numeric: bool = True
    is_minor: bool = False

    @property
    def label(self) -> str:
        """The group and the name, as one heading."""
        return f"{self.group} {self.name}".strip()


def make_text_columns(*names: str) -> list[Column]:
    """Return a left-aligned column for each of `names`."""
    return [Column(name, is_numeric=False) for name in names]


class Cell(NamedTuple):
    """A table cell.

    Attributes:
        text: What is displayed.
        value: What CSV files and data frames get: an unrounded figure, or a name without a suffix.
        sd: The standard deviation over seeds.
        is_bold: Whether it is marked as one of the best in its column.
        tooltip: Details for the HTML page.
        is_untested: Whether it is in no paired test, for lack of seeds.
        is_outdated: Whether an input of its results has changed.
    """

    text: str = ""
    value: str | float | None = None
    sd: float | None = None
    is_bold: bool = False
    tooltip: str = ""
    is_untested: bool = False
    is_outdated: bool = False

    @property
    def note(self) -> str:
        """What a CSV file states beside `value`."""
        return self.text if self.value is None else "outdated" * self.is_outdated

    def mark_outdated(self) -> "Cell":
        """Return this cell with a mark that its figure is outdated."""
        return self._replace(text=f"{self.text} (outdated)", is_outdated=True)

    @classmethod
    def from_text(cls, text: str) -> "Cell":
        """Return a cell that has `text` as its value."""
        return cls(text, text)

    @classmethod
    def from_count(cls, count: int) -> "Cell":
        """Return a cell that displays `count` with thousands separators."""
        return cls(f"{count:,}", count)

    @classmethod
    def from_percent(cls, value: float) -> "Cell":
        """Return a cell that displays the percentage `value` rounded."""
        return cls(format_percent(value), float(value))


TableRow = list[Cell]
Cells = dict[str, Cell]  # by heading


def format_deviations(row: TableRow) -> list[str]:
    """Return the standard deviations of `row` as a line of their own, or [] if all are 0.

    A second line keeps a table of eleven tasks narrow.
    """
    texts = ["" if cell.sd is None else f"±{cell.sd:.1f}" for cell in row]
    return texts if any(cell.sd for cell in row) else []


def get_column_groups(columns: Sequence[Column]) -> list[tuple[str, int]]:
    """Return the upper headings of `columns` as (text, column count), or [] if there are none."""
    runs = [(group, len(list(run))) for group, run in groupby(c.group for c in columns)]
    return runs if any(group for group, _ in runs) else []


@dataclass
class Table:
    """A table of the report.

    Attributes:
        name: The stem of its file names.
        title: The caption.
        columns: The columns.
        blocks: Groups of rows, which a line separates.
        legend: How to read the table.
        footnotes: Caveats about the results in it.
        is_printed: Whether it is also printed in the terminal.
        is_collapsed: Whether the HTML page initially shows only its title.
        topic: The key of its part of the report. The default is its task family's part.
    """

    name: str
    title: str
    columns: list[Column]
    blocks: list[list[TableRow]]
    legend: str = ""
    footnotes: Sequence[str] = ()
    is_printed: bool = False
    is_collapsed: bool = False
    topic: str = ""

    @property
    def rows(self) -> list[TableRow]:
        """The rows of all blocks."""
        return [row for block in self.blocks for row in block]

    def to_csv_rows(self) -> list[CsvRow]:
        """Return the values by heading. The notes of a row's cells go under `note`."""
        sd_indices = {i for row in self.rows for i, cell in enumerate(row) if cell.sd is not None}
        has_notes = any(cell.note for row in self.rows for cell in row)
        csv_rows = []
        for row in self.rows:
            csv_row: CsvRow = {}
            notes = []
            for index, (column, cell) in enumerate(zip(self.columns, row, strict=True)):
                csv_row[column.label] = cell.value
                if index in sd_indices:
                    csv_row[f"{column.label} sd"] = cell.sd
                if cell.note:
                    notes.append(f"{column.label}: {cell.note}")
            csv_rows.append(csv_row | {"note": "; ".join(notes)} if has_notes else csv_row)
        return csv_rows
