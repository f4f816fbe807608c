"""The report on a set of results."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.analysis.result_set import ResultSet, group_results
from harness.benchmarks import iraven_x
from harness.data.puzzles import Puzzles
from harness.report.coverage import Coverage, get_largest_limit
from harness.report.formats import csv, latex, markdown, terminal
from harness.report.output_directory import update_directory
from harness.report.section import ReportSection
from harness.report.table_model import CsvRow
from harness.report.tables.accuracy import format_legend
from harness.report.tables.long_format import SUMMARY_TYPES, make_long_tables, make_summary_row
from harness.results.schema import Result
from harness.tasks.registry import find_task
from harness.utils.hashing import compute_hash
from harness.utils.paths import PACKAGE_DIRECTORY, expand_path

if TYPE_CHECKING:
    from pandas import DataFrame


def _count_scored_puzzles(results: Sequence[Result]) -> int:
    return sum(len(result.records) for result in results if result.records is not None)


def _sort_result_sets(result_sets: list[ResultSet], main_dataset: str) -> list[ResultSet]:
    """Return `result_sets` in the order of their sections. The first has no file name prefix."""
    jobs = [result_set.results[0].job for result_set in result_sets if result_set.test_splits]

    def make_key(result_set: ResultSet) -> tuple[int, ...]:
        job = result_set.results[0].job
        limits = [other.limit for other in jobs if other.data_fingerprint == job.data_fingerprint]
        return (
            job.data_fingerprint != main_dataset,
            # A family's own data comes last, so that it renames no file of other tables.
            any(entry and entry[0].dataset for entry in map(find_task, result_set.task_ids)),
            job.limit != get_largest_limit(limits),
            -_count_scored_puzzles(result_set.results),
            job.benchmark == iraven_x.BENCHMARK.name,
        )

    return sorted(result_sets, key=make_key)


class Report:
    """The tables, plots and HTML page on a set of results.

    Args:
        results: The results, in the order of the tables' rows.
        puzzles: Each test split, by its fingerprint.
        published: Whether the tables include the benchmark's published rows.
        notes: Sentences on the whole report, for the terminal and the HTML page.
        main_dataset: The fingerprint of the data that comes first. Default: the largest run's.
    """

    def __init__(
        self,
        results: Sequence[Result],
        puzzles: Mapping[str, Puzzles],
        published: bool = False,
        notes: Sequence[str] = (),
        main_dataset: str = "",
    ) -> None:
        self.results, self.puzzles, self.published = results, puzzles, published
        self.notes, self._main_dataset = list(notes), main_dataset

    @cached_property
    def _result_sets(self) -> list[ResultSet]:
        return _sort_result_sets(group_results(self.results, self.puzzles), self._main_dataset)

    @cached_property
    def _sections(self) -> list[ReportSection]:
        return [
            ReportSection(result_set, f"data{number}-" if number > 1 else "", self.published)
            for number, result_set in enumerate(self._result_sets, 1)
        ]

    @property
    def coverage(self) -> Coverage:
        """The extent of the report, which is stored with its files."""
        jobs = [result.job for result in self.results if result.status == "done"]
        return Coverage(
            _count_scored_puzzles(self.results),
            get_largest_limit([job.limit for job in jobs]),
            sorted({job.data_fingerprint for job in jobs}),
            [table.name for section in self._sections for table in section.tables],
            self.published,
            self._result_sets[0].results[0].job.data_fingerprint if self.results else "",
        )

    def text(self) -> str:
        """Return the main tables, formatted for a terminal."""
        paragraphs, rows = [], []
        for section in self._sections:
            lines = [section.data_caption, *section.data_warnings]
            paragraphs.append("\n".join(map(terminal.wrap_paragraph, lines)))
            printed_notes: set[str] = set()
            for table in (table for table in section.tables if table.is_printed):
                notes = [note for note in table.footnotes if note not in printed_notes]
                paragraphs.append(terminal.format_table(table, notes))
                printed_notes.update(notes)
                rows += table.rows
            paragraphs += map(terminal.wrap_paragraph, section.omissions)
        paragraphs.append(terminal.wrap_paragraph(format_legend(rows, terminal.BOLD_MARK)))
        text = "\n\n".join(filter(None, paragraphs)) or "No results."
        return "\n\n".join([text, *map(terminal.wrap_paragraph, self.notes)])

    def summary(self) -> "DataFrame":
        """Return a data frame with a row for each solver, task and seed, as in summary.csv.

        The columns `accuracy`, `ties` and `abstentions` are percentages.
        """
        from pandas import DataFrame

        rows = [make_summary_row(result) for result in self.results]
        return DataFrame(rows, columns=list(SUMMARY_TYPES)).astype(SUMMARY_TYPES)

    def records(self) -> "DataFrame":
        """Return a data frame with the answer, pick and scores of each job on each puzzle."""
        from pandas import DataFrame, concat

        frames = []
        for job, records in ((result.job, result.records) for result in self.results):
            if records is not None:
                job_columns = {"solver": job.solver, "task": job.task, "seed": job.seed}
                data_columns = {"data_fingerprint": job.data_fingerprint, "limit": job.limit}
                frame = DataFrame({**job_columns, **records.to_columns(), **data_columns})
                frames.append(frame.astype({"limit": SUMMARY_TYPES["limit"]}))
        return concat(frames, ignore_index=True) if frames else DataFrame()

    def tables(self) -> "dict[str, DataFrame]":
        """Return each table as a data frame, with the name and the content of its CSV file."""
        from pandas import DataFrame

        return {name: DataFrame(rows) for name, rows in self._make_csv_tables().items()}

    def write(self, out: str | Path) -> list[Path]:
        """Write summary.csv, tables/, plots/ and report.html, unless they are up to date.

        A file that the harness did not write is kept, and the report's file gets another name.

        Args:
            out: The output directory, which is created if necessary.

        Returns:
            The paths of the report's files.
        """
        return update_directory(
            expand_path(out), self._hash_inputs(), self._render_files, lambda: asdict(self.coverage)
        )

    def _make_csv_tables(self) -> dict[str, list[CsvRow]]:
        tables: dict[str, list[CsvRow]] = {}
        for section in self._sections:
            tables |= {table.name: table.to_csv_rows() for table in section.tables}
            long_tables = make_long_tables(section.result_set, section.grids)
            tables |= {section.prefix + name: rows for name, rows in long_tables.items() if rows}
        return tables

    def _hash_inputs(self) -> str:
        """Return a hash of all that the files depend on: the results and the package's files."""
        paths = sorted(p for p in PACKAGE_DIRECTORY.rglob("*") if p.parent.name != "__pycache__")
        sources = [path.read_bytes() for path in paths if path.is_file()]
        headers = [repr(replace(result, records=None)) for result in self.results]
        records = [result.records for result in self.results if result.records is not None]
        arrays = [array for item in records for array in vars(item).values()]
        order = [self.results.index(result_set.results[0]) for result_set in self._result_sets]
        return compute_hash(self.published, self.notes, order, headers, *arrays, *sources)

    def _render_files(self) -> dict[str, bytes]:
        from harness.report.formats.html import render_page
        from harness.report.plots import render_plots

        plots = {section: render_plots(section) for section in self._sections}
        summary = [make_summary_row(result) for result in self.results]
        texts = {"summary.csv": csv.format_rows(summary, SUMMARY_TYPES)}
        for name, rows in self._make_csv_tables().items():
            texts[f"tables/{name}.csv"] = csv.format_rows(rows, rows[0])
        images = {}
        for section in self._sections:
            caption = section.table_caption
            for table in section.tables:
                texts[f"tables/{table.name}.md"] = markdown.format_table(table, caption)
                texts[f"tables/{table.name}.tex"] = latex.format_table(table, caption)
            for topic, plot in plots[section].items():
                for suffix, data in plot.files.items():
                    images[f"plots/{section.prefix}{topic}.{suffix}"] = data
        texts["report.html"] = render_page(plots, self.notes)
        return {name: text.encode() for name, text in texts.items()} | images
