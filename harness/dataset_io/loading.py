"""Opening a dataset in the compact format, or in the format of any registered benchmark."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.benchmarks.registry import detect_benchmark, get_benchmark, get_benchmarks
from harness.core.layout import CONSTELLATIONS
from harness.data.formats.npz import read_compact
from harness.data.held_out import mark_held_out
from harness.data.loading.file_listing import list_files
from harness.data.puzzles import RULES, UNKNOWN_BENCHMARK, Dataset, Puzzles
from harness.data.validation import validate_puzzles
from harness.dataset_io.import_cache import get_entry_path, read_entry, write_entry
from harness.errors import InputError, make_choice_error
from harness.utils.paths import expand_path
from harness.utils.versioned_files import READ_ERRORS, format_read_error

DataLike = str | Path | Dataset | None

_HINT = (
    "give a directory or zip of RAVEN_<index>_<split>.xml files or of <constellation>.json files, "
    "one such file, or a compact .npz file"
)
log = logging.getLogger(__name__)


def resolve_dataset(data: DataLike) -> Dataset | None:
    """Return the dataset at path `data`, or the dataset or None that `data` is."""
    if not isinstance(data, str | os.PathLike | Dataset | None):
        raise InputError(f"data must be a path or a dataset, not {data!r}")
    if data is None:
        return None
    return mark_held_out(data) if isinstance(data, Dataset) else open_dataset(data)


def open_dataset(path: Path | str) -> Dataset:
    """Return the puzzles at `path`, ordered by id, or raise InputError with the invalid files."""
    path = expand_path(path)
    if not os.path.exists(path):  # noqa: PTH110, as Path.exists raises for a name that is too long
        raise InputError(f"{path}: no such file or directory; {_HINT}")
    try:
        is_compact = path.is_file() and path.suffix.lower() == ".npz"
        dataset = _open_compact(path) if is_compact else _import_files(path)
    except READ_ERRORS as error:
        source = getattr(error, "filename", None) or path
        raise InputError(f"{source}: {format_read_error(error)}") from error
    sets, warnings = dataset.load_all(), list(dataset.warnings)
    for name, puzzles in sets.items():
        if warning := _find_partial_labels(puzzles):
            warnings.append(warning)
            # A puzzle without a label might have a held-out rule.
            sets[name] = replace(puzzles, rules=None, rule_names=RULES)
    known_names = [name for item in get_benchmarks().values() for name in item.rule_names]
    if other_names := {name for part in sets.values() for name in part.rule_names} - {*known_names}:
        warnings.append(f"Unknown rule names are preserved: {sorted(other_names)}.")
    name = Path(os.path.abspath(path)).name  # noqa: PTH100
    warnings = list(dict.fromkeys(warnings))  # a compact file stores those of its source
    for warning in warnings:
        log.warning("In %s: %s", path, warning)
    return mark_held_out(Dataset.from_puzzles(name, dataset.benchmark, sets, warnings))


def _open_compact(path: Path) -> Dataset:
    """Return the compact file `path`, whose benchmark and layouts must be registered."""
    dataset = read_compact(path)
    if dataset.benchmark not in (choices := [*get_benchmarks(), UNKNOWN_BENCHMARK]):
        raise InputError(f"{path}: {make_choice_error('benchmark', dataset.benchmark, choices)}")
    for name, puzzles in dataset.load_all().items():
        if name != puzzles.layout.name:
            raise ValueError(f"{name} has the layout {puzzles.layout.name}")
    if not (sets := _sort_constellations(dataset.load_all().values())):
        raise ValueError("no puzzles found")
    return Dataset.from_puzzles(path.name, dataset.benchmark, sets, dataset.warnings)


def _import_files(path: Path) -> Dataset:
    """Return the files at `path` from the import cache, or else from the first matching reader."""
    readers = [item.reader for item in get_benchmarks().values() if item.reader]
    suffixes = tuple(suffix for reader in readers for suffix in reader.suffixes)
    if not path.is_dir() and path.suffix.lower() not in (".zip", *suffixes):
        raise ValueError(f"unknown file type; {_HINT}")
    listing = list_files(path, suffixes)
    if dataset := read_entry(entry_path := get_entry_path(listing)):
        return dataset
    log.info("Importing %s files from %s", f"{len(listing.names):,}", path)
    parts, warnings = next(r for r in readers if r.matches_files(listing)).read_files(listing)
    for puzzles in parts:
        validate_puzzles(puzzles)
    if not (sets := _sort_constellations(parts)):
        raise ValueError("\n  ".join([f"no puzzles found; {_HINT}", *warnings]))
    warnings = [*warnings, *filter(None, map(_find_training_copies, sets.values()))]
    dataset = Dataset.from_puzzles(path.name, detect_benchmark(sets.values()), sets, warnings)
    write_entry(entry_path, dataset)
    return dataset


def _sort_constellations(parts: Iterable[Puzzles]) -> dict[str, Puzzles]:
    """Return `parts` by name, each ordered by id, with I-RAVEN's names first and in its order.

    Raises:
        ValueError: If a part is empty, repeats an id, or has a layout that no benchmark defines.
    """
    sets = {}
    for puzzles in parts:
        name, (ids, first) = puzzles.layout.name, np.unique(puzzles.ids, return_index=True)
        if not len(puzzles):
            raise ValueError(f"{name} has no puzzles")
        if len(repeated_ids := np.delete(puzzles.ids, first)):
            raise ValueError(f"{name} has two puzzles with the index {repeated_ids[0]}")
        get_benchmark(puzzles.layout)  # raises if there is none
        sets[name] = puzzles if np.array_equal(ids, puzzles.ids) else puzzles[first]
    return {name: sets[name] for name in (*CONSTELLATIONS, *sets) if name in sets}


def _find_training_copies(puzzles: Puzzles) -> str | None:
    """Return a warning if test puzzles of `puzzles` are exact copies of training puzzles."""
    training = {panels.tobytes() for panels in puzzles.get_split("train").panels}
    test = puzzles.get_split("test")
    if count := sum(panels.tobytes() in training for panels in test.panels):
        return f"{puzzles.layout.name}: {count} of {len(test)} test puzzles are also in training."
    return None


def _find_partial_labels(puzzles: Puzzles) -> str | None:
    """Return a warning if some of `puzzles` lack a rule label that others have."""
    if puzzles.rules is None or (is_labeled := puzzles.has_all_labels()).all():
        return None
    return (
        f"{puzzles.layout.name}: {(~is_labeled).sum()} of {len(puzzles)} puzzles lack a rule "
        f"label (the first is {puzzles.ids[is_labeled.argmin()]}), so no label is used."
    )
