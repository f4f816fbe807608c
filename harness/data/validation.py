"""The checks that files and puzzles from any source must pass before a solver receives them."""

from collections.abc import Iterable
from math import prod

import numpy as np

from harness.core.beliefs import Levels, Values
from harness.core.layout import CANDIDATE_COUNT, EMPTY, Layout
from harness.core.limits import MAX_DATASET_SIZE, MAX_PUZZLE_COUNT
from harness.core.problems import iterate_slices
from harness.data.puzzles import NO_RULE, RULE_ATTRIBUTES, RULES, SPLITS, Mask, Puzzles
from harness.errors import InputError

_BATCH_SIZE = 2048
_METADATA_BYTES = 40  # per puzzle: its answer, id, split and rule labels


def require_minimums(**arguments: tuple[int, int]) -> None:
    """Raise InputError if any of `arguments`, given as (value, minimum), is below its minimum."""
    for name, (value, minimum) in arguments.items():
        if value < minimum:
            raise InputError(f"{name} must be at least {minimum}, not {value}")


def check_puzzle_count(count: int, layouts: Iterable[Layout]) -> None:
    """Raise InputError if `count` puzzles of each of `layouts` exceed the limits of a dataset."""
    sizes = [(x.context_panel_count + CANDIDATE_COUNT) * prod(x.panel_shape) for x in layouts]
    puzzle_bytes = sum(2 * size + _METADATA_BYTES for size in sizes)
    if count > (limit := min(MAX_DATASET_SIZE // puzzle_bytes, MAX_PUZZLE_COUNT)):
        raise InputError(
            f"a dataset holds at most {MAX_DATASET_SIZE / 2**30:g} GiB and {MAX_PUZZLE_COUNT:,} "
            f"puzzles per constellation, so count must be at most {limit:,}, not {count:,}"
        )


def check_size(size: int, limit: int) -> None:
    """Raise ValueError if `size` exceeds `limit`, both in bytes."""
    if size > limit:
        raise ValueError(f"too large: {size:,} bytes, and the size limit is {limit / 2**20:g} MiB")


def find_level_errors(panels: Levels, layout: Layout, ids: Values) -> dict[int, str]:
    """Return the first error of each puzzle whose `panels` violate `layout`, keyed by `ids`."""
    errors: dict[int, str] = {}
    for batch in iterate_slices(len(panels), _BATCH_SIZE):
        keys = ids[batch].tolist()
        for index, component in enumerate(layout.components):
            # (attribute, slot, puzzle, panel): reductions over leading axes are faster.
            levels = np.moveaxis(panels[batch, :, index], (3, 2), (0, 1)).copy()
            occupied = (levels != EMPTY).any(axis=0)
            for puzzle, panel in _find_first_panels(~occupied.any(axis=0)):
                errors.setdefault(keys[puzzle], f"panel {panel} has an empty component")
            for puzzle, panel in _find_first_panels(occupied[len(component.slots) :].any(axis=0)):
                errors.setdefault(keys[puzzle], f"panel {panel} has an entity outside its slots")
            for attribute, level in zip(layout.attributes, levels, strict=True):
                is_invalid = occupied & ((level < attribute.low) | (level > attribute.high))
                for puzzle, panel in _find_first_panels(is_invalid.any(axis=0)):
                    value = level[is_invalid[:, puzzle, panel].argmax(), puzzle, panel]
                    reason = f"{value}, out of the range {attribute.low} to {attribute.high}"
                    errors.setdefault(keys[puzzle], f"panel {panel} has {attribute.name} {reason}")
    return errors


def _find_first_panels(mask: Mask) -> list[tuple[int, int]]:
    """Return (puzzle, first true panel) for each puzzle with one in `mask`, (puzzle, panel)."""
    return [(int(index), int(mask[index].argmax())) for index in np.flatnonzero(mask.any(axis=1))]


def raise_puzzle_errors(errors: dict[int, str], suffix: str = "") -> None:
    """Raise ValueError with the first of `errors` by id, their count and `suffix`, if any."""
    if errors:
        count = f" ({len(errors):,} invalid puzzles in total)" if len(errors) > 1 else ""
        raise ValueError(f"puzzle {min(errors)}: {errors[min(errors)]}{count}{suffix}")


def validate_puzzles(puzzles: Puzzles) -> None:
    """Raise ValueError unless all arrays of `puzzles` have their dtype, shape and range."""
    layout, names = puzzles.layout, puzzles.rule_names
    if names[: len(RULES)] != RULES or len(set(map(str.strip, names))) < len(names):
        raise ValueError(f"the rule names must be distinct and start with {', '.join(RULES)}")
    panel_count = layout.context_panel_count + CANDIDATE_COUNT
    rule_shape = len(layout.components), len(RULE_ATTRIBUTES)
    schemas = {  # dtype, shape per puzzle, bounds
        "panels": ("int16", (panel_count, *layout.panel_shape), ()),
        "answers": ("int64", (), (0, CANDIDATE_COUNT - 1)),
        "ids": ("int64", (), (0, np.iinfo(np.int64).max)),
        "splits": ("int8", (), (0, len(SPLITS) - 1)),
        "rules": ("int16", rule_shape, (NO_RULE, len(names) - 1)),
    }
    for key, array in puzzles.arrays.items():
        dtype, item_shape, bounds = schemas[key]
        if array.shape != (shape := (len(puzzles), *item_shape)) or array.dtype != dtype:
            raise ValueError(f"{key} is {array.dtype} {array.shape}, not {dtype} {shape}")
        if bounds and len(invalid := array[(array < bounds[0]) | (array > bounds[1])]):
            raise ValueError(f"{key} has {invalid[0]}, out of the range {bounds[0]} to {bounds[1]}")
    raise_puzzle_errors(find_level_errors(puzzles.panels, layout, puzzles.ids))
