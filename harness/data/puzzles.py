"""Puzzles with their answers, ids, splits and rule labels; datasets; and split policies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.beliefs import Levels, Values, compute_channel_values
from harness.core.layout import ENTITY_ATTRIBUTES, LAYOUT_ATTRIBUTES, Channel, Layout
from harness.core.problems import Selection
from harness.utils.hashing import compute_hash

SPLITS = ("train", "val", "test")
RULE_ATTRIBUTES = (*LAYOUT_ATTRIBUTES, *ENTITY_ATTRIBUTES)
RULES = ("constant", "progression", "arithmetic", "distribute-three")
RULE_ABBREVIATIONS = {
    "constant": "const.",
    "progression": "progr.",
    "distribute-three": "dist.3",
    "arithmetic": "arith.",
}  # in the paper's column order
NO_RULE = -1
MAX_LEVEL = np.iinfo(np.int16).max
ARRAY_NAMES = ("panels", "answers", "ids", "splits", "rules")
UNKNOWN_BENCHMARK = "unknown"

Mask = NDArray[np.bool_]
Splits = NDArray[np.int8]


def split_by_last_digit(ids: Values) -> Splits:
    """Return the 6:2:2 split of `ids` by their last digit: 0-5 train, 6-7 val, 8-9 test."""
    return np.array([0] * 6 + [1] * 2 + [2] * 2, np.int8)[ids % 10]


def split_by_range(ids: Values) -> Splits:
    """Return the 6:2:2 split of `ids` into consecutive ranges, from 0 to the largest id."""
    count = ids.max() + 1
    return np.digitize(5 * ids, [3 * count, 4 * count]).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Puzzles:
    """n puzzles of one layout. Index it with a slice, a mask or a list of indices.

    Attributes:
        layout: The structure of the panels.
        panels: Levels (n, panel, component, slot, attribute): the context, then the 8 candidates.
            -1 is an empty slot.
        answers: The index of each correct candidate, (n,).
        ids: Each puzzle's index in its source, such as k in RAVEN_k_test, (n,).
        splits: Indices into SPLITS, (n,).
        rules: Indices into `rule_names`, or NO_RULE, (n, component, len(RULE_ATTRIBUTES)); None
            if there are no labels. A constant layout is labeled on both number and position.
        rule_names: RULES, followed by the source's other rule names in sorted order.
    """

    layout: Layout
    panels: Levels
    answers: Values
    ids: Values
    splits: Splits
    rules: NDArray[np.int16] | None = None
    rule_names: tuple[str, ...] = RULES

    def __len__(self) -> int:
        return len(self.panels)

    def __getitem__(self, selection: Selection) -> "Puzzles":
        return replace(self, **{name: array[selection] for name, array in self.arrays.items()})

    @property
    def arrays(self) -> dict[str, Any]:
        """The per-puzzle arrays by field name, without `rules` if that is None."""
        return {name: array for name in ARRAY_NAMES if (array := getattr(self, name)) is not None}

    def get_split(self, name: str) -> "Puzzles":
        """Return the puzzles of split `name`: "train", "val" or "test"."""
        return self[self.splits == SPLITS.index(name)]

    def has_rule(self, attribute: str, rule: str) -> Mask:
        """Return where `rule` governs `attribute`, (n, component). Requires labels."""
        assert self.rules is not None
        return self.rules[..., RULE_ATTRIBUTES.index(attribute)] == self.rule_names.index(rule)

    def has_label(self, attribute: str) -> Mask:
        """Return where the rule of `attribute` is labeled, (n, component). Requires labels."""
        assert self.rules is not None
        names = LAYOUT_ATTRIBUTES if attribute in LAYOUT_ATTRIBUTES else (attribute,)
        return np.any(self.rules[..., [*map(RULE_ATTRIBUTES.index, names)]] != NO_RULE, axis=-1)

    def has_all_labels(self) -> Mask:
        """Return whether each puzzle has every rule label that any other has, (n,)."""
        if self.rules is None:
            return np.zeros(len(self), bool)
        has_label = np.hstack([self.has_label(attribute) for attribute in RULE_ATTRIBUTES])
        return (has_label == has_label.any(axis=0)).all(axis=1) & has_label.any()

    def get_rule_labels(self) -> dict[Channel, NDArray[np.str_]]:
        """Return each channel's rule names, (n,), with "" for no rule; {} without labels."""
        if self.rules is None:
            return {}
        names = np.array([*self.rule_names, ""])
        codes = dict(zip(RULE_ATTRIBUTES, self.rules.T, strict=True))  # each (component, n)
        channels = [channel for channel in self.layout.channels if channel.attribute in codes]
        return {channel: names[codes[channel.attribute][channel.component]] for channel in channels}

    def find_typical_candidates(self) -> Mask:
        """Return the candidates that share the most channel values with the others, (n, 8)."""
        candidates = self.panels[:, self.layout.context_panel_count :]
        agreements = np.zeros(candidates.shape[:2], np.int64)
        for channel in self.layout.channels:
            values = compute_channel_values(candidates, self.layout, channel)
            agreements += (values[:, :, None] == values[:, None, :]).sum(axis=2)
        return agreements == agreements.max(axis=1, keepdims=True)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the layout, the rule names and all arrays."""
        arrays = self.panels, self.answers, self.ids, self.splits, self.rules
        return compute_hash(asdict(self.layout), self.rule_names, *arrays)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Puzzles by constellation.

    Attributes:
        name: The display name.
        benchmark: The name of a benchmark, or "unknown" if the source does not identify one. If
            the data holds rules out, it is such as "held-out I-RAVEN".
        constellations: The names that `load` accepts.
        load: Returns the puzzles of a constellation. It may generate them on first use.
        warnings: What is doubtful about the data, one sentence each.
    """

    name: str
    benchmark: str
    constellations: tuple[str, ...]
    load: Callable[[str], Puzzles]
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_puzzles(
        cls, name: str, benchmark: str, puzzles: Mapping[str, Puzzles], warnings: Iterable[str] = ()
    ) -> "Dataset":
        """Return the dataset `name` of `benchmark` with `warnings`, and `puzzles` by name."""
        return cls(name, benchmark, tuple(puzzles), puzzles.__getitem__, tuple(warnings))

    def load_all(self) -> dict[str, Puzzles]:
        """Return the puzzles of every constellation, by name."""
        return {name: self.load(name) for name in self.constellations}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content of all puzzles."""
        return compute_hash({name: part.fingerprint for name, part in self.load_all().items()})
