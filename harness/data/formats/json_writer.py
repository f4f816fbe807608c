"""Export of puzzles as IBM's JSON."""

import json
import logging
import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.beliefs import Levels
from harness.core.layout import EMPTY, ROW_COUNT, Component
from harness.core.limits import MAX_JSON_LEVEL_COUNT, check_limit
from harness.data.formats import raven_schema as schema
from harness.data.formats.split_names import find_named_split
from harness.data.puzzles import RULES, SPLITS, Puzzles, Splits
from harness.utils.atomic_write import open_atomic


def write_json(
    puzzles: Puzzles, path: Path, default_splits: Splits, target_type: Callable[[int], object]
) -> Path:
    """Write `puzzles` to `path`, with each answer converted to `target_type`, and return `path`.

    If their splits differ from `default_splits`, which a reader derives from the ids, or if `path`
    names a split, each puzzle gets a `split` key. Each puzzle is one line, so that only one is in
    memory as text.
    """
    layout = puzzles.layout
    level_count = len(puzzles) * layout.columns**2 * math.prod(layout.panel_shape)
    check_limit("the number of matrix levels in a JSON file", level_count, MAX_JSON_LEVEL_COUNT)
    names = [n.title().replace("-", "_") if n in RULES else n for n in (*puzzles.rule_names, "")]
    if has_custom_splits := (puzzles.splits != default_splits).any():
        logging.getLogger(__name__).warning(
            f"{layout.name}: the splits do not follow from the indices. "
            "Each puzzle gets a `split` key, which other tools ignore."
        )
    # Any directory on the path can be inside a later `--data`.
    is_split_named = find_named_split(Path(), path.absolute().as_posix()) is not None
    has_split_keys = has_custom_splits or is_split_named
    with open_atomic(path) as file:
        for index, panels in enumerate(_extend_rows(puzzles)):
            groups = [] if puzzles.rules is None else puzzles.rules[index].tolist()
            fields = {
                "rules": [_encode_rules([names[code] for code in group]) for group in groups],
                "rpm": [[*map(_encode_component, layout.components, p)] for p in panels.tolist()],
                "target": target_type(int(puzzles.answers[index])),
                **({"split": SPLITS[puzzles.splits[index]]} if has_split_keys else {}),
            }
            separator = "," if index else "{"
            file.write(f'{separator}\n"{puzzles.ids[index]}": {json.dumps(fields)}'.encode())
        file.write(b"\n}\n")
    return path


def _extend_rows(puzzles: Puzzles) -> Levels:
    """Return the panels of `puzzles` with as many rows as columns, as I-RAVEN-X files have.

    Each prepended row repeats the first, rotated where the rule rotates, so that the rules hold.
    """
    columns = puzzles.layout.columns
    first, second = puzzles.panels[:, :columns], puzzles.panels[:, columns : 2 * columns]
    extra_rows = []
    for distance in range(columns - ROW_COUNT, 0, -1):
        row = first
        for shift in (-1, 1):
            is_rotation = (np.roll(first, shift, axis=1) == second).all(axis=1, keepdims=True)
            row = np.where(is_rotation, np.roll(first, -shift * distance, axis=1), row)
        extra_rows.append(row)
    return np.concatenate([*extra_rows, puzzles.panels], axis=1)


def _encode_rules(names: list[str]) -> dict[str, str]:
    rules = dict(zip(schema.RULE_KEYS, names, strict=True))
    if rules["Number"] == rules["Position"]:
        rules = {schema.LAYOUT_RULE_KEY: rules["Number"], **rules, "Number": "", "Position": ""}
    return {key: name for key, name in rules.items() if name}


@lru_cache(maxsize=2**12)
def _encode_entity(*levels: int) -> dict[str, str]:
    keys = schema.get_entity_keys(len(levels) - len(schema.ENTITY_KEYS))
    return dict(zip(keys, map(str, levels), strict=True))


def _encode_component(component: Component, slots: list[list[int]]) -> dict[str, Any]:
    if len(component.slots) == 1:
        return _encode_entity(*slots[0])
    occupied = [pair for pair in zip(component.slots, slots, strict=False) if pair[1][0] != EMPTY]
    boxes = [(*slot, slot.side) for slot, _ in occupied]
    return {"positions": boxes, "entities": [_encode_entity(*levels) for _, levels in occupied]}
