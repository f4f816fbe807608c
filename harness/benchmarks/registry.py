"""The definition of a benchmark, and lookup by name, by layout, by files or by content."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.core.beliefs import Values
from harness.core.layout import Layout
from harness.core.problems import Renderer
from harness.data.loading.file_listing import Listing
from harness.data.puzzles import RULES, UNKNOWN_BENCHMARK, Puzzles, Splits, split_by_last_digit
from harness.utils.discovery import collect_definitions


class Reader(NamedTuple):
    """How a benchmark's own files become puzzles. A change needs a new IMPORT_VERSION.

    Attributes:
        suffixes: The lowercase suffixes of its files, such as ".xml".
        matches_files: Returns whether the listed files are in this format.
        read_files: Returns the puzzles of each constellation in the listed files, and warnings.
            It raises InputError or ValueError if a file is invalid.
    """

    suffixes: tuple[str, ...]
    matches_files: Callable[[Listing], bool]
    read_files: Callable[[Listing], tuple[list[Puzzles], list[str]]]


@dataclass(frozen=True)
class Benchmark:
    """What the harness knows about one benchmark.

    Attributes:
        name: The display name, which is stored in datasets and results.
        has_layout: Returns whether a layout belongs to this benchmark.
        get_layout_parameters: Returns the sizes of a layout that `data describe` shows.
        rule_names: The rule names that it defines. Data with any other is not this benchmark.
        matches_puzzles: Returns whether imported data with its layouts and rule names, given as
            the puzzles of each constellation, is this benchmark.
        split_ids: Returns the splits of puzzle ids, for files that do not store the splits.
        reader: The reader of its own files, or None if it has only the compact format.
        write_files: Writes one constellation to a directory in its own format, and returns the
            file; or None if it has only the compact format.
        renderer: How its panels become images, or None if it has no images.
        published_rows: A CSV file of published accuracies, or None.
        priority: Files and puzzles are matched from the highest priority down, so a variant
            precedes the benchmark that it extends. A shared layout belongs to the lowest.
    """

    name: str
    has_layout: Callable[[Layout], bool]
    get_layout_parameters: Callable[[Layout], dict[str, int]] = lambda layout: {}
    rule_names: tuple[str, ...] = RULES
    matches_puzzles: Callable[[Collection[Puzzles]], bool] = lambda sets: True
    split_ids: Callable[[Values], Splits] = split_by_last_digit
    reader: Reader | None = None
    write_files: Callable[[Puzzles, Path], Path] | None = None
    renderer: Renderer | None = None
    published_rows: Path | None = None
    priority: int = 1


@cache
def get_benchmarks() -> dict[str, Benchmark]:
    """Return all benchmarks by name, from the highest priority down."""
    benchmarks = collect_definitions("harness.benchmarks", "BENCHMARK")
    return {item.name: item for item in sorted(benchmarks, key=lambda item: -item.priority)}


def find_benchmark(layout: Layout) -> Benchmark | None:
    """Return the benchmark that defines `layout`, or None."""
    benchmarks = reversed(get_benchmarks().values())
    return next((item for item in benchmarks if item.has_layout(layout)), None)


def get_benchmark(layout: Layout) -> Benchmark:
    """Return the benchmark that defines `layout`, or raise ValueError."""
    if benchmark := find_benchmark(layout):
        return benchmark
    raise ValueError(f"{layout.name} is not a layout of {' or '.join(get_benchmarks())}")


def find_renderer(layout: Layout) -> Renderer | None:
    """Return the renderer for `layout`, or None if its panels have no images."""
    return benchmark.renderer if (benchmark := find_benchmark(layout)) else None


def assign_splits(layout: Layout, ids: Values) -> Splits:
    """Return the splits of `ids` under the policy of the benchmark that defines `layout`."""
    return get_benchmark(layout).split_ids(ids)


def detect_benchmark(sets: Collection[Puzzles]) -> str:
    """Return the name of the benchmark that the puzzles in `sets` match, or "unknown"."""
    rule_names = {name for puzzles in sets for name in puzzles.rule_names}
    for item in get_benchmarks().values():
        has_layouts = all(item.has_layout(puzzles.layout) for puzzles in sets)
        if has_layouts and rule_names <= {*RULES, *item.rule_names} and item.matches_puzzles(sets):
            return item.name
    return UNKNOWN_BENCHMARK
