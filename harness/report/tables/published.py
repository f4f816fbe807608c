"""Published accuracies, from the CSV file of `Benchmark.published_rows`. No statistic uses them.

Each line of the file is one table row, with these columns, which may be empty:

table      the name of the table that shows the row, which must have a single block
source     the publication, as the legend cites it
Solver...  the text of each metadata column, under the column's capitalized heading
avg.       the mean over all listed tasks of the table
TASK_ID    the accuracy on that task, in percent
"""

import csv
from collections.abc import Mapping
from pathlib import Path

from harness.report.table_model import Cell, Cells
from harness.report.task_grid import FULL_AVERAGE, PublishedRows, TaskGrid, get_column


def read_published_rows(path: Path) -> PublishedRows:
    """Return the rows of the CSV file `path`, each with only its non-empty fields."""
    with path.open(encoding="utf-8", newline="") as file:
        return [{key: text for key, text in row.items() if text} for row in csv.DictReader(file)]


def make_published_metadata(row: Mapping[str, str]) -> Cells:
    """Return the cells that describe the solver of the published `row`, by heading."""
    texts = {**row, "Solver": f"{row['Solver']} (published)"}
    return {key: Cell.from_text(text) for key, text in texts.items() if key[0].isupper()}


def make_published_accuracies(row: Mapping[str, str], grid: TaskGrid) -> list[Cell]:
    """Return a cell of the published `row` for each column of `grid`, empty if it has no figure."""
    texts = {get_column(task, grid.family.table): row.get(t) for t, task in grid.tasks.items()}
    texts[FULL_AVERAGE] = row.get(FULL_AVERAGE.name)
    return [Cell.from_percent(float(t)) if t else Cell() for t in map(texts.get, grid.columns)]
