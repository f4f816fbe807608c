"""Detection of data whose test rules are absent from its training split, such as A-I-RAVEN."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from harness.core.layout import ENTITY_ATTRIBUTES, LAYOUT_ATTRIBUTES
from harness.data.puzzles import (
    NO_RULE,
    RULE_ATTRIBUTES,
    RULES,
    SPLITS,
    UNKNOWN_BENCHMARK,
    Dataset,
    Puzzles,
)

SIGNIFICANCE_LEVEL = 2e-5  # low, because each attribute, rule and constellation is a test
_OTHER_RULE_PROBABILITY = 1 / 12  # that of I-RAVEN's rarest rule
_ATTRIBUTE_GROUPS = (LAYOUT_ATTRIBUTES, *((name,) for name in ENTITY_ATTRIBUTES))  # one rule each
# A constant layout has two labels, and only half of the progressions fit a 2x2 grid.
_HALF_WEIGHT_PAIRS = {*product(LAYOUT_ATTRIBUTES, ("constant", "progression"))}
_BENCHMARK_PREFIX = "held-out "
_NAME_SUFFIX = " (held-out rules)"

Pair = tuple[str, str]
"""An attribute and the name of a rule."""


def list_rule_pairs(puzzles: Puzzles, splits: Sequence[str] = SPLITS) -> set[Pair]:
    """Return the pairs in the labels of `splits` of `puzzles`, on any channel."""
    if puzzles.rules is None:
        return set()
    rules = puzzles.rules[np.isin(puzzles.splits, [*map(SPLITS.index, splits)])]
    return {
        (channel.attribute, puzzles.rule_names[code])
        for channel in puzzles.layout.channels
        if channel.attribute in RULE_ATTRIBUTES
        for code in np.unique(rules[:, channel.component, RULE_ATTRIBUTES.index(channel.attribute)])
        if code != NO_RULE
    }


def find_held_out_pairs(dataset: Dataset) -> set[Pair]:
    """Return the test pairs of `dataset` whose absence from training is not due to chance.

    Each constellation is tested alone, and all of them together, which small samples need.
    The validation split adds evidence if it lacks the same pairs.
    """
    parts = [part for part in dataset.load_all().values() if part.rules is not None]
    tests = product([parts, *([part] for part in parts)], (["train"], ["train", "val"]))
    return {pair for group, splits in tests for pair in _find_significant_pairs(group, splits)}


def _find_significant_pairs(parts: Collection[Puzzles], splits: Sequence[str]) -> set[Pair]:
    """Return the test pairs of `parts` that `splits` lack, at SIGNIFICANCE_LEVEL."""
    present = {pair for part in parts for pair in list_rule_pairs(part, splits)}
    absent = {pair for part in parts for pair in list_rule_pairs(part, ["test"])} - present
    has_other_rules = any(part.rule_names != RULES for part in parts)
    significant = set()
    for attributes in _ATTRIBUTE_GROUPS:
        if not (pairs := {pair for pair in absent if pair[0] in attributes}):
            continue
        # The probability that one puzzle of an ordinary sample has a rule that `splits` lack.
        probability = min(len(pairs) * _OTHER_RULE_PROBABILITY, 0.5)
        if not has_other_rules:
            expected = {*product(attributes, RULES)} - {("type", "arithmetic")} | pairs
            probability = _sum_weights(expected - present) / _sum_weights(expected)
        training_count = _count_puzzles(parts, splits, attributes[0])
        test_count = _count_puzzles(parts, ["test"], attributes[0])
        # Fisher's exact test: the chance that all puzzles with these rules fall in the test split.
        drawn = np.arange(min(_count_test_puzzles(parts, pairs), test_count))
        fisher_p = float(np.prod((test_count - drawn) / (test_count + training_count - drawn)))
        if min((1 - probability) ** training_count, fisher_p) < SIGNIFICANCE_LEVEL:
            significant |= pairs
    return significant


def _count_test_puzzles(parts: Collection[Puzzles], pairs: Collection[Pair]) -> int:
    """Return the number of test puzzles in `parts` that have one of `pairs`."""
    count = 0
    for part in parts:
        labels = part.get_split("test").get_rule_labels().items()
        masks = [names == rule for c, names in labels for a, rule in pairs if a == c.attribute]
        count += int(np.any(masks, axis=0).sum())
    return count


def _sum_weights(pairs: Collection[Pair]) -> float:
    """Return the relative frequency of `pairs` in I-RAVEN."""
    return sum(0.5 if pair in _HALF_WEIGHT_PAIRS else 1 for pair in pairs)


def _count_puzzles(parts: Collection[Puzzles], splits: Sequence[str], attribute: str) -> int:
    """Return the number of puzzles in `splits` of `parts` that are labeled on `attribute`."""
    return sum(
        int(part.has_label(attribute)[part.splits == SPLITS.index(split)].any(axis=1).sum())
        for part, split in product(parts, splits)
        if any(channel.attribute == attribute for channel in part.layout.channels)
    )


def format_pairs(pairs: Collection[Pair]) -> list[str]:
    """Return `pairs` in sorted order, each as text such as "color: progression"."""
    return [f"{attribute}: {rule}" for attribute, rule in sorted(pairs)]


def get_base_benchmark(dataset: Dataset) -> str:
    """Return the benchmark of `dataset` without the mark of `mark_held_out`, as files store it."""
    return dataset.benchmark.removeprefix(_BENCHMARK_PREFIX)


def mark_held_out(dataset: Dataset) -> Dataset:
    """Return `dataset`, with a name and a benchmark that say so if it holds rules out."""
    if dataset.name.endswith(_NAME_SUFFIX) or not find_held_out_pairs(dataset):
        return dataset
    prefix = "" if dataset.benchmark == UNKNOWN_BENCHMARK else _BENCHMARK_PREFIX
    benchmark = prefix + get_base_benchmark(dataset)
    return replace(dataset, name=dataset.name + _NAME_SUFFIX, benchmark=benchmark)
