"""Parsing of listed files, in parallel. Each file gives a result, errors, or neither."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from harness.core.layout import Layout
from harness.data.formats.parsed_puzzle import ParsedPuzzle
from harness.data.formats.raven_schema import FILE_NAMES, IRAVEN_X_NAME, find_constellation
from harness.data.formats.raven_xml import add_npz_answer
from harness.data.formats.split_names import find_named_split
from harness.data.loading.file_listing import FileOpener, Listing, open_root
from harness.data.puzzles import Puzzles
from harness.utils.versioned_files import READ_ERRORS, format_read_error

PUZZLES_PER_WORKER = 3000
_BATCH_SIZE = 250
_PARALLEL_BYTES = 2**26  # above this total size, each JSON file gets a worker
_MAX_WORKERS = 8
_HEAD_BYTES = 2**16

Outcome = tuple[Any, dict[str, str]]
"""A parser's result or None, and error messages by file name."""


class Parsers(NamedTuple):
    """The benchmark-specific parsers of a directory. Workers receive them by pickling.

    Attributes:
        layouts: The layout of each constellation that `parse_xml` returns.
        parse_xml: Maps the content of an XML file to its puzzle.
        read_json: Maps a JSON file's name, its content, and the split that its path names or None,
            to its puzzles and warnings.
    """

    layouts: Mapping[str, Layout]
    parse_xml: Callable[[bytes], ParsedPuzzle]
    read_json: Callable[[str, bytes, int | None], tuple[Puzzles, list[str]]]


class FilePair(NamedTuple):
    """The names of one puzzle's `xml` and optional `npz` file, and the `id` and `split` in them."""

    id: int
    split: int
    xml: str
    npz: str | None


def parse_files(
    listing: Listing, parsers: Parsers, pairs: list[FilePair], other_names: list[str]
) -> list[Outcome]:
    """Return the outcome of `parsers` on each of `pairs`, then of `other_names`, of `listing`.

    Batches have about 250 files, because heap fragmentation slows lxml. For a zip archive, each
    worker gets one batch, because opening a large archive takes a second.
    """
    json_workers = len(other_names) if listing.size > _PARALLEL_BYTES else 1
    workers = min(max(len(pairs) // PUZZLES_PER_WORKER, json_workers, 1), cpu_count(), _MAX_WORKERS)
    items: list[Any] = [*pairs, *other_names]
    count = max(workers, len(items) // _BATCH_SIZE if listing.root.is_dir() else 1)
    batches = [items[first::count] for first in range(count)]
    parse = partial(_parse_batch, listing.root.absolute(), parsers, listing.root != listing.path)
    if workers == 1:
        results = list(map(parse, batches))
    else:
        # This pool exits here, whereas joblib.Parallel's would stay idle and keep its memory.
        with ProcessPoolExecutor(workers) as pool:
            results = list(pool.map(parse, batches))
    return [results[index % count][index // count] for index in range(len(items))]


def _parse_batch(root: Path, parsers: Parsers, required: bool, items: list[Any]) -> list[Outcome]:
    with open_root(root) as open_file:
        parse_pair = partial(_parse_pair, open_file, parsers)
        parse_other = partial(_parse_other, open_file, parsers, root, required=required)
        return [(parse_pair if isinstance(item, FilePair) else parse_other)(item) for item in items]


def _parse_pair(open_file: FileOpener, parsers: Parsers, pair: FilePair) -> Outcome:
    """Check the NPZ file even if the XML file is invalid, so that every invalid file is counted."""
    puzzle, errors = ParsedPuzzle("", 0, b"", None, ()), {}
    try:
        with open_file(pair.xml) as file:
            puzzle = parsers.parse_xml(file.read())
        if puzzle.answer is None and pair.npz is None:
            raise ValueError("the answer is missing: it is not in the XML, and there is no NPZ")
    except READ_ERRORS as error:
        errors[pair.xml] = format_read_error(error)
    if pair.npz:
        try:
            with open_file(pair.npz) as file:
                puzzle = add_npz_answer(puzzle, file)
        except READ_ERRORS as error:
            errors[pair.npz] = format_read_error(error)
    return None if errors else puzzle, errors


def _parse_other(
    open_file: FileOpener, parsers: Parsers, root: Path, name: str, required: bool
) -> Outcome:
    """Skip file `name` only if it is not required, and neither its name nor its head is RAVEN's."""
    path = PurePosixPath(name.lower())
    has_data_name = path.stem in FILE_NAMES.values() or IRAVEN_X_NAME.search(path.name)
    try:
        with open_file(name) as file:
            head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # UTF-16 pads with zeros.
            has_puzzles = b'"rpm"' in head if head else find_constellation(path.name)
            if path.suffix == ".xml" and (required or b"<Panels" in head):
                raise ValueError("the name must give index and split, as in RAVEN_8_test.xml")
            if path.suffix != ".xml" and (required or has_data_name or has_puzzles):
                file.seek(0)
                return parsers.read_json(path.name, file.read(), find_named_split(root, name)), {}
    except READ_ERRORS as error:
        return None, {name: format_read_error(error)}
    return None, {}
