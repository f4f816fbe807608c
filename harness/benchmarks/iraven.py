"""I-RAVEN (Hu et al. 2021). Its reader also reads RAVEN, RAVEN-FAIR and I-RAVEN-X."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from harness.benchmarks.registry import Benchmark, Reader, assign_splits
from harness.core.layout import CONSTELLATIONS
from harness.core.problems import Renderer
from harness.data.formats.json_writer import write_json
from harness.data.formats.raven_schema import FILE_NAMES
from harness.data.loading.file_listing import Listing
from harness.data.puzzles import Puzzles
from harness.data.rendering import normalize_levels, render_panels

_MIN_PUZZLE_COUNT = 10


def _matches_puzzles(sets: Collection[Puzzles]) -> bool:
    """Require labels, and no single most typical candidate, which RAVEN and RAVEN-FAIR have."""
    return sum(map(len, sets)) >= _MIN_PUZZLE_COUNT and all(
        puzzles.has_all_labels().all() and (puzzles.find_typical_candidates().sum(axis=1) > 1).all()
        for puzzles in sets
    )


def _read_files(listing: Listing) -> tuple[list[Puzzles], list[str]]:
    # Imported on use, because lxml and joblib are slow to import.
    from harness.data.formats.json_reader import read_json
    from harness.data.formats.raven_xml import parse_xml
    from harness.data.loading.directory_reader import read_directory
    from harness.data.loading.file_parsing import Parsers

    json_reader = partial(read_json, assign_splits=assign_splits)
    return read_directory(listing, Parsers(CONSTELLATIONS, parse_xml, json_reader))


def _write_files(puzzles: Puzzles, directory: Path) -> Path:
    path = directory / f"{FILE_NAMES[puzzles.layout.name]}.json"
    return write_json(puzzles, path, BENCHMARK.split_ids(puzzles.ids), target_type=int)


# The fallback for all files, which reports those that it cannot read.
READER = Reader((".xml", ".json"), lambda listing: True, _read_files)
BENCHMARK = Benchmark(
    name="I-RAVEN",
    has_layout=lambda layout: layout.is_classic,
    matches_puzzles=_matches_puzzles,
    reader=READER,
    write_files=_write_files,
    renderer=Renderer(render_panels, normalize_levels),
    published_rows=Path(__file__).with_name("iraven_published.csv"),
    priority=0,
)
