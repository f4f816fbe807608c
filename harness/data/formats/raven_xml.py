"""One puzzle of RAVEN, I-RAVEN or RAVEN-FAIR: its XML file, and the answer in its NPZ file."""

import io
import warnings
from functools import lru_cache
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from harness.core.layout import CANDIDATE_COUNT
from harness.data.formats import parsed_puzzle
from harness.data.formats.parsed_puzzle import ParsedPuzzle
from harness.data.formats.raven_schema import COMPONENT_NAMES, ENTITY_KEYS
from harness.data.puzzles import RULE_ATTRIBUTES, RULES
from harness.data.validation import check_size

_PANEL_COUNT = 16
_ARRAY_SIZE_LIMIT = 2**16
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, collect_ids=False)
_CONSTELLATIONS = {frozenset(names): key for key, names in COMPONENT_NAMES.items()}


def parse_xml(data: bytes) -> ParsedPuzzle:
    """Return the puzzle in the XML document `data`, or raise ValueError."""
    try:
        root = etree.fromstring(data, _PARSER)
    except etree.XMLSyntaxError as error:
        raise ValueError(f"truncated or malformed XML ({error.msg})") from error
    if root.getroottree().docinfo.internalDTD is not None:
        raise ValueError("has a DOCTYPE; XML entities are not expanded")
    if len(panels := list(root.iter("Panel"))) != _PANEL_COUNT:
        raise ValueError(f"{len(panels)} panels, not {_PANEL_COUNT}")
    names = [layout.get("name") for layout in panels[0].iter("Layout")]
    if (constellation := _CONSTELLATIONS.get(frozenset(map(str, names)))) is None:
        raise ValueError(f"the layouts {names} match none of RAVEN's constellations")
    levels = []
    for index, panel in enumerate(panels):
        try:
            levels.append(_pack_panel(panel, constellation))
        except ValueError as error:
            raise ValueError(f"panel {index}: {error}") from error
    groups = [group.iter("Rule") for group in _find_sorted_elements(root, "Rule_Group")]
    pairs = [[(rule.get("attr"), rule.get("name")) for rule in group] for group in groups]
    rules = parsed_puzzle.parse_rules(pairs, constellation)
    return ParsedPuzzle(constellation, _PANEL_COUNT, b"".join(levels), _find_answer(root), rules)


@lru_cache(maxsize=2**12)
def _pack_entity(*values: str | None) -> bytes:
    return b"".join(map(parsed_puzzle.pack_level, ENTITY_KEYS, values))


def _pack_panel(panel: etree._Element, constellation: str) -> bytes:
    names = COMPONENT_NAMES[constellation]
    layouts = list(panel.iter("Layout"))
    components = [b""] * len(names)
    for layout in layouts:
        if (name := layout.get("name")) not in names:
            raise ValueError(f"the layout {name!r} is not a component of {constellation}")
        entities = [
            (get("bbox"), _pack_entity(get("Type"), get("Size"), get("Color"), get("Angle")))
            for get in [entity.get for entity in layout.iter("Entity")]
        ]
        if (number := layout.get("Number")) not in (None, str(len(entities) - 1)):
            count = parsed_puzzle.parse_integer("Number", number) + 1
            if count != len(entities):
                raise ValueError(f"Number declares {count} entities, but there are {len(entities)}")
        index = names.index(name)
        components[index] = parsed_puzzle.pack_slots(constellation, index, entities)
    if len(layouts) != len(names) or not all(components):
        raise ValueError(f"the layouts must be {' and '.join(names)}, once each")
    return b"".join(components)


def _find_sorted_elements(root: etree._Element, tag: str) -> list[etree._Element]:
    """Return the `tag` elements under `root` in the order of their ids, which must count from 0."""
    elements = list(root.iter(tag))
    by_id = {element.get("id", str(index)): element for index, element in enumerate(elements)}
    ids = list(map(str, range(len(elements))))
    if by_id.keys() != set(ids):
        raise ValueError(f"the ids of {tag} are not 0 to {len(elements) - 1}")
    return [by_id[key] for key in ids]


def _find_answer(root: etree._Element) -> int | None:
    """Return I-RAVEN's unmodified candidate, or None for RAVEN and RAVEN-FAIR, which list none."""
    if not (candidates := _find_sorted_elements(root, "Candidate")):
        return None
    if len(candidates) != CANDIDATE_COUNT:
        raise ValueError(f"Modified_attributes lists {len(candidates)} candidates, not 8")
    is_unmodified = [next(candidate.iter("Attribute"), None) is None for candidate in candidates]
    if sum(is_unmodified) != 1:
        raise ValueError(f"{sum(is_unmodified)} candidates are listed as unmodified, not 1")
    return is_unmodified.index(True)


def add_npz_answer(puzzle: ParsedPuzzle, file: IO[bytes]) -> ParsedPuzzle:
    """Return `puzzle` with the answer in its NPZ `file`. The images are not read."""
    with ZipFile(file) as archive:
        target = _read_small_array(archive, "target.npy")
        meta_matrix = _read_small_array(archive, "meta_matrix.npy")
    if target is None or target.size != 1:
        raise ValueError("the answer is missing: there is no single `target`")
    answer = parsed_puzzle.parse_integer("target", target.item(), CANDIDATE_COUNT - 1)
    if puzzle.answer not in (None, answer):
        raise ValueError(f"target {answer} disagrees with its XML, whose answer is {puzzle.answer}")
    if meta_matrix is not None and meta_matrix.shape == (8, len(RULES) + len(RULE_ATTRIBUTES)):
        _check_meta_matrix(puzzle, meta_matrix)
    return puzzle._replace(answer=answer)


@lru_cache(maxsize=256)
def _parse_array(data: bytes) -> NDArray[Any]:
    with warnings.catch_warnings(action="ignore"):  # NumPy warns about files that Python 2 wrote.
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)


def _read_small_array(archive: ZipFile, name: str) -> NDArray[Any] | None:
    if name not in archive.namelist():
        return None
    check_size(archive.getinfo(name).file_size, _ARRAY_SIZE_LIMIT)
    with archive.open(name) as member:
        return _parse_array(member.read(_ARRAY_SIZE_LIMIT))


def _check_meta_matrix(puzzle: ParsedPuzzle, meta_matrix: NDArray[Any]) -> None:
    """Raise ValueError if `meta_matrix` lacks a rule of `puzzle`.

    It has four rows per component, each of which flags one of RULES and some of RULE_ATTRIBUTES.
    In RAVEN and RAVEN-FAIR, nothing else shows that an NPZ file belongs to another puzzle.
    """
    rows = meta_matrix.reshape(2, 4, -1) != 0
    flags = (rows[..., len(RULES) :].mT @ rows[..., : len(RULES)]).tolist()
    for labels, component in zip(puzzle.rules, flags, strict=False):
        for attribute, label, rules in zip(RULE_ATTRIBUTES, labels, component, strict=True):
            if label in RULES and not rules[RULES.index(label)]:
                raise ValueError(f"disagrees with its XML: meta_matrix lacks {attribute} {label}")
