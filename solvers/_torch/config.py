"""The training parameters that the torch solvers share. This module imports no torch."""

from dataclasses import dataclass

from harness.core.parameters import NonNegativeFloat, PositiveFloat
from solvers._limits import BatchSize, EpochCount


@dataclass
class TrainingConfig:
    """The parameters of the training loop. A subclass that sets a default must repeat the type.

    Attributes:
        epochs: The number of passes over the training split.
        batch_size: The number of puzzles per step.
        learning_rate: The peak learning rate of AdamW.
        weight_decay: The decoupled weight decay.
        anneal: Whether the learning rate warms up over the first 5% of the steps and decays to 0
            over the second half. If false, it is constant.
    """

    epochs: EpochCount
    batch_size: BatchSize
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    anneal: bool

    def compute_learning_rate(self, progress: float) -> float:
        """Return the learning rate after the fraction `progress` of all steps."""
        factor = min(progress / 0.05, 1, (1 - progress) / 0.5) if self.anneal else 1
        return self.learning_rate * factor
