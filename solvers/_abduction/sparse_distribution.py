"""Weighted values in sparse storage, whose cost depends on the uncertainty and not the range."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harness import Channel
from harness.core.beliefs import Belief, Values

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Operator = Callable[[Values, Values], Values]

IMPOSSIBLE = -1
"""The result by which an operation discards a combination of values."""


def to_log(weights: NDArray[np.floating]) -> Floats:
    """Return the logarithm of `weights`, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(weights, dtype=np.float64)


def take_puzzles(belief: Belief, puzzles: Indices) -> Belief:
    """Return `belief` at the indices `puzzles` of its first axis."""
    return Belief(belief.values.take(puzzles, axis=0), belief.probabilities.take(puzzles, axis=0))


def _make_keys(puzzles: Indices, values: Values) -> Values:
    return (puzzles << 32) + values


def _find_run_starts(keys: Values) -> Indices:
    """Return the index at which each run of equal `keys` starts."""
    is_start = np.ones(len(keys), bool)
    is_start[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(is_start)


@dataclass(frozen=True)
class SparseDistribution:
    """An unnormalized distribution over values for each of `count` puzzles.

    `puzzles` (indices), `values` and `weights` are parallel flat arrays, sorted by puzzle. Zero
    weights are not stored, so a puzzle that violates a rule costs nothing in later operations.
    """

    count: int
    puzzles: Indices
    values: Values
    weights: Floats

    @classmethod
    def from_belief(cls, belief: Belief, puzzles: Indices) -> Self:
        """Return the distribution of `belief`, (n, k), with entries only for `puzzles`."""
        values, weights = take_puzzles(belief, puzzles)
        return cls.from_dense(len(belief.values), puzzles, values, weights.astype(np.float64))

    @classmethod
    def from_dense(cls, count: int, puzzles: Indices, values: Values, weights: Floats) -> Self:
        """Return the possible `values` with nonzero `weights`, both (m, k).

        Their m rows belong to `puzzles`, which are indices into a batch of `count` puzzles.
        """
        indices = np.flatnonzero((weights > 0) & (values != IMPOSSIBLE))
        entry_puzzles = puzzles.take(indices // values.shape[1])
        return cls(count, entry_puzzles, values.take(indices), weights.take(indices))

    def map_values(self, function: Callable[[Values], Values]) -> Self:
        """Return the distribution of `function(self)`."""
        values = function(self.values)
        return self.from_dense(self.count, self.puzzles, values[:, None], self.weights[:, None])

    def combine_with(self, belief: Belief, operator: Operator) -> Self:
        """Return the distribution of `operator(self, belief)`, for independent operands."""
        if not len(self.puzzles):
            return self
        values, probabilities = take_puzzles(belief, self.puzzles)
        results = operator(self.values[:, None], values)
        weights = self.weights[:, None] * probabilities
        return self.from_dense(self.count, self.puzzles, results, weights)._merge_duplicates()

    def _merge_duplicates(self) -> Self:
        """Return the same distribution with each puzzle's values unique and sorted."""
        keys = _make_keys(self.puzzles, self.values)
        if (keys[1:] > keys[:-1]).all():
            return self
        order = keys.argsort(kind="stable")
        starts = _find_run_starts(keys.take(order))
        weights, first = np.add.reduceat(self.weights.take(order), starts), order.take(starts)
        return type(self)(self.count, self.puzzles.take(first), self.values.take(first), weights)

    def sum_weights(self) -> Floats:
        """Return each puzzle's total weight, (n,)."""
        return np.bincount(self.puzzles, self.weights, self.count).astype(np.float64)

    def _get_weights(self, puzzles: Indices, values: Values) -> Floats:
        """Return the weights of `values` in `puzzles`, which are broadcast together."""
        if not len(self.puzzles):
            return np.zeros(values.shape)
        merged = self._merge_duplicates()
        keys, queries = _make_keys(merged.puzzles, merged.values), _make_keys(puzzles, values)
        indices = keys.searchsorted(queries).clip(max=len(keys) - 1)
        return merged.weights.take(indices) * (keys.take(indices) == queries)

    def compute_overlap(self, belief: Belief) -> Floats:
        """Return the dot product with each PMF of `belief`: (n, ..., k) -> (n, ...)."""
        puzzles = self.puzzles.take(_find_run_starts(self.puzzles))
        values, probabilities = take_puzzles(belief, puzzles)
        weights = self._get_weights(puzzles.reshape(-1, *[1] * (values.ndim - 1)), values)
        sums = np.zeros(belief.values.shape[:-1])
        sums[puzzles] = np.einsum("...k,...k", weights, probabilities)
        return sums

    def compute_dot(self, other: Self) -> Floats:
        """Return each puzzle's dot product with `other`, (n,)."""
        products = other.weights * self._get_weights(other.puzzles, other.values)
        return replace(other, weights=products).sum_weights()

    def format_mode(self, channel: Channel) -> str:
        """Return the value of `channel` with the largest weight as text, for a batch of one."""
        return channel.format_value(int(np.bincount(self.values, self.weights).argmax()))
