"""A dataset's counts, rules and fingerprints, and the puzzles that are repeated between splits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from harness.benchmarks.registry import find_benchmark
from harness.data.held_out import find_held_out_pairs, format_pairs
from harness.data.puzzles import SPLITS, Dataset, Puzzles


@dataclass(frozen=True, eq=False)
class Summary:
    """The description of a dataset.

    Attributes:
        name: The dataset's display name.
        benchmark: The name of its benchmark, or "unknown".
        fingerprint: A hash of its content.
        counts: A row per constellation: the puzzles in each split, the fingerprint, and `typical`,
            the accuracy in percent of picking the most typical candidate (chance is 12.5).
        rules: A row per constellation, channel and rule, with the number of puzzles.
        repeats: A row per puzzle and earlier split that has the same context, ignoring angles.
        held_out_rules: The test rules that training lacks, such as "color: progression".
    """

    name: str
    benchmark: str
    fingerprint: str
    counts: pd.DataFrame
    rules: pd.DataFrame
    repeats: pd.DataFrame
    held_out_rules: list[str]

    def text(self) -> str:
        """Return the summary as `data describe` prints it."""
        counts = self.counts.to_string(index=False, float_format="{:.1f}".format)
        rules = ", ".join(self.held_out_rules)
        held_out = f"held-out rules, in test but never in training: {rules}\n" if rules else ""
        return (
            f"{self.name}\nbenchmark: {self.benchmark}\n{held_out}"
            f"fingerprint: {self.fingerprint}\n\n"
            f"{counts}\n(typical: % correct by picking the most typical candidate; chance is 12.5)"
            f"\n\n{self._format_rules()}\n\n{self._format_repeats()}"
        )

    __str__ = text

    def _format_rules(self) -> str:
        if self.rules.empty:
            return "Rules: the data has no rule labels."
        index = ["constellation", "channel"]
        table = self.rules.pivot_table("puzzles", index, "rule", "sum", fill_value=0, sort=False)
        return f"Rules, in puzzles\n{table.reset_index().to_string(index=False)}"

    def _format_repeats(self) -> str:
        heading = "Puzzles repeated between splits (the same context, ignoring angles)"
        groups = self.repeats.groupby(["constellation", "split", "earlier_split"], sort=False)
        lines = [
            f"  {name}: {len(group):,} of {split} also in {earlier}, "
            f"the first being {group.id.iloc[0]} = {group.earlier_id.iloc[0]}"
            for (name, split, earlier), group in groups
        ]
        return "\n".join([heading, *lines]) if lines else f"{heading}: none."


def summarize_dataset(dataset: Dataset) -> Summary:
    """Return the summary of `dataset`."""
    sets = dataset.load_all().values()
    counts = pd.DataFrame(list(map(_count_puzzles, sets)))
    rule_rows = [row for puzzles in sets for row in _count_rules(puzzles)]
    rules = pd.DataFrame(rule_rows, columns=["constellation", "channel", "rule", "puzzles"])
    columns = ["constellation", "split", "id", "earlier_split", "earlier_id"]
    repeats = pd.DataFrame([row for part in sets for row in _find_repeats(part)], columns=columns)
    held_out = format_pairs(find_held_out_pairs(dataset))
    return Summary(
        dataset.name, dataset.benchmark, dataset.fingerprint, counts, rules, repeats, held_out
    )


def _count_puzzles(puzzles: Puzzles) -> dict[str, Any]:
    is_typical, benchmark = puzzles.find_typical_candidates(), find_benchmark(puzzles.layout)
    accuracies = is_typical[np.arange(len(puzzles)), puzzles.answers] / is_typical.sum(axis=1)
    return {
        "constellation": puzzles.layout.name,
        **(benchmark.get_layout_parameters(puzzles.layout) if benchmark else {}),
        "puzzles": len(puzzles),
        **dict(zip(SPLITS, np.bincount(puzzles.splits, minlength=len(SPLITS)), strict=True)),
        "typical": 100 * accuracies.mean(),
        "fingerprint": puzzles.fingerprint,
    }


def _count_rules(puzzles: Puzzles) -> Iterator[tuple[str, str, str, int]]:
    for channel, labels in puzzles.get_rule_labels().items():
        counts = Counter(labels.tolist())
        for rule in filter(counts.get, puzzles.rule_names):
            yield puzzles.layout.name, puzzles.layout.get_channel_name(channel), rule, counts[rule]


def _find_repeats(puzzles: Puzzles) -> Iterator[tuple[str, str, int, str, int]]:
    layout = puzzles.layout
    is_compared = [attribute.name != "angle" for attribute in layout.attributes]
    contexts = puzzles.panels[:, : layout.context_panel_count].compress(is_compared, axis=-1)
    by_split: dict[str, list[tuple[bytes, int]]] = {split: [] for split in SPLITS}
    for context, split, key in zip(contexts, puzzles.splits, puzzles.ids.tolist(), strict=True):
        by_split[SPLITS[split]].append((context.tobytes(), key))
    for earlier, later in combinations(SPLITS, 2):
        first_ids = dict(reversed(by_split[earlier]))
        for levels, key in by_split[later]:
            if levels in first_ids:
                yield layout.name, later, key, earlier, first_ids[levels]
