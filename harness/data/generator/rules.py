"""The rule types. In a row, `a`, `b` and `c` are the first, second and third panel.

Each rule samples the nine panels of n puzzles from a `domain`: values (n, row, column) or, for a
rule on position, slot assignments (n, row, column, slot). The domain of a rule on position is that
of the entity count, 1 to the number of slots.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from harness.core.beliefs import Values, decode_position
from harness.core.layout import EMPTY, ROW_COUNT
from harness.data.generator import slot_assignment
from harness.data.generator.slot_assignment import SlotAssignment
from harness.data.puzzles import Mask

_COLUMNS = np.arange(3)


def _sample_pairs(
    allowed: Mask, prior: NDArray[np.float64], shape: tuple[int, ...], rng: Generator
) -> tuple[Values, ...]:
    """Sample indices by `prior`: a among those that allow some b, then b among `allowed[a]`."""
    weights = allowed * prior
    totals = weights.sum(axis=1, keepdims=True)
    joint = prior[:, None] * weights / np.where(totals > 0, totals, 1)
    return np.divmod(rng.choice(joint.size, shape, p=joint.ravel() / joint.sum()), len(prior))


def _rotate_rows(triples: NDArray[np.integer], rng: Generator) -> NDArray[np.integer]:
    """Rotate `triples` by one per row, left or right: (n, 3, ...) -> (n, row, 3, ...)."""
    direction = rng.choice([-1, 1], (len(triples), 1, 1))
    indices = (_COLUMNS + direction * np.arange(ROW_COUNT)[:, None]) % 3
    return triples[np.arange(len(triples))[:, None, None], indices]


@dataclass(frozen=True)
class Step:
    """A rule on values: b = a + step and c = b + step.

    Attributes:
        name: The rule's label.
        step: The increment. Only with 0 may the entities of a panel differ.
    """

    name: str
    step: int

    def supports_domain(self, domain: range) -> bool:
        """Return whether a row fits in `domain`."""
        return 2 * abs(self.step) < len(domain)

    def sample_matrices(self, domain: range, n: int, rng: Generator) -> Values:
        """Return `n` matrices of values in `domain` from `rng`, (n, row, column)."""
        offsets = self.step * _COLUMNS
        low, high = domain.start - offsets.min(), domain.stop - offsets.max()
        return rng.integers(low, high, (n, ROW_COUNT, 1)) + offsets


@dataclass(frozen=True)
class Formula:
    """A rule on values: c = third(a, b).

    Attributes:
        name: The rule's label.
        third: Maps a and b to c. Pairs whose c is not a value of the attribute are not sampled.
        where: Returns whether a pair a, b may be sampled.
        revealing: Returns whether a pair distinguishes this rule from similar rules. At least one
            of the first two rows is such a pair.
    """

    name: str
    third: Callable[[int, int], float]
    where: Callable[[int, int], bool] = lambda a, b: True
    revealing: Callable[[int, int], bool] = lambda a, b: True

    def _compute_tables(self, domain: range) -> tuple[NDArray[np.float64], Mask, Mask]:
        """Return tables indexed by a and b: c, the allowed pairs, and the revealing pairs."""
        rows = [[self.third(a, b) if self.where(a, b) else np.nan for b in domain] for a in domain]
        third = np.array(rows)
        allowed = np.isin(third, domain)
        revealing = [[bool(self.revealing(a, b)) for b in domain] for a in domain]
        return third, allowed, allowed & revealing

    def supports_domain(self, domain: range) -> bool:
        """Return whether `domain` has a revealing pair."""
        return bool(self._compute_tables(domain)[-1].any())

    def sample_matrices(self, domain: range, n: int, rng: Generator) -> Values:
        """Return `n` matrices of values in `domain` from `rng`, (n, row, column)."""
        third, allowed, revealing = self._compute_tables(domain)
        prior = np.ones(len(domain))
        a, b = _sample_pairs(allowed, prior, (n, ROW_COUNT), rng)
        ambiguous = np.flatnonzero(~revealing[a[:, 0], b[:, 0]])
        a[ambiguous, 1], b[ambiguous, 1] = _sample_pairs(revealing, prior, ambiguous.shape, rng)
        return np.stack([a + domain.start, b + domain.start, third[a, b].astype(np.int64)], -1)


@dataclass(frozen=True)
class Rotation:
    """A rule on values, labeled `name`: three distinct values, rotated by one per row."""

    name: str

    def supports_domain(self, domain: range) -> bool:
        """Return whether `domain` has three values."""
        return len(domain) >= 3

    def sample_matrices(self, domain: range, n: int, rng: Generator) -> Values:
        """Return `n` matrices of values in `domain` from `rng`, (n, row, column)."""
        triples = slot_assignment.sample_permutations((n,), len(domain), rng)[:, :3]
        return _rotate_rows(triples, rng).astype(int) + domain.start


@dataclass(frozen=True)
class Shift:
    """A rule on position: the entities move cyclically from panel to panel.

    Attributes:
        name: The rule's label.
        step: The number of slots by which each entity moves.
        empty: The minimum number of empty slots.
    """

    name: str
    step: int
    empty: int = 1

    def supports_domain(self, domain: range) -> bool:
        """Return whether a grid of len(`domain`) slots has room for `step` and `empty`."""
        return abs(self.step) < len(domain) and 0 <= self.empty < len(domain)

    def sample_matrices(self, domain: range, n: int, rng: Generator) -> SlotAssignment:
        """Return `n` matrices with counts in `domain` from `rng`, (n, row, column, slot)."""
        counts = rng.integers(1, domain.stop - self.empty, (n, ROW_COUNT))
        first = slot_assignment.sample_slots(counts, len(domain), rng)
        return np.stack([np.roll(first, self.step * i, axis=-1) for i in _COLUMNS], axis=2)


@dataclass(frozen=True)
class SlotFormula:
    """A rule on position: c = third(a, b), on Boolean occupancy arrays (..., slot).

    Attributes:
        name: The rule's label.
        third: Maps a and b to c. Pairs whose c is empty are not sampled.
        where: Returns which pairs a, b may be sampled, (...).
    """

    name: str
    third: Callable[[Mask, Mask], Mask]
    where: Callable[[Mask, Mask], Mask | bool] = lambda a, b: True

    def supports_domain(self, domain: range) -> bool:
        """Return whether a grid of len(`domain`) slots has an allowed pair."""
        return bool(_compute_slot_tables(self, len(domain))[-1].any())

    def sample_matrices(self, domain: range, n: int, rng: Generator) -> SlotAssignment:
        """Return `n` matrices with counts in `domain` from `rng`, (n, row, column, slot)."""
        patterns, third, allowed = _compute_slot_tables(self, len(domain))
        uniform_counts = np.array([1 / comb(len(domain), count) for count in patterns.sum(axis=-1)])
        a, b = _sample_pairs(allowed, uniform_counts, (n, ROW_COUNT), rng)
        occupied = np.stack([patterns[a], patterns[b], third[a, b]], axis=2)
        return np.where(occupied, occupied.cumsum(axis=-1, dtype=np.int8) - 1, EMPTY)


@lru_cache(maxsize=32)
def _compute_slot_tables(rule: SlotFormula, slot_count: int) -> tuple[Mask, Mask, Mask]:
    """Return all occupancy patterns, and indexed by those of a and b: c, and the allowed pairs."""
    patterns = decode_position(np.arange(1, 2**slot_count), slot_count)
    a, b = np.broadcast_arrays(patterns[:, None], patterns)
    third = np.asarray(rule.third(a, b), bool)
    return patterns, third, np.any(third, axis=-1) & rule.where(a, b)


@dataclass(frozen=True)
class SlotRotation:
    """A rule on position, labeled `name`: three patterns of one count, rotated by one per row."""

    name: str

    def supports_domain(self, domain: range) -> bool:
        """Return whether a grid of len(`domain`) slots has three patterns of one count."""
        return len(domain) >= 3

    def sample_matrices(self, domain: range, n: int, rng: Generator) -> SlotAssignment:
        """Return `n` matrices with counts in `domain` from `rng`, (n, row, column, slot)."""
        counts = rng.integers(1, len(domain), n)
        slots = np.full((n, 3, len(domain)), EMPTY, np.int8)
        for column in _COLUMNS:
            slots[:, column] = slot_assignment.sample_other_slots(counts, slots[:, :column], rng)
        return _rotate_rows(slots, rng).astype(np.int8)


ValueRule = Step | Formula | Rotation
PositionRule = Shift | SlotFormula | SlotRotation
Rule = ValueRule | PositionRule

CONSTANT = Step("constant", 0)
SAME_SLOTS = Shift("constant", 0, empty=0)
