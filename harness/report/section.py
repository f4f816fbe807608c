"""The part of a report that is about one dataset."""

from collections.abc import Iterator
from itertools import chain

from harness.analysis.result_set import ResultSet
from harness.benchmarks.registry import get_benchmarks
from harness.report.table_model import Table
from harness.report.tables import EXTRA_TABLES, accuracy, jobs, learned_rules
from harness.report.tables.published import read_published_rows
from harness.report.task_grid import make_grids

# The topics that follow those of the task families. A topic's key is also the name of its plot.
_TOPICS = {"bound": "Rules and the upper bound", "weights": "What was learned", "cost": "Cost"}
_MAX_CAPTION_WARNINGS, _MAX_CAPTION_WARNING_LENGTH = 2, 200


def _shorten_warning(text: str) -> str:
    """Cut the middle of a long `text`, which lists files before it gives the reason."""
    head_length = _MAX_CAPTION_WARNING_LENGTH // 5
    tail = text[head_length - _MAX_CAPTION_WARNING_LENGTH :]
    return text if len(text) <= _MAX_CAPTION_WARNING_LENGTH else f"{text[:head_length]}…{tail}"


class ReportSection:
    """The tables on `result_set`, with published rows if `published`.

    `prefix` starts the names of its files, to distinguish them from those of other sections.

    Attributes:
        grids: The accuracies of each task family.
        headings: The heading of each topic, by key, in display order.
        tables: All tables, in the order of their topics.
        omissions: Sentences on what the data does not support.
        data_caption: A sentence that identifies the data.
        data_warnings: The warnings about the data, each once.
    """

    def __init__(self, result_set: ResultSet, prefix: str, published: bool) -> None:
        self.result_set, self.prefix = result_set, prefix
        self.omissions: list[str] = []
        job = result_set.results[0].job
        paths = {name: b.published_rows for name, b in get_benchmarks().items() if b.published_rows}
        path = paths.get(job.benchmark) if published else None
        if published and not path:
            names = ", ".join(paths)
            self.omissions.append(f"Published rows are left out: they apply only to {names}.")
        self.grids = list(make_grids(result_set, read_published_rows(path) if path else []))
        if path and (held_out_rules := result_set.get_held_out_rules(result_set.task_ids)):
            task_ids = ", ".join(held_out_rules)
            self.omissions.append(f"Published rows do not apply to {task_ids}: rules are held out.")
        self.headings = {grid.table.name: grid.table.heading for grid in self.grids} | _TOPICS
        self.tables = [*self._make_family_tables(), *learned_rules.make_rule_tables(result_set)]
        self.tables.append(jobs.make_jobs_table(result_set))
        self.tables.sort(key=lambda table: list(self.headings).index(table.topic))
        for table in self.tables:
            table.name = prefix + table.name
        has_own_data = any(grid.family.dataset for grid in self.grids)
        fingerprint = "" if has_own_data else f" (fingerprint {job.data_fingerprint[:8]})"
        limit = f", at most {job.limit:,} puzzles a task" if job.limit else ""
        self.data_caption = f"Data: {job.data}{fingerprint}{limit}."
        warnings = (text for result in result_set.results for text in result.job.data_warnings)
        self.data_warnings = [f"Data warning: {text}" for text in dict.fromkeys(warnings)]

    @property
    def table_caption(self) -> str:
        """`data_caption`, and as much of `data_warnings` as fits under a table in a paper."""
        shown = self.data_warnings[:_MAX_CAPTION_WARNINGS]
        texts = [f"{_shorten_warning(text).rstrip('.')}." for text in shown]
        if count := len(self.data_warnings) - len(shown):
            texts.append(f"The HTML report has {count:,} more.")
        return " ".join([self.data_caption, *texts])

    def _make_family_tables(self) -> Iterator[Table]:
        for grid in self.grids:
            tables = accuracy.make_accuracy_table(grid), accuracy.make_interval_table(grid)
            for item in chain(tables, *(EXTRA_TABLES[n](grid) for n in grid.table.extra_tables)):
                if isinstance(item, str):
                    self.omissions.append(item)
                else:
                    item.topic = item.topic or grid.table.name
                    yield item
