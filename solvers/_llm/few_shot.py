"""The selection of training puzzles as in-context examples (Appendix E)."""

import numpy as np

from harness import Examples, Skip
from solvers._llm.prompts import format_examples

NEVER_GENERATED_PAIRS = {("type", "arithmetic")}
MIN_PUZZLE_COUNT = 50  # with fewer, an (attribute, rule) pair may be missing by chance


def find_held_out_rule(train: Examples) -> str | None:
    """Return the rule of the (attribute, rule) pair that `train` lacks, if there is exactly one."""
    rules = train.rules.items()
    present = {(c.attribute, str(rule)) for c, names in rules for rule in np.unique(names) if rule}
    all_pairs = {(attribute, rule) for attribute, _ in present for _, rule in present}
    missing = all_pairs - present - NEVER_GENERATED_PAIRS
    return missing.pop()[1] if len(missing) == 1 and len(train) >= MIN_PUZZLE_COUNT else None


def sample_examples(train: Examples, count: int, seed: int) -> Examples:
    """Return `count` puzzles of `train`, sampled with `seed`.

    If a rule is held out on one attribute, each puzzle has that rule on another attribute.
    """
    pool = np.arange(len(train))
    if rule := find_held_out_rule(train):
        pool = pool[np.any([names == rule for names in train.rules.values()], axis=0)]
    if len(pool) < count:
        raise Skip(f"shots={count}, but only {len(pool)} training puzzles can serve as examples")
    return train[np.random.default_rng(seed).permutation(pool)[:count]]


def prepare_examples(train: Examples, count: int, mode: str, seed: int) -> dict[str, str]:
    """Return the text in `mode` of `count` puzzles of `train`, sampled with `seed`, by subject."""
    return format_examples(sample_examples(train, count, seed), mode) if count else {}
