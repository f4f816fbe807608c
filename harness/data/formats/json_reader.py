"""One JSON file as puzzles: its layout, answers and splits, from its name and its content."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import isqrt

import numpy as np

from harness.core.beliefs import Levels, Values
from harness.core.layout import CANDIDATE_COUNT, CONSTELLATIONS, Layout, make_iraven_x_layout
from harness.data.formats.json_parser import parse_json
from harness.data.formats.lm_raven import shuffle_candidates
from harness.data.formats.parsed_puzzle import ParsedPuzzle, assemble_puzzles, unpack_levels
from harness.data.formats.raven_schema import ENTITY_KEYS, IRAVEN_X_NAME, find_constellation
from harness.data.puzzles import MAX_LEVEL, Puzzles, Splits
from harness.data.validation import find_level_errors, raise_puzzle_errors

_NAME_HINT = "; an I-RAVEN-X file must be named center_single_shuffle_n_<n>_maxval_<m>.json"


def read_json(
    name: str,
    data: bytes,
    named_split: int | None,
    assign_splits: Callable[[Layout, Values], Splits],
) -> tuple[Puzzles, list[str]]:
    """Return the puzzles in `data`, the content of file `name`, and warnings; or raise ValueError.

    A puzzle without a `split` key is in `named_split`. If that is None, `assign_splits` maps the
    layout and the ids to the splits.
    """
    by_id, warnings = parse_json(data, find_constellation(name)), []
    ids, parsed = np.array(list(by_id)), list(by_id.values())
    named_layout = _parse_iraven_x_name(name)
    layout, is_iraven_x = (named_layout, True) if named_layout else _infer_layout(parsed)
    shape_errors = {key: _find_shape_error(puzzle, layout) for key, puzzle in by_id.items()}
    raise_puzzle_errors({key: error for key, error in shape_errors.items() if error})
    panels = unpack_levels(parsed, layout)
    is_range_unknown = layout.name == "center" and not named_layout
    if is_range_unknown:
        value_range, has_common_range = _infer_range(panels)
        is_iraven_x |= has_common_range and not find_constellation(name)
        if is_iraven_x:
            layout = make_iraven_x_layout(layout.columns, value_range, layout.confounder_count)
            warnings.append(f"read as I-RAVEN-X with range {value_range}, inferred from the values")
    hint = _NAME_HINT if is_range_unknown else ""
    raise_puzzle_errors(find_level_errors(panels, layout, ids), hint)

    defaults = assign_splits(layout, ids) if named_split is None else np.full(len(ids), named_split)
    default_splits = zip(parsed, defaults, strict=True)
    splits = [split if puzzle.split is None else puzzle.split for puzzle, split in default_splits]
    last_rows = np.ascontiguousarray(panels[:, -(layout.context_panel_count + CANDIDATE_COUNT) :])
    puzzles = assemble_puzzles(layout, last_rows, parsed, ids, splits)
    unanswered = [key for key, puzzle in by_id.items() if puzzle.answer is None]
    if len(unanswered) == len(parsed) and not is_iraven_x:
        warning = "no `target`, so the first candidate is taken as the answer, as in lm-raven"
        return shuffle_candidates(puzzles), [warning]
    raise_puzzle_errors(dict.fromkeys(unanswered, "the answer is missing: there is no `target`"))
    return puzzles, warnings


def _parse_iraven_x_name(name: str) -> Layout | None:
    """Return the I-RAVEN-X layout that file `name` specifies, or None."""
    if not (match := IRAVEN_X_NAME.search(name)):
        return None
    columns, value_range, confounders = map(int, match.groups("0"))
    if columns < 3 or not 0 < value_range < MAX_LEVEL or confounders > MAX_LEVEL:
        raise ValueError(f"the name must give n >= 3 and a maxval below {MAX_LEVEL}")
    return make_iraven_x_layout(columns, value_range, confounders)


def _infer_layout(parsed: Iterable[ParsedPuzzle]) -> tuple[Layout, bool]:
    """Return the layout of the most common shape in `parsed`, and whether only I-RAVEN-X has it."""
    shapes = Counter((p.constellation, p.panel_count, _count_confounders(p)) for p in parsed)
    (constellation, count, confounders), _ = shapes.most_common(1)[0]
    columns = isqrt(max(count - CANDIDATE_COUNT + 1, 0))
    is_square = columns >= 3 and count == _count_panels(columns)
    if constellation == "center" and is_square and (columns > 3 or confounders):
        return make_iraven_x_layout(columns, MAX_LEVEL, confounders), True
    return CONSTELLATIONS[constellation], False


def _infer_range(panels: Levels) -> tuple[int, bool]:
    """Return the range of `panels` as I-RAVEN-X, and whether all attributes span that range.

    Angles are uniform noise, so every puzzle comes near the top of the range, and one far above
    the others is corrupt. With three columns, only the common range distinguishes I-RAVEN-X from
    incorrectly encoded I-RAVEN.
    """
    maxima = panels[..., : len(ENTITY_KEYS)].max(axis=(1, 2, 3)).astype(np.int64)
    puzzle_maxima = maxima.max(axis=1)
    highs = maxima[puzzle_maxima <= 1.25 * np.median(puzzle_maxima) + 1].max(axis=0)
    iraven_high = max(attribute.high for attribute in CONSTELLATIONS["center"].attributes)
    value_range = int(max(highs.max(), highs[ENTITY_KEYS.index("Angle")] + 1))
    return value_range, bool(highs.min() >= 0.8 * max(highs.max(), iraven_high))


def _count_panels(columns: int) -> int:
    """Return the panel count of a puzzle in a file, which has as many rows as `columns`."""
    return columns * columns - 1 + CANDIDATE_COUNT


def _count_confounders(puzzle: ParsedPuzzle) -> int:
    if puzzle.constellation != "center":
        return 0
    return len(puzzle.levels) // puzzle.panel_count // 2 - len(ENTITY_KEYS)


def _find_shape_error(puzzle: ParsedPuzzle, layout: Layout) -> str | None:
    if puzzle.constellation != layout.name:
        return f"is {puzzle.constellation}, not {layout.name}"
    if puzzle.panel_count != _count_panels(layout.columns):
        return f"{puzzle.panel_count} panels, not {_count_panels(layout.columns)}"
    if _count_confounders(puzzle) != layout.confounder_count:
        return f"{_count_confounders(puzzle)} confounders, not {layout.confounder_count}"
    return None
