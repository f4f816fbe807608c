"""One constellation from several JSON files, each named after a split."""

from collections.abc import Mapping

import numpy as np

from harness.data.puzzles import NO_RULE, RULE_ATTRIBUTES, RULES, Puzzles


def merge_split_files(files: Mapping[str, Puzzles]) -> Puzzles:
    """Return the puzzles of `files`, which are by name and in the order of their splits.

    If ids repeat, the last file keeps its own, and each earlier one continues after them.

    Raises:
        ValueError: If the layouts differ in more than I-RAVEN-X's range.
    """
    parts = list(files.values())
    if len({(p.layout.is_classic, p.layout.columns, p.layout.panel_shape) for p in parts}) > 1:
        raise ValueError(f"{', '.join(files)} differ in their benchmark, columns or confounders")
    layout = max((part.layout for part in parts), key=lambda layout: layout.attributes[0].high)
    ids = [part.ids for part in parts]
    if len(np.unique(np.concatenate(ids))) < sum(map(len, ids)):
        for index in reversed(range(len(ids) - 1)):
            ids[index] = ids[index] + ids[index + 1].max() + 1
    names = (*RULES, *sorted({name for part in parts for name in part.rule_names} - {*RULES}))
    rules = np.concatenate([_convert_rules(part, names) for part in parts])
    return Puzzles(
        layout,
        panels=np.concatenate([part.panels for part in parts]),
        answers=np.concatenate([part.answers for part in parts]),
        ids=np.concatenate(ids),
        splits=np.concatenate([part.splits for part in parts]),
        rules=rules if (rules != NO_RULE).any() else None,
        rule_names=names,
    )


def _convert_rules(puzzles: Puzzles, names: tuple[str, ...]) -> np.ndarray:
    """Return the labels of `puzzles` as indices into `names`, or NO_RULE if it has none."""
    if puzzles.rules is None:
        shape = len(puzzles), len(puzzles.layout.components), len(RULE_ATTRIBUTES)
        return np.full(shape, NO_RULE, np.int16)
    return np.array([*map(names.index, puzzles.rule_names), NO_RULE], np.int16)[puzzles.rules]
