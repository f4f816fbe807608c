"""I-RAVEN-X (Hersche et al. 2024; Camposampiero et al. 2025)."""

from pathlib import Path

from harness.benchmarks.iraven import READER
from harness.benchmarks.registry import Benchmark
from harness.core.layout import Layout, make_iraven_x_layout
from harness.data.formats.json_writer import write_json
from harness.data.puzzles import MAX_LEVEL, Puzzles, split_by_range


def _get_layout_parameters(layout: Layout) -> dict[str, int]:
    value_range = layout.attributes[0].high
    return {"columns": layout.columns, "range": value_range, "confounders": layout.confounder_count}


def _has_layout(layout: Layout) -> bool:
    columns, value_range, confounders = _get_layout_parameters(layout).values()
    is_valid = columns >= 3 and value_range in range(1, MAX_LEVEL)
    return is_valid and layout == make_iraven_x_layout(columns, value_range, confounders)


def _write_files(puzzles: Puzzles, directory: Path) -> Path:
    columns, value_range, confounders = _get_layout_parameters(puzzles.layout).values()
    suffix = f"_nconf_{confounders}" if confounders else ""
    path = directory / f"center_single_shuffle_n_{columns}_maxval_{value_range}{suffix}.json"
    return write_json(puzzles, path, BENCHMARK.split_ids(puzzles.ids), target_type=str)


BENCHMARK = Benchmark(
    name="I-RAVEN-X",
    has_layout=_has_layout,
    get_layout_parameters=_get_layout_parameters,
    split_ids=split_by_range,
    reader=READER,
    write_files=_write_files,
    priority=0,
)
