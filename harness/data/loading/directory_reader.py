"""The reader of RAVEN's XML and JSON files, which accounts for every listed file."""

import re
from collections import defaultdict
from functools import cache
from itertools import chain, pairwise
from pathlib import PurePosixPath

import numpy as np

from harness.core.layout import Layout
from harness.data.formats.parsed_puzzle import ParsedPuzzle, assemble_puzzles, unpack_levels
from harness.data.formats.raven_schema import FILE_NAMES, find_constellation
from harness.data.formats.split_names import find_named_split, parse_directory_splits
from harness.data.loading.diagnostics import MAX_LISTED_ERRORS, Diagnostics
from harness.data.loading.file_listing import Listing
from harness.data.loading.file_parsing import FilePair, Parsers, parse_files
from harness.data.loading.split_files import merge_split_files
from harness.data.puzzles import SPLITS, Puzzles
from harness.data.validation import find_level_errors
from harness.errors import InputError

_PUZZLE_NAME = re.compile(r"raven_(\d{1,15})_(train|val|test)([^/]*)\.(xml|npz)$")
_RULE_FILE_NAME = re.compile(r"_rule_comp\d+\.npz$")


def read_directory(listing: Listing, parsers: Parsers) -> tuple[list[Puzzles], list[str]]:
    """Return each constellation's puzzles in `listing`, read by `parsers`, and warnings.

    Raises:
        InputError: With every invalid file, or if a constellation occurs twice.
    """
    diagnostics = Diagnostics(listing.root)
    pairs, other_names, lone_npz_names = _classify_files(sorted(listing.names), diagnostics)
    outcomes = parse_files(listing, parsers, pairs, other_names)
    for _, errors in outcomes:
        diagnostics.errors |= errors

    groups, directory_splits = defaultdict(list), defaultdict(set)
    for pair, (puzzle, _) in zip(pairs, outcomes, strict=False):
        if puzzle:
            directory = pair.xml.rpartition("/")[0] or "."
            groups[_get_copy_directory(directory), puzzle.constellation].append((pair, puzzle))
            directory_splits[f"{directory}/"].add(pair.split)
    copies: dict[str, dict[str, Puzzles]] = defaultdict(dict)  # by constellation and source
    for (directory, constellation), group in groups.items():
        name = (listing.root.absolute() / directory).name
        if name in FILE_NAMES.values() and name != FILE_NAMES[constellation]:
            diagnostics.errors |= {pair.xml: f"is {constellation}, not {name}" for pair, _ in group}
        puzzles = _assemble_group(group, parsers.layouts[constellation], diagnostics)
        copies[constellation][f"{directory}/"] = puzzles
    for name, (result, errors) in zip(other_names, outcomes[len(pairs) :], strict=True):
        if result:
            puzzles, warnings = result
            if name in copies[puzzles.layout.name]:
                diagnostics.errors[name] = "occurs twice in the zip archive"
            copies[puzzles.layout.name][name] = puzzles
            for warning in warnings:
                diagnostics.warnings[warning].append(name)
            diagnostics.check_split_names(name, set(puzzles.splits.tolist()))
        elif not errors:
            diagnostics.unread.append(name)
    for directory, splits in directory_splits.items():
        diagnostics.check_split_names(directory, splits)

    puzzles_by_pair = dict(zip(pairs, (puzzle for puzzle, _ in outcomes), strict=False))
    _report_lone_npz_files(lone_npz_names, puzzles_by_pair, diagnostics)

    used_names = {*directory_splits, *chain(*copies.values()), *diagnostics.errors, *lone_npz_names}
    for directory in (name for name in listing.names if name.endswith("/")):
        if not any(name.startswith(directory) for name in used_names):
            if find_constellation(PurePosixPath(directory).name) in copies:
                diagnostics.unread.append(directory)
            else:
                diagnostics.errors[directory] = "the directory has no puzzles (XML or JSON files)"
    diagnostics.raise_errors()
    parts = [_merge_sources(listing, name, sources) for name, sources in copies.items()]
    return parts, diagnostics.format_warnings()


@cache
def _get_copy_directory(directory: str) -> str:
    """Return `directory` without parts such as "train", which belong to one copy of the data."""
    parts = PurePosixPath(directory).parts
    return str(PurePosixPath(*(part for part in parts if not parse_directory_splits(part))))


def _merge_sources(listing: Listing, constellation: str, sources: dict[str, Puzzles]) -> Puzzles:
    """Return the only one of `sources`, or the union of JSON files of distinct splits."""
    if len(sources) == 1:
        return next(iter(sources.values()))
    json_names = [name for name in sources if not name.endswith("/")]
    splits = {find_named_split(listing.root, name): name for name in json_names}
    names = [splits[split] for split in range(len(SPLITS)) if split in splits]
    directories = {_get_copy_directory(name.rpartition("/")[0]) for name in names}
    if len(names) < len(sources) or len(directories) > 1:
        raise InputError(
            f"{listing.path} contains {len(sources)} copies of {constellation}: "
            f"{', '.join(sorted(sources)[:MAX_LISTED_ERRORS])}; give a path with only one"
        )
    return merge_split_files({name: sources[name] for name in names})


def _classify_files(
    names: list[str], diagnostics: Diagnostics
) -> tuple[list[FilePair], list[str], list[str]]:
    """Return file pairs by id, other XML and JSON files, and puzzles' NPZ files without an XML.

    The rest of `names` are reported to `diagnostics`.
    """
    npz_names = {name.lower()[:-4]: name for name in names if name.lower().endswith(".npz")}
    pairs, other_names, lone_npz_names = [], [], []
    for name in names:
        if (lower := name.lower()).endswith(".xml") and (match := _PUZZLE_NAME.search(lower)):
            npz_name = npz_names.pop(lower[:-4], None)
            pairs.append(FilePair(int(match[1]), SPLITS.index(match[2]), name, npz_name))
        elif lower.endswith((".xml", ".json")):
            other_names.append(name)
        elif not lower.endswith((".npz", "/")):
            diagnostics.unread.append(name)
    for name in npz_names.values():
        if not _PUZZLE_NAME.search(name.lower()):
            diagnostics.unread.append(name)
        elif not _RULE_FILE_NAME.search(name.lower()):
            lone_npz_names.append(name)
    return sorted(pairs, key=lambda pair: pair.id), other_names, lone_npz_names


def _report_lone_npz_files(
    names: list[str], puzzles: dict[FilePair, ParsedPuzzle | None], diagnostics: Diagnostics
) -> None:
    """Warn of each of `names` that is a copy of one of `puzzles`. The others are errors.

    A copy has a puzzle's index and split, and names no other constellation. A file whose path has
    the pattern of an XML file's is an original.
    """
    if not names:
        return
    patterns = {_PUZZLE_NAME.sub(r"*\3", pair.xml.lower()) for pair in puzzles}
    constellations: dict[tuple[int, int], set[str]] = defaultdict(set)
    for pair, puzzle in puzzles.items():
        constellations[pair.id, pair.split] |= {puzzle.constellation} if puzzle else {*FILE_NAMES}
    for name in names:
        match = _PUZZLE_NAME.search(lower := name.lower())
        assert match
        found = constellations[int(match[1]), SPLITS.index(match[2])]
        named = [
            part if part in FILE_NAMES else find_constellation(part) for part in lower.split("/")
        ]
        has_puzzle = bool(found) and found.issuperset([*filter(None, named)][-1:])
        if has_puzzle and _PUZZLE_NAME.sub(r"*\3", lower) not in patterns:
            diagnostics.warnings["not read: copies of puzzles, without their XML"].append(name)
        else:
            diagnostics.errors[name] = "its XML is missing, and only the XML has the attributes"


def _assemble_group(
    group: list[tuple[FilePair, ParsedPuzzle]], layout: Layout, diagnostics: Diagnostics
) -> Puzzles:
    """Return one directory's `group` of one `layout`, sorted by id, and report its errors."""
    pairs, parsed = zip(*group, strict=True)
    panels = unpack_levels(parsed, layout)
    for index, error in find_level_errors(panels, layout, np.arange(len(pairs))).items():
        diagnostics.errors[pairs[index].xml] = error
    for previous, pair in pairwise(pairs):
        if pair.id == previous.id:
            diagnostics.errors[pair.xml] = f"has the same index as {previous.xml}"
    ids, splits = [pair.id for pair in pairs], [pair.split for pair in pairs]
    return assemble_puzzles(layout, panels, parsed, ids, splits)
