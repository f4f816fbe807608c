"""Generated datasets: the default one, and those of a requested size, seed and rule set."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from harness.core.layout import CONSTELLATIONS
from harness.data.generator import I_RAVEN, RuleSet, generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.puzzles import NO_RULE, RULES, UNKNOWN_BENCHMARK, Dataset, Puzzles, split_by_range
from harness.data.validation import check_puzzle_count
from harness.errors import InputError, make_choice_error

Names = str | Sequence[str] | None


@cache
def get_default_dataset(count: int = 10_000) -> Dataset:
    """Return I-RAVEN with `count` puzzles per constellation, each generated on first use."""
    load = cache(partial(generate, count=count))
    return Dataset("generated I-RAVEN", "I-RAVEN", tuple(CONSTELLATIONS), load)


def generate_dataset(
    count: int, seed: int, constellations: Names, rules: RuleSet | None, **sizes: int | None
) -> Dataset:
    """Return `count` puzzles per constellation from `seed`.

    They are I-RAVEN-X if any of `sizes` (columns, value_range, confounders) is not None. Otherwise
    they are I-RAVEN's `constellations` (None is all) under `rules` (None is I-RAVEN's).
    """
    if given_sizes := {name: size for name, size in sizes.items() if size is not None}:
        if constellations or rules:
            raise InputError("columns, range and confounders exclude constellations and rules")
        return _generate_iraven_x_dataset(count, seed, **given_sizes)
    if isinstance(constellations, str):
        constellations = [name.strip() for name in constellations.split(",")]
    for name in (requested := constellations or CONSTELLATIONS):
        if name not in CONSTELLATIONS:
            raise make_choice_error("constellation", name, CONSTELLATIONS)
    layouts = {name: layout for name, layout in CONSTELLATIONS.items() if name in requested}
    check_puzzle_count(count, layouts.values())
    sets = {name: generate(name, count, seed, rules or I_RAVEN) for name in layouts}
    if rules in (None, I_RAVEN):
        return Dataset.from_puzzles(f"generated I-RAVEN, seed {seed}", "I-RAVEN", sets)
    sets = {name: _drop_unused_rule_names(puzzles) for name, puzzles in sets.items()}
    return Dataset.from_puzzles(f"generated with other rules, seed {seed}", UNKNOWN_BENCHMARK, sets)


def _generate_iraven_x_dataset(
    count: int, seed: int, columns: int = 10, value_range: int = 1000, confounders: int = 0
) -> Dataset:
    """Return I-RAVEN-X, numbered like the official files: the training puzzles first."""
    puzzles = generate_iraven_x(columns, value_range, confounders, count, seed)
    ordered, ids = puzzles[np.argsort(puzzles.splits, kind="stable")], np.arange(count)
    sets = {"center": replace(ordered, ids=ids, splits=split_by_range(ids))}
    return Dataset.from_puzzles(f"generated I-RAVEN-X, seed {seed}", "I-RAVEN-X", sets)


def _drop_unused_rule_names(puzzles: Puzzles) -> Puzzles:
    """Keep only the rule names that occur, as a JSON export does, so that fingerprints agree."""
    assert puzzles.rules is not None
    used = np.union1d(puzzles.rules, range(NO_RULE, len(RULES)))
    codes = (used.searchsorted(puzzles.rules) + NO_RULE).astype(np.int16)
    return replace(puzzles, rules=codes, rule_names=tuple(puzzles.rule_names[k] for k in used[1:]))
