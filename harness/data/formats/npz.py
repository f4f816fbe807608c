"""The compact format: one NPZ file of puzzles with a JSON header, without pickles."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from harness.core.layout import Attribute, Component, Layout, Slot
from harness.core.limits import MAX_DATASET_SIZE
from harness.data.puzzles import ARRAY_NAMES, Dataset, Puzzles
from harness.data.validation import check_size, validate_puzzles
from harness.errors import InputError
from harness.utils.versioned_files import READ_ERRORS, format_read_error, parse_header, write_npz

FORMAT = "raven-harness puzzles"
VERSION = 1
_BENCHMARK_KEY = "family"  # the stored name of `Dataset.benchmark`


def write_compact(
    path: Path,
    puzzles: Mapping[str, Puzzles],
    benchmark: str,
    compress: bool = True,
    warnings: Sequence[str] = (),
) -> None:
    """Write `puzzles` of `benchmark`, by constellation, to `path`; deflate them if `compress`.

    `warnings` are those of their source, which reports on the file repeat.
    """
    sets, arrays = {}, dict[str, Any]()
    for name, part in puzzles.items():
        sets[name] = {"layout": asdict(part.layout), "rule_names": part.rule_names}
        arrays |= {f"{name}.{key}": array for key, array in part.arrays.items()}
    header = {"format": FORMAT, "version": VERSION, _BENCHMARK_KEY: benchmark, "sets": sets}
    write_npz(path, header | ({"warnings": warnings} if warnings else {}), arrays, compress)


def read_compact(path: Path) -> Dataset:
    """Return the dataset in file `path`. Raise InputError if its size or an array is invalid."""
    try:
        with ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), MAX_DATASET_SIZE)
        with np.load(path, allow_pickle=False) as file:
            header = parse_header(file["header"].item(), VERSION, path) if "header" in file else {}
            if header.get("format") != FORMAT:
                raise ValueError("not the compact format; for RAVEN NPZ files, give the directory")
            sets = {name: _read_puzzles(file, name, part) for name, part in header["sets"].items()}
        warnings = map(str, header.get("warnings", ()))
        return Dataset.from_puzzles(path.name, header[_BENCHMARK_KEY], sets, warnings)
    except READ_ERRORS as error:
        raise InputError(f"{path}: {format_read_error(error)}") from error


def _read_puzzles(file: Mapping[str, Any], name: str, header: dict[str, Any]) -> Puzzles:
    arrays = {key: file[f"{name}.{key}"] for key in ARRAY_NAMES if f"{name}.{key}" in file}
    if missing := [key for key in ARRAY_NAMES if key not in arrays and key != "rules"]:
        raise ValueError(f"{name} has no {missing[0]}")
    fields = header["layout"]
    components = tuple(
        Component(component["name"], tuple(Slot(*slot) for slot in component["slots"]))
        for component in fields["components"]
    )
    attributes = tuple(Attribute(**attribute) for attribute in fields["attributes"])
    layout = Layout(fields["name"], components, attributes, fields["columns"])
    puzzles = Puzzles(layout, rule_names=tuple(header["rule_names"]), **arrays)
    try:
        validate_puzzles(puzzles)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error
    return puzzles
