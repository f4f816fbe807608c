"""A torch plugin: python -m harness run --solvers examples/torch_net.py"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from harness import Examples, Problems, Runtime, Scores, Skip, Solver

MAX_VALUE_COUNT = 1000  # per panel; I-RAVEN has at most 544


def count_values(problems: Problems) -> int:
    """Return the total length of one panel's dense PMFs in `problems`."""
    return sum(channel.size for channel in problems.channels)


def compute_logits(network: nn.Module, problems: Problems, device: str) -> torch.Tensor:
    """Return the logits of `network` on `device` for the candidates of `problems`, (n, 8)."""
    # The PMFs of all channels are concatenated: (n, panel, value).
    parts = zip(*(problems.pmfs(channel) for channel in problems.channels), strict=True)
    context, candidates = (torch.as_tensor(np.dstack(part), device=device) for part in parts)
    return (network(context.flatten(1))[:, None] * candidates).sum(dim=-1)


@dataclass
class TorchNet(Solver):
    """One hidden layer maps the context to a logit for each value of the missing panel.

    Attributes:
        width: The number of hidden units.
        epochs: The number of passes over the training split.
    """

    width: int = 256
    epochs: int = 5

    def build_network(self, problems: Problems, device: str) -> nn.Module:
        """Return an untrained network for the layout of `problems`, on `device`."""
        if (size := count_values(problems)) > MAX_VALUE_COUNT:
            raise Skip(f"dense PMFs over {size} values exceed its limit of {MAX_VALUE_COUNT}")
        hidden = nn.Linear(problems.layout.context_panel_count * size, self.width)
        return nn.Sequential(hidden, nn.ReLU(), nn.Linear(self.width, size)).to(device)

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        torch.manual_seed(runtime.seed)
        network = self.build_network(train.problems, runtime.device)
        optimizer = torch.optim.Adam(network.parameters(), lr=0.01, fused=True)
        for _ in range(self.epochs):
            for indices in torch.randperm(len(train)).split(128):
                batch = train[indices.numpy()]
                logits = compute_logits(network, batch.problems, runtime.device)
                answers = torch.tensor(batch.answers, device=runtime.device)
                optimizer.zero_grad()
                nn.functional.cross_entropy(logits, answers).backward()
                optimizer.step()
        # Only arrays and strings, so that the fitted solver can be saved without pickle.
        self.weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        self.trained_on = train.problems.layout.name

    @torch.no_grad()
    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        network = self.build_network(problems, runtime.device)
        has_same_shape = network[0].weight.shape == self.weights["0.weight"].shape
        if problems.layout.name != self.trained_on or not has_same_shape:
            raise Skip(f"it was trained on another layout ({self.trained_on})")
        network.load_state_dict({name: torch.tensor(value) for name, value in self.weights.items()})
        batches = problems.iterate_batches(1024)
        logits = [compute_logits(network, batch, runtime.device) for _, batch in batches]
        return torch.cat(logits).cpu().numpy()
