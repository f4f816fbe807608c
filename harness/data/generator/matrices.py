"""The nine panels of one component, sampled under its rules."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from harness.core.beliefs import Values
from harness.core.layout import LAYOUT_ATTRIBUTES, ROW_COUNT, Component, Layout
from harness.data.generator.rule_sets import RuleSet
from harness.data.generator.rules import CONSTANT, SAME_SLOTS, Rule, Shift, SlotRotation, Step
from harness.data.generator.slot_assignment import sample_slots
from harness.data.puzzles import NO_RULE, RULE_ATTRIBUTES, Mask
from harness.errors import InputError

NUMBER, POSITION = RULE_ATTRIBUTES.index("number"), RULE_ATTRIBUTES.index("position")
UNIFORM_PROBABILITY = 0.25  # that all entities of each panel of a component are equal
_RESTRICTED_LEVELS = {
    ("out-in", "outer"): {"size": range(3, 6), "color": range(1)},
    ("out-in-grid", "outer"): {"size": range(3, 6), "color": range(1)},
    ("out-in-grid", "inner"): {"size": range(2, 6)},
}


class Matrices:
    """One `component` of `n` puzzles of `layout`, sampled under `rules` from `rng`.

    Attributes:
        level_ranges: The levels that each attribute takes in this component.
        entities: (n, row, column, entity, attribute). A panel contains only those in `slots`.
        slots: The slot assignments, (n, row, column, slot).
        labels: (n, rule attribute), as in `Puzzles.rules`.
        is_changeable: (n, rule attribute): whether a change to the answer would violate a rule.
        is_mixed: (n, attribute): whether each entity has its own level.
        has_permuted_slots: (n,): whether entities persist along a row in arbitrary slots.
    """

    def __init__(
        self, layout: Layout, component: Component, rules: RuleSet, n: int, rng: Generator
    ) -> None:
        self.level_ranges = {a.name: range(a.low, a.high + 1) for a in layout.attributes}
        self.level_ranges |= _RESTRICTED_LEVELS.get((layout.name, component.name), {})
        shape = n, ROW_COUNT, layout.columns, len(component.slots)
        self.entities = np.empty((*shape, len(layout.attributes)), np.int16)
        self.slots = np.empty(shape, np.int8)
        self.labels = np.full((n, len(RULE_ATTRIBUTES)), NO_RULE, np.int16)
        self.is_changeable = np.zeros((n, len(RULE_ATTRIBUTES)), bool)
        self.is_mixed = np.zeros((n, len(layout.attributes)), bool)
        self.has_permuted_slots = np.zeros(n, bool)
        is_persistent = self._fill_slots(rules, rng)
        self._fill_entities(layout, rules, is_persistent, rng)

    def _fill_slots(self, rules: RuleSet, rng: Generator) -> Mask:
        """Apply a rule on number or position. Return where entities persist along a row, (n,)."""
        n, slot_count = len(self.slots), self.slots.shape[-1]
        counts = range(1, slot_count + 1)
        is_persistent = np.zeros(n, bool)
        for attribute, rule, indices in _sample_rules(rules, LAYOUT_ATTRIBUTES, counts, n, rng):
            label = rules.names.index(rule.name)
            matrices = rule.sample_matrices(counts, len(indices), rng)
            self.labels[indices, RULE_ATTRIBUTES.index(attribute)] = label
            if attribute == "number":
                self.slots[indices] = sample_slots(matrices.astype(np.int64), slot_count, rng)
            else:
                self.slots[indices] = matrices
                self.is_changeable[indices, POSITION] = (matrices[:, -1, -1] < 0).any(axis=-1)
            if isinstance(rule, Shift) and rule.step == 0:
                self.labels[indices, NUMBER] = label
            is_persistent[indices] = isinstance(rule, Shift | SlotRotation)
            self.has_permuted_slots[indices] = isinstance(rule, SlotRotation)
        self.is_changeable[:, NUMBER] = slot_count > 1
        return is_persistent

    def _fill_entities(
        self, layout: Layout, rules: RuleSet, is_persistent: Mask, rng: Generator
    ) -> None:
        """Sample each attribute of `layout`, and apply a rule to those that `rules` govern."""
        n = len(self.entities)
        is_uniform = rng.random(n) < UNIFORM_PROBABILITY
        for index, attribute in enumerate(layout.attributes):
            # Unless a rule overwrites them, levels are noise, or constant per entity or per row.
            level_range, levels = self.level_ranges[attribute.name], self.entities[..., index]
            levels[:] = rng.integers(level_range.start, level_range.stop, levels.shape, np.int16)
            levels[is_persistent] = levels[is_persistent, :, :1]
            levels[is_uniform] = levels[is_uniform, :, :1, :1]
            if attribute.name not in RULE_ATTRIBUTES:
                continue
            label_index, offset = RULE_ATTRIBUTES.index(attribute.name), attribute.offset
            domain = range(level_range.start + offset, level_range.stop + offset)
            for _, rule, indices in _sample_rules(rules, (attribute.name,), domain, n, rng):
                self.labels[indices, label_index] = rules.names.index(rule.name)
                if isinstance(rule, Step) and rule.step == 0:
                    self.is_mixed[indices, index] = ~is_uniform[indices]
                    is_determined = (is_uniform | is_persistent)[indices]
                    self.is_changeable[indices, label_index] = is_determined & (len(domain) > 1)
                else:
                    values = rule.sample_matrices(domain, len(indices), rng)
                    levels[indices] = values[..., None] - offset
                    self.is_changeable[indices, label_index] = True


def _sample_rules(
    rules: RuleSet, attributes: tuple[str, ...], domain: range, n: int, rng: Generator
) -> Iterator[tuple[str, Rule, Values]]:
    """Give each of `n` puzzles a rule on one of `attributes`. Yield (attribute, rule, puzzles)."""
    options = [(attribute, rule) for attribute in attributes for rule in getattr(rules, attribute)]
    if len(domain) == 1:
        is_layout = attributes == LAYOUT_ATTRIBUTES
        options = [("position", SAME_SLOTS) if is_layout else (attributes[0], CONSTANT)]
    variant_counts = Counter((attribute, rule.name) for attribute, rule in options)
    options = [(attribute, rule) for attribute, rule in options if rule.supports_domain(domain)]
    if not options:
        names = " or ".join(attributes)
        raise InputError(f"no rule on {names} fits the values {domain[0]} to {domain[-1]}")
    weights = np.array([1 / variant_counts[attribute, rule.name] for attribute, rule in options])
    choices = rng.choice(len(options), n, p=weights / weights.sum())
    for index, (attribute, rule) in enumerate(options):
        yield attribute, rule, np.flatnonzero(choices == index)
