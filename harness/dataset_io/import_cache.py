"""Imported data, stored as compact files until the source or IMPORT_VERSION changes."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from harness.benchmarks.registry import get_benchmarks
from harness.data.formats.npz import read_compact, write_compact
from harness.data.loading.file_listing import Listing
from harness.data.puzzles import Dataset
from harness.errors import InputError
from harness.utils.hashing import compute_hash
from harness.utils.paths import get_cache_directory

# Increment it when the same files give other puzzles, warnings, errors or another benchmark name.
# tests/dataset_io/test_import_cache.py pins the readers' output for each version.
IMPORT_VERSION = 3


def get_entry_path(listing: Listing) -> Path:
    """Return the cache file for the current state of the files in `listing`."""
    source_hash = compute_hash(os.fsencode(listing.path.resolve()))
    # The name can specify a split, and differs between links to one directory.
    root_name = os.fsencode(Path(os.path.abspath(listing.root)).name)  # noqa: PTH100
    state_hash = compute_hash(listing.stamp, root_name, IMPORT_VERSION, list(get_benchmarks()))
    return get_cache_directory() / "imports" / f"{source_hash}-{state_hash}.npz"


def read_entry(path: Path) -> Dataset | None:
    """Return the dataset cached at `path`, or None if it is missing or corrupt."""
    with suppress(InputError):
        return read_compact(path)
    return None


def write_entry(path: Path, dataset: Dataset) -> None:
    """Cache `dataset` at `path`, and delete earlier entries of the same source."""
    source_hash, _ = path.name.split("-")
    try:
        for stale_path in path.parent.glob(f"{source_hash}-*"):
            stale_path.unlink(missing_ok=True)
        write_compact(
            path, dataset.load_all(), dataset.benchmark, compress=False, warnings=dataset.warnings
        )
    except OSError as error:
        logging.getLogger(__name__).warning("The import could not be cached: %s", error)
