"""One puzzle as parsed from a RAVEN file, and the conversion of many of them to arrays."""

import json
import re
import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from harness.core.beliefs import Levels
from harness.core.layout import CONSTELLATIONS, EMPTY, Layout
from harness.data.formats.raven_schema import ENTITY_KEYS, LAYOUT_RULE_KEY, RULE_KEYS
from harness.data.puzzles import MAX_LEVEL, NO_RULE, RULES, Puzzles

_EMPTY_SLOT = struct.pack("h", EMPTY) * len(ENTITY_KEYS)
_SLOT_COUNTS = {name: layout.panel_shape[1] for name, layout in CONSTELLATIONS.items()}

RuleLabels = tuple[str, ...]
"""A component's rule name on each of RULE_ATTRIBUTES, with "" for no rule."""


class ParsedPuzzle(NamedTuple):
    """The content of one puzzle in a file.

    Attributes:
        constellation: The name of its layout.
        panel_count: The number of panels, including the candidates.
        levels: (panel, component, slot, attribute) as int16 bytes, which are fast to concatenate.
        answer: The index of the correct candidate, or None if the file has none.
        rules: The labels of each component, or () if the file has none.
        split: An index into SPLITS, or None if the file has none.
    """

    constellation: str
    panel_count: int
    levels: bytes
    answer: int | None
    rules: tuple[RuleLabels, ...]
    split: int | None = None


def parse_integer(name: str, value: Any, maximum: int = MAX_LEVEL) -> int:
    """Return `value` of field `name`, a number or text, as an integer from 0 to `maximum`."""
    if value is None:
        raise ValueError(f"{name} is missing")
    try:
        number = float(str(value))
    except ValueError:
        number = np.nan
    if not number.is_integer():
        raise ValueError(f"{name} is {value!r:.40}, not an integer")
    if not 0 <= number <= maximum:
        raise ValueError(f"{name} is {value!r:.40}, out of range")
    return int(number)


@lru_cache(maxsize=2**14, typed=True)
def pack_level(name: str, value: Any) -> bytes:
    """Return `value` of attribute `name` as int16 bytes."""
    return struct.pack("h", parse_integer(name, value))


@lru_cache(maxsize=1024)
def find_slot_index(constellation: str, component: int, box: Any) -> int:
    """Return the slot of `component` of `constellation` at `box`: (y, x, ...), or that as JSON."""
    try:
        y, x = map(float, (json.loads(box) if isinstance(box, str) else box)[:2])
    except (ValueError, TypeError):
        raise ValueError(f"an entity's box is {box!r:.60}, not four numbers") from None
    for index, slot in enumerate(CONSTELLATIONS[constellation].components[component].slots):
        if abs(slot.y - y) < 0.01 and abs(slot.x - x) < 0.01:
            return index
    raise ValueError(f"an entity's box {box!r:.60} matches no slot of {constellation}")


def pack_slots(constellation: str, component: int, entities: Iterable[tuple[Any, bytes]]) -> bytes:
    """Return the levels of `component` of `constellation`, from `entities` as (box, levels)."""
    slots = [_EMPTY_SLOT] * _SLOT_COUNTS[constellation]
    for box, levels in entities:
        index = find_slot_index(constellation, component, box)
        if slots[index] is not _EMPTY_SLOT:
            raise ValueError(f"two entities share the box {box}")
        slots[index] = levels
    return b"".join(slots)


@lru_cache(maxsize=2**12)
def _parse_rule_group(rules: tuple[tuple[Any, Any], ...]) -> RuleLabels:
    labels = dict.fromkeys(RULE_KEYS, "")
    for attributes, name in rules:
        if attributes != LAYOUT_RULE_KEY and attributes not in labels:
            raise ValueError(f"a rule is on {attributes!r}, not on one of {', '.join(labels)}")
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"the rule on {attributes} has no name")
        # Under another spelling, a held-out rule would stay in the training puzzles.
        normalized = re.sub(r"[ _]", "-", name.strip().lower())
        for attribute in attributes.split("/"):
            if labels[attribute]:
                raise ValueError(f"two rules are on {attribute}")
            labels[attribute] = normalized if normalized in RULES else name.strip()
    return tuple(labels.values())


def parse_rules(groups: Iterable[Iterable[Any]], constellation: str) -> tuple[RuleLabels, ...]:
    """Return the labels of each component of `constellation`.

    `groups` has (attribute, rule name) pairs per component. Names other than RULES are preserved.
    """
    rules = tuple(_parse_rule_group(tuple(group)) for group in groups)
    component_count = len(CONSTELLATIONS[constellation].components)
    if len(rules) not in (0, component_count):
        raise ValueError(f"{len(rules)} groups of rules for {component_count} components")
    return rules


def unpack_levels(parsed: Sequence[ParsedPuzzle], layout: Layout) -> Levels:
    """Return the levels of `parsed` puzzles of `layout`, (n, panel, component, slot, attribute)."""
    levels = np.frombuffer(bytearray().join(puzzle.levels for puzzle in parsed), np.int16)
    return levels.reshape(len(parsed), -1, *layout.panel_shape)


def assemble_puzzles(
    layout: Layout, panels: Levels, parsed: Sequence[ParsedPuzzle], ids: Any, splits: Any
) -> Puzzles:
    """Return puzzles of `layout` with `panels`, `ids`, `splits`, and the rest from `parsed`."""
    distinct_labels = {labels for puzzle in parsed for labels in puzzle.rules}
    other_names = {name for labels in distinct_labels for name in labels} - {"", *RULES}
    names = (*RULES, *sorted(other_names))
    name_codes = {"": NO_RULE} | {name: code for code, name in enumerate(names)}
    codes = {labels: [name_codes[name] for name in labels] for labels in distinct_labels}
    no_rules = [[NO_RULE] * len(RULE_KEYS)] * len(layout.components)
    rules = np.array([[codes[labels] for labels in p.rules] or no_rules for p in parsed], np.int16)
    answers = np.array([puzzle.answer or 0 for puzzle in parsed], np.int64)
    ids, splits = np.array(ids, np.int64), np.array(splits, np.int8)
    optional_rules = rules if (rules != NO_RULE).any() else None
    return Puzzles(layout, panels, answers, ids, splits, optional_rules, names)
