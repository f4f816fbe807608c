"""A task: three splits of puzzles, and the noise that solvers see them with."""

from dataclasses import dataclass, field
from functools import cached_property

from harness.benchmarks.registry import find_renderer
from harness.core.problems import Examples, Problems
from harness.data.puzzles import Puzzles
from harness.errors import InputError
from harness.tasks.noise import Noise, apply_noise
from harness.utils.hashing import compute_hash


class TaskUnavailableError(InputError):
    """The dataset does not support a task, for the reason in the message."""


@dataclass(frozen=True, eq=False)
class Task:
    """The `train`, `val` and `test` splits, and optional perception `noise`.

    `train` and `val` may be empty, and may have another layout than `test`. `held_out_rules` has
    the test rules that the data itself keeps out of `train`, such as "color: progression".
    """

    train: Puzzles
    val: Puzzles
    test: Puzzles
    noise: Noise | None = None
    held_out_rules: list[str] = field(default_factory=list)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the three splits and the noise."""
        return self._hash_splits(self.train, self.val, self.test)

    @cached_property
    def training_fingerprint(self) -> str:
        """A hash of all that `fit` receives. Tasks with an equal one share a fit."""
        return self._hash_splits(self.train, self.val)

    def _hash_splits(self, *splits: Puzzles) -> str:
        noise_key = self.noise.key if self.noise else "None"
        return compute_hash([split.fingerprint for split in splits], noise_key)

    def make_problems(self, split: Puzzles, pixels_only: bool = False) -> Problems:
        """Return `split` as a solver's input, without attributes if `pixels_only`."""
        panels, beliefs = apply_noise(split, self.noise) if self.noise else (split.panels, {})
        return Problems(split.layout, panels, beliefs, pixels_only, find_renderer(split.layout))

    def make_examples(self, split: Puzzles, pixels_only: bool = False) -> Examples:
        """Return `split` with its answers and rule labels, without attributes if `pixels_only`."""
        problems = self.make_problems(split, pixels_only)
        return Examples(problems, split.answers.copy(), split.get_rule_labels())
