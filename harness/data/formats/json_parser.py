"""The syntax of the JSON files of IBM, lm-raven and I-RAVEN-X: text to parsed puzzles."""

import json
import re
from collections import Counter
from functools import partial
from typing import Any

from harness.core.layout import CANDIDATE_COUNT, CONSTELLATIONS
from harness.data.formats import parsed_puzzle
from harness.data.formats.parsed_puzzle import ParsedPuzzle, parse_integer
from harness.data.formats.raven_schema import ENTITY_KEYS, FILE_NAMES, get_entity_keys
from harness.data.formats.split_names import SPLIT_WORDS
from harness.data.validation import raise_puzzle_errors
from harness.utils.versioned_files import READ_ERRORS, format_read_error

_MAX_ID = 2**53
_ANSWER_KEY = re.compile("answer|label|target|solution|correct|truth", re.IGNORECASE)


def parse_json(data: bytes, constellation: str | None) -> dict[int, ParsedPuzzle]:
    """Return the puzzles in `data` by ascending id. If `constellation` is None, it is inferred."""
    try:
        document = json.loads(data, object_pairs_hook=partial(_parse_object, constellation))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"truncated or malformed JSON ({error})") from error
    if not isinstance(document, dict) or not document:
        raise ValueError("no puzzles: the document must be an object with a puzzle for each index")
    puzzles = {parse_integer("a puzzle's key", key, _MAX_ID): document[key] for key in document}
    if len(puzzles) < len(document):
        raise ValueError("two keys are the same index")
    errors = {}
    for key, value in puzzles.items():
        if not isinstance(value, ParsedPuzzle):
            errors[key] = str(value) if isinstance(value, ValueError) else "'rpm' is missing"
    raise_puzzle_errors(errors)
    return dict(sorted(puzzles.items()))


def _parse_object(constellation: str | None, pairs: list[tuple[str, Any]]) -> Any:
    """Return a JSON object as a dict or, if it is a puzzle, as a ParsedPuzzle or its ValueError.

    Each puzzle is packed as soon as it is parsed: as dicts, a file takes several times its size.
    """
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key {key!r} occurs twice in one object")
    try:
        return _parse_puzzle(fields, constellation) if "rpm" in fields else fields
    except READ_ERRORS as error:
        return ValueError(format_read_error(error))


def _parse_puzzle(puzzle: dict[str, Any], constellation: str | None) -> ParsedPuzzle:
    if not (panels := puzzle["rpm"]):
        raise ValueError("no panels")
    constellation = constellation or _infer_constellation(panels[0])
    keys = get_entity_keys(sum(key.startswith("Confounder") for key in panels[0][0]))
    levels = []
    for index, panel in enumerate(panels):
        try:
            if constellation == "center" and len(panel) == 1:
                levels.append(_pack_entity(panel[0], keys))
            else:
                levels.append(_pack_panel(panel, constellation))
        except READ_ERRORS as error:
            raise ValueError(f"panel {index}: {format_read_error(error)}") from error
    groups = (group.items() for group in puzzle.get("rules") or ())
    rules = parsed_puzzle.parse_rules(groups, constellation)
    answer, split = _parse_answer(puzzle), _parse_split(puzzle.get("split"))
    return ParsedPuzzle(constellation, len(panels), b"".join(levels), answer, rules, split)


def _infer_constellation(panel: list[dict[str, Any]]) -> str:
    is_grid = ["positions" in component for component in panel]
    if is_grid == [False]:
        return "center"
    if is_grid == [False, True]:
        return "out-in-grid"
    if is_grid == [True]:
        try:
            parsed_puzzle.find_slot_index("2x2", 0, _to_hashable(panel[0]["positions"][0]))
        except ValueError:
            return "3x3"
        return "2x2"
    choices = (f"{FILE_NAMES[key]}.json" for key in ("left-right", "up-down", "out-in"))
    raise ValueError(f"the file name must identify the constellation: {', '.join(choices)}")


def _to_hashable(box: Any) -> Any:
    return tuple(box) if isinstance(box, list) else box


def _pack_entity(entity: dict[str, Any], keys: tuple[str, ...] = ENTITY_KEYS) -> bytes:
    if len(entity) > len(keys) and (extra := f"Confounder{len(keys) - len(ENTITY_KEYS)}") in entity:
        raise ValueError(f"unexpected key {extra}")
    return b"".join(map(parsed_puzzle.pack_level, keys, map(entity.get, keys)))


def _pack_panel(panel: list[dict[str, Any]], constellation: str) -> bytes:
    components = CONSTELLATIONS[constellation].components
    if len(panel) != len(components):
        raise ValueError(f"{len(panel)} components, but {constellation} has {len(components)}")
    levels = []
    for index, (fields, component) in enumerate(zip(panel, components, strict=True)):
        if len(component.slots) > 1:
            boxes, entities = fields["positions"], fields["entities"]
        else:
            boxes, entities = component.slots, [fields]
        if len(boxes) != len(entities):
            raise ValueError(f"{len(boxes)} positions for {len(entities)} entities")
        pairs = zip(map(_to_hashable, boxes), list(map(_pack_entity, entities)), strict=True)
        levels.append(parsed_puzzle.pack_slots(constellation, index, pairs))
    return b"".join(levels)


def _parse_split(value: Any) -> int | None:
    if (split := SPLIT_WORDS.get(str(value).strip().lower())) is None and value is not None:
        raise ValueError(f"split is {value!r:.40}, not one of {', '.join(SPLIT_WORDS)}")
    return split


def _parse_answer(puzzle: dict[str, Any]) -> int | None:
    if "target" in puzzle:
        return parse_integer("target", puzzle["target"], CANDIDATE_COUNT - 1)
    for key, value in puzzle.items():
        if _ANSWER_KEY.search(key) and isinstance(value, str | int | float):
            raise ValueError(f"the answer must be under `target`, from 0 to 7, not under {key!r}")
    return None
