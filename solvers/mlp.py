"""The MLP baseline of the Learn-VRF paper."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness import Description, Examples, Explanation, Problems, Runtime, Scores, Skip, Solver
from harness.core.layout import CANDIDATE_COUNT, Channel, Layout
from harness.core.parameters import NonNegativeFloat, PositiveFloat
from solvers._ablation import LayoutAblation, select_channels
from solvers._limits import (
    MAX_BATCH_UNIT_COUNT,
    MAX_WEIGHT_COUNT,
    BatchSize,
    EpochCount,
    LayerWidth,
    check_product,
)
from solvers._torch.config import TrainingConfig


@dataclass
class Mlp(TrainingConfig, Solver):
    """One MLP per channel predicts the missing panel (Hersche et al. 2023, Appendix A).

    Attributes:
        epochs: The number of passes over the training split.
        batch_size: The number of puzzles per step.
        learning_rate: The peak learning rate of AdamW.
        weight_decay: The decoupled weight decay.
        anneal: Whether the learning rate warms up and then decays to 0, or is constant.
        width: The number of units in each hidden layer.
        layout: Which of position and number get a network: "both", "position" or "neither".
        wide_rate: The maximum learning rate for a channel of more than 100 values.
    """

    epochs: EpochCount = 10
    batch_size: BatchSize = 128
    learning_rate: PositiveFloat = 8e-3
    weight_decay: NonNegativeFloat = 0.2
    anneal: bool = True
    width: LayerWidth = 200
    layout: LayoutAblation = "both"
    wide_rate: PositiveFloat = 1e-3

    def __post_init__(self) -> None:
        check_product(self, ("batch_size", "width"), MAX_BATCH_UNIT_COUNT)

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        channels = select_channels(train.problems.layout, self.layout)
        count = sum(_count_weights(train.problems.layout, c, self.width) for c in channels)
        if count > MAX_WEIGHT_COUNT:
            raise Skip(f"it would have {count:,} weights, and the limit is {MAX_WEIGHT_COUNT:,}")
        from solvers._torch.mlp import train_network

        # Both attribute names are stored in saved solvers.
        self.trained_for = _get_input_signature(train.problems.layout)
        self.networks = [train_network(channel, self, train, val, runtime) for channel in channels]

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        """Return the negative cross entropy of each candidate of `problems` with the prediction.

        It is averaged over the channels, and computed on the device of `runtime`.
        """
        scores = np.zeros((len(problems), CANDIDATE_COUNT))
        for channel, batch, log_pmfs in self._iterate_predictions(problems, runtime):
            values, probabilities = problems[batch].beliefs(channel).candidates
            log_probabilities = np.take_along_axis(log_pmfs[:, None], values - channel.low, axis=2)
            scores[batch] += (probabilities * log_probabilities).sum(axis=2)
        return scores / len(self.networks)

    def explain(self, problem: Problems, runtime: Runtime) -> list[Explanation]:
        explanations = []
        for channel, _, (log_pmf,) in self._iterate_predictions(problem, runtime):
            rule = f"network output, probability {np.exp(log_pmf.max()):.0%}"
            value = channel.format_value(channel.low + int(log_pmf.argmax()))
            explanations.append(Explanation(problem.layout.get_channel_name(channel), rule, value))
        return explanations

    def describe(self) -> Description:
        count = sum(array.size for weights in self.networks for array in weights.values())
        return Description(count, self.epochs, "predictive")

    def _iterate_predictions(
        self, problems: Problems, runtime: Runtime
    ) -> Iterator[tuple[Channel, slice, np.ndarray]]:
        """Yield a channel, a batch of `problems` and its predicted log-PMFs, (n, value)."""
        from solvers._torch.mlp import predict_log_pmfs

        if _get_input_signature(problems.layout) != self.trained_for:
            raise Skip("the channels, ranges or columns differ from those that it was trained for")
        channels = select_channels(problems.layout, self.layout)
        for channel, weights in zip(channels, self.networks, strict=True):
            for item in predict_log_pmfs(channel, self.width, weights, problems, runtime.device):
                yield channel, *item


def _count_weights(layout: Layout, channel: Channel, width: int) -> int:
    """Return the size of the weight matrices for `channel` of `layout`, with `width` units."""
    return width * ((layout.context_panel_count + 1) * channel.size + 2 * width)


def _get_input_signature(layout: Layout) -> list[list[int | str]]:
    """Return each channel's attribute, range and column count in `layout`, as storable lists."""
    return [[c.attribute, c.low, c.high, layout.columns] for c in layout.channels]
