"""The definition of a task family: its tasks, their splits, and their table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.data.puzzles import Dataset
from harness.tasks.noise import Noise
from harness.tasks.task import Task


@dataclass(frozen=True)
class TaskDefinition:
    """How one task is built, and where its accuracy is in its family's table.

    Attributes:
        id: The name that `--tasks` accepts, which is stored in results.
        build_task: Returns the splits from a dataset, or raises TaskUnavailableError.
        column: The column heading.
        group: A heading over adjacent columns.
        block: The block of rows, in a table that has several.
        noise: Perception noise on all splits.
        is_few_shot: Whether the task is in Table A3, and gets the rows of the config key `shots`.
    """

    id: str
    build_task: Callable[[Dataset], Task]
    column: str
    group: str = ""
    block: str = ""
    noise: Noise | None = None
    is_few_shot: bool = False


@dataclass(frozen=True)
class TableDefinition:
    """The accuracy table and plot of a family.

    Attributes:
        name: The stem of their file names.
        heading: The heading of the family's part of the report.
        title: The caption of the table.
        plot: The plot type. "lines" requires numbers as column headings.
        block_heading: The heading of the column that names the blocks.
        axis_label: What the columns stand for.
        axis_scale: The x axis of a "lines" plot.
        has_average: Whether each block gets a column with its mean accuracy.
        short_name: The family's name in the averages of accuracy.csv, if it is not `name`.
        is_primary: Whether this is the report's main table. It has all columns that describe a
            solver, and learned rules and weights are preferably shown for its first task.
        extra_tables: Names of further tables on the same tasks, from `report.tables.EXTRA_TABLES`.
    """

    name: str
    heading: str
    title: str
    plot: Literal["points", "heatmap", "lines"] = "points"
    block_heading: str = ""
    axis_label: str = ""
    axis_scale: Literal["linear", "log", "reversed"] = "linear"
    has_average: bool = False
    short_name: str = ""
    is_primary: bool = False
    extra_tables: Sequence[str] = ()


@dataclass(frozen=True)
class TaskFamily:
    """Tasks that share a table.

    Attributes:
        tasks: The listed tasks, in column order.
        table: Their table and plot.
        order: The sort key among families, in `list` and in the report.
        define_task: If ids end in a number that users choose: maps the rest of a listed id and the
            number's text to a definition. It raises InputError if the number is out of range.
        dataset: The data of a family that generates its own puzzles and refuses `--data`.
        holds_out_rules: Whether its tasks test on rules that they omit from training by design.
    """

    tasks: Sequence[TaskDefinition]
    table: TableDefinition
    order: int = 100
    define_task: Callable[[str, str], TaskDefinition] | None = None
    dataset: Dataset | None = None
    holds_out_rules: bool = False
