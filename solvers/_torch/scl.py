"""The network of the Scattering Compositional Learner (Wu et al. 2020)."""

from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from harness import CANDIDATE_COUNT, Examples, Problems, Runtime, Scores
from solvers._torch.config import TrainingConfig
from solvers._torch.trainer import Objective, StateDict, Trainer, initialize_network, load_network

MAP_COUNT = 32
FEATURE_COUNT = 80
GROUP_COUNT = 10
RELATION_COUNT = 5
BETA2 = 0.98  # a short training needs a fast decay of the early second moments
# Saved solvers store the names of submodules. These three are stored under another name.
_STORED_NAMES = {"convolutions": "maps", "output_head": "verdict", "branch": "change"}


def _make_mlp(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(True))]
    return nn.Sequential(*layers[:-1])


def _make_convolution(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(out_channels), nn.ReLU(True))


class _ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU(True), nn.Linear(width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class SclNetwork(nn.Module):
    """The object, attribute and relation networks, for images of `size` x `size` pixels."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.convolutions = nn.Sequential(
            _make_convolution(1, 16, stride=2),
            _make_convolution(16, 16),
            _make_convolution(16, 32),
            nn.Conv2d(32, MAP_COUNT, 3, padding=1, bias=False),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        # The last batch norm follows the memory format change, which would slow its gradient.
        self.objects = nn.Sequential(
            nn.BatchNorm1d(MAP_COUNT),
            nn.ReLU(True),
            nn.Linear(((size + 1) // 2) ** 2, FEATURE_COUNT),
            nn.ReLU(True),
            _ResidualBlock(FEATURE_COUNT),
        )
        group_size, head_size = FEATURE_COUNT // GROUP_COUNT, FEATURE_COUNT * RELATION_COUNT
        self.attribute = _make_mlp(MAP_COUNT * group_size, 128, group_size)
        self.attributes = _ResidualBlock(FEATURE_COUNT)
        self.relation = _make_mlp(9, 64, 32, RELATION_COUNT)
        self.output_head = nn.Sequential(_ResidualBlock(head_size), nn.Linear(head_size, 1))

    def encode_images(self, images: Tensor) -> Tensor:
        """Return the features of `images`: (m, size, size) -> (m, feature).

        One shared MLP is applied to each group of the feature maps.
        """
        inverted = 1 - images[:, None] / 255
        objects = self.objects(self.convolutions(inverted).flatten(2).contiguous())
        groups = objects.unflatten(2, (GROUP_COUNT, -1)).transpose(1, 2).flatten(2)
        return self.attributes(self.attribute(groups).flatten(1))

    def score_candidates(self, context: Tensor, candidates: Tensor) -> Tensor:
        """Return logits, (n, 8), from the features of `context` and `candidates`, (n, 8, feature).

        One shared MLP is applied to each feature across the nine panels.
        """
        contexts = context[:, None].expand(-1, CANDIDATE_COUNT, -1, -1)
        matrices = torch.cat([contexts.transpose(2, 3), candidates[..., None]], dim=3)
        return self.output_head(self.relation(matrices).flatten(2))[..., 0]

    def forward(self, problems: Problems) -> Tensor:
        """Return the logits of `problems`, (n, 8). Each distinct panel is encoded once."""
        to_tensor = partial(torch.as_tensor, device=next(self.parameters()).device)
        images, index = problems.distinct_images(self.size)
        features = self.encode_images(to_tensor(images))
        panels = (functional.embedding(to_tensor(part), features) for part in index)
        # Rounding can depend on a row's index in a matrix product, and equal candidates must tie.
        first_equal = (index.candidates[:, :, None] == index.candidates[:, None]).argmax(axis=2)
        return self.score_candidates(*panels).gather(1, to_tensor(first_equal))


def _get_eval_batch_size(size: int) -> int:
    """Return the batch size that keeps the memory constant across images of side `size`."""
    return max(1, 2**16 // max(size, 16) ** 2)


def _rename_modules(weights: StateDict, names: dict[str, str]) -> StateDict:
    """Return `weights` with `names` applied to each part of its dotted keys."""
    return {".".join(names.get(n, n) for n in key.split(".")): w for key, w in weights.items()}


def count_parameters(size: int) -> int:
    """Return the number of trainable parameters for images of side `size`."""
    return sum(p.numel() for p in initialize_network(partial(SclNetwork, size), 0).parameters())


def train_network(
    size: int, config: TrainingConfig, train: Examples, val: Examples, runtime: Runtime
) -> StateDict:
    """Return the stored weights for `size` under `config` and `runtime`, from `train` and `val`."""
    network = initialize_network(partial(SclNetwork, size), runtime.seed).to(runtime.device)

    def make_objective(examples: Examples) -> Objective:
        problems, answers = examples.problems, torch.tensor(examples.answers, device=runtime.device)
        return Objective(
            lambda indices: functional.cross_entropy(network(problems[indices]), answers[indices]),
            len(examples),
            _get_eval_batch_size(size),
        )

    trainer = Trainer(network, config, runtime.seed, BETA2)
    weights = trainer.fit(make_objective(train), make_objective(val), runtime.checkpoints)
    return _rename_modules(weights, _STORED_NAMES)


def compute_logits(size: int, weights: StateDict, problems: Problems, device: str) -> Scores:
    """Return the logits of `problems`, (n, 8), for `size` and the stored `weights`, on `device`."""
    weights = _rename_modules(weights, {stored: name for name, stored in _STORED_NAMES.items()})
    network = load_network(partial(SclNetwork, size), weights, device)
    logits = np.empty((len(problems), CANDIDATE_COUNT), np.float32)
    for indices, batch in problems.iterate_batches(_get_eval_batch_size(size)):
        logits[indices] = network(batch).cpu().numpy()
    return logits
