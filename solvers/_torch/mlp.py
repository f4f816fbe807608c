"""The MLP of one channel (Hersche et al. 2023, Appendices A and B)."""

import math
from collections.abc import Iterator
from copy import copy
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from harness import Channel, Examples, Problems, Runtime
from solvers._torch.trainer import Objective, StateDict, Trainer, initialize_network, load_network

if TYPE_CHECKING:
    from solvers.mlp import Mlp

MAX_DENSE_INPUT_SIZE = 200  # above it, summing rows of the first layer is faster than a product
EVAL_BATCH_SIZE = 1024
WIDE_CHANNEL_SIZE = 100  # with more values, each is so rare that a network soon overfits
OVERFIT_LOSS_MARGIN = 0.2  # nats of validation loss above the minimum that end such a training


class MlpNetwork(nn.Module):
    """Three hidden layers of `width` units, from the context's PMFs to the missing panel's.

    The input is `panel_count` PMFs over `value_count` values. The layers are bare tensors, because
    at this size module calls would take a fifth of a step.
    """

    def __init__(self, panel_count: int, value_count: int, width: int) -> None:
        super().__init__()
        self.input_layer = _make_linear(panel_count * value_count, width)
        self.layers = [
            (*map(nn.Parameter, (torch.ones(width), torch.zeros(width))), *_make_linear(width, n))
            for n in (width, width, value_count)
        ]
        # The name `tensors` is stored in saved solvers.
        self.tensors = nn.ParameterList(chain(self.input_layer, *self.layers))

    def forward(self, probabilities: Tensor, indices: Tensor | None = None) -> Tensor:
        """Return log-PMFs, (n, value), for `probabilities`: dense, or the entries at `indices`."""
        weight, bias = self.input_layer
        if indices is None:
            x = torch.addmm(bias, probabilities, weight)
        else:
            x = bias + embedding_bag(indices, weight, per_sample_weights=probabilities, mode="sum")
        for gain, shift, weight, bias in self.layers:
            x = torch.addmm(bias, torch.layer_norm(x, gain.shape, gain, shift).relu_(), weight)
        return x.log_softmax(dim=1)


def _make_linear(input_size: int, output_size: int) -> tuple[nn.Parameter, nn.Parameter]:
    bound = 1 / math.sqrt(input_size)
    weight = torch.empty(input_size, output_size).uniform_(-bound, bound)
    return nn.Parameter(weight), nn.Parameter(torch.zeros(output_size))


def _encode_context(problems: Problems, channel: Channel) -> list[np.ndarray]:
    """Return the arguments of `MlpNetwork.forward` for `problems` on `channel`, each (n, input)."""
    context, n = problems.beliefs(channel).context, len(problems)
    offsets = channel.size * np.arange(problems.layout.context_panel_count)
    if len(offsets) * channel.size <= MAX_DENSE_INPUT_SIZE:
        arrays: list[np.ndarray] = [context.to_pmf(channel)]
    else:
        arrays = [context.probabilities, offsets[:, None] + context.values - channel.low]
    return [array.reshape(n, math.prod(array.shape[1:])).copy() for array in arrays]


def train_network(
    channel: Channel, config: "Mlp", train: Examples, val: Examples, runtime: Runtime
) -> StateDict:
    """Return the weights for `channel` under `config` and `runtime`, from `train` and `val`."""
    panel_count, device = train.problems.layout.context_panel_count, runtime.device
    build = partial(MlpNetwork, panel_count, channel.size, config.width)
    network = initialize_network(build, runtime.seed).to(device)

    def make_objective(examples: Examples) -> Objective:
        values, probabilities = (array[:, -1] for array in examples.matrices(channel))
        arrays = values - channel.low, probabilities, *_encode_context(examples.problems, channel)

        def compute_cross_entropy(indices: np.ndarray) -> Tensor:
            support, target, *inputs = (torch.from_numpy(a[indices]).to(device) for a in arrays)
            return (network(*inputs).gather(1, support) * target).sum() / -len(indices)

        return Objective(compute_cross_entropy, len(examples), EVAL_BATCH_SIZE)

    max_loss_increase = math.inf
    if channel.size > WIDE_CHANNEL_SIZE:
        config, max_loss_increase = copy(config), OVERFIT_LOSS_MARGIN
        config.learning_rate = min(config.learning_rate, config.wide_rate)
    trainer = Trainer(network, config, runtime.seed)
    return trainer.fit(make_objective(train), make_objective(val), None, max_loss_increase)


def predict_log_pmfs(
    channel: Channel, width: int, weights: StateDict, problems: Problems, device: str
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield each batch of `problems` and the log-PMFs of its missing panels, (n, value).

    The network of `channel` has `width` and `weights`, and runs on `device`.
    """
    build = partial(MlpNetwork, problems.layout.context_panel_count, channel.size, width)
    network = load_network(build, weights, device)
    for indices, batch in problems.iterate_batches(EVAL_BATCH_SIZE):
        inputs = (torch.from_numpy(array).to(device) for array in _encode_context(batch, channel))
        yield indices, network(*inputs).cpu().numpy()
