"""What a report covers, by which a run tells whether its own report may replace it."""

import csv
import io
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path

from harness.report.output_directory import Manifest, read_manifest


@dataclass(frozen=True)
class Coverage:
    """The extent of a report. The field names are stored in its manifest.

    Attributes:
        puzzle_count: The number of scored puzzles, summed over the jobs.
        limit: The largest `--limit` of a finished job, 0 without one, or None if one has no limit.
        datasets: The data fingerprints of the finished jobs.
        tables: The names of the tables.
        published: Whether the tables include published rows.
        main_dataset: The data fingerprint of the tables whose names have no prefix.
    """

    puzzle_count: float
    limit: int | None
    datasets: list[str]
    tables: list[str]
    published: bool
    main_dataset: str = ""


def get_largest_limit(limits: list[int | None]) -> int | None:
    """Return `Coverage.limit` for jobs with `limits`."""
    return None if None in limits else max(filter(None, limits), default=0)


def read_coverage(directory: Path) -> Coverage:
    """Return the coverage of the report in `directory`, which is empty if there is none."""
    manifest = read_manifest(directory)
    if manifest.coverage is not None:
        return Coverage(**manifest.coverage)
    return _infer_coverage(directory, manifest)


def read_summary_rows(directory: Path, manifest: Manifest) -> list[dict[str, str]]:
    """Return the finished jobs in the summary of `manifest` in `directory`, if it is intact."""
    names = (n for n in manifest.find_own_files(directory) if n.startswith("summary."))
    text = "".join((directory / name).read_text(encoding="utf-8") for name in islice(names, 1))
    return [row for row in csv.DictReader(io.StringIO(text)) if row["n"]]


def _infer_coverage(directory: Path, manifest: Manifest) -> Coverage:
    """Return the coverage from the report's files, for a `manifest` that does not store it."""
    names = [name for name in manifest.find_own_files(directory) if name.endswith(".csv")]
    texts = {name: (directory / name).read_text(encoding="utf-8") for name in names}
    tables = [Path(name).stem for name in manifest.files if name.endswith(".tex")]
    published = any(" (published)," in text for text in texts.values())
    if tables and "summary.csv" not in texts:
        return Coverage(inf, None, [], tables, published)  # it may be on a run of any size
    rows = read_summary_rows(directory, manifest)
    limit = get_largest_limit([int(row["limit"]) if row["limit"] else None for row in rows])
    datasets = sorted({row["data_fingerprint"] for row in rows})
    return Coverage(sum(int(row["n"]) for row in rows), limit, datasets, tables, published)
