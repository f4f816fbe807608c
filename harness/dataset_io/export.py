"""Writing a dataset as a compact file, or as a directory in its benchmark's own format."""

import os
from pathlib import Path

from harness.benchmarks.registry import find_benchmark
from harness.data.formats.npz import write_compact
from harness.data.held_out import get_base_benchmark
from harness.data.puzzles import Dataset
from harness.errors import InputError
from harness.utils.paths import expand_path
from harness.utils.versioned_files import format_read_error


def validate_output_path(out: str | Path, force: bool) -> Path:
    """Return `out` as a path. Raise InputError if it is invalid, or in use and `force` is false.

    A directory must be empty, because its files would be read as part of the new data.
    """
    path = expand_path(out)
    if path.suffix.lower() in (".json", ".xml", ".zip"):
        raise InputError(
            f"{path}: give FILE.npz for the compact format, "
            "or a directory for JSON files, whose names must be IBM's"
        )
    if os.path.lexists(path):
        if path.is_dir() == (is_compact := path.suffix.lower() == ".npz"):
            raise InputError(f"{path} exists, and is {'a' if is_compact else 'not a'} directory")
        if not force and (is_compact or any(path.iterdir())):
            raise InputError(f"{path} exists; give another path, or replace its files with --force")
    return path


def export_dataset(dataset: Dataset, path: Path) -> list[Path]:
    """Write `dataset` to `path`, a result of `validate_output_path`. Return the written files."""
    sets, paths = dataset.load_all(), []
    try:
        if path.suffix.lower() == ".npz":
            write_compact(path, sets, get_base_benchmark(dataset), warnings=dataset.warnings)
            return [path]
        for name, puzzles in sets.items():
            benchmark = find_benchmark(puzzles.layout)
            if not (benchmark and benchmark.write_files):
                raise InputError(f"{path}: {name} has only the compact format; give FILE.npz")
            paths.append(benchmark.write_files(puzzles, path))
    except OSError as error:
        raise InputError(f"cannot write {path}: {format_read_error(error)}") from error
    return paths
