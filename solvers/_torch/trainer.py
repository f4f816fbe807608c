"""The training loop of the torch solvers: AdamW, model selection on validation, checkpoints."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.adamw import adamw

from harness.core.problems import iterate_slices
from harness.utils.atomic_write import open_atomic
from solvers._torch.config import TrainingConfig

ModuleT = TypeVar("ModuleT", bound=nn.Module)
StateDict = dict[str, NDArray[np.generic]]
Indices = NDArray[np.int64]

CHECKPOINT_VERSION = 1
# The functional form, because torch.optim's classes import all of torch's compiler.
_apply_adamw = partial(adamw, fused=True, amsgrad=False, beta1=0.9, eps=1e-8, maximize=False)


class Objective(NamedTuple):
    """The loss on one split of `size` puzzles.

    Attributes:
        compute_loss: Maps puzzle indices to their mean loss.
        eval_batch_size: The number of puzzles per call during validation.
    """

    compute_loss: Callable[[Indices], Tensor]
    size: int
    eval_batch_size: int


def initialize_network(build: Callable[[], ModuleT], seed: int) -> ModuleT:
    """Return `build()` initialized from `seed`, without changing torch's global random state."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def load_network(build: Callable[[], ModuleT], weights: StateDict, device: str) -> ModuleT:
    """Return `build()` with `weights`, on `device`, in evaluation mode and without gradients."""
    network = initialize_network(build, 0)
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network.to(device).eval().requires_grad_(False)


def _split_batches(indices: Indices, batch_size: int) -> list[Indices]:
    return [indices[batch] for batch in iterate_slices(len(indices), batch_size)]


class Trainer:
    """The state of a training run, which a checkpoint restores exactly.

    Args:
        network: The module to train in place.
        config: The training parameters.
        seed: The seed of each epoch's puzzle order.
        beta2: The decay rate of AdamW's second moments.
    """

    def __init__(
        self, network: nn.Module, config: TrainingConfig, seed: int, beta2: float = 0.999
    ) -> None:
        self.network, self.config, self.seed, self.beta2 = network, config, seed, beta2
        self.parameters: list[Tensor] = list(network.parameters())
        self.first_moments = [torch.zeros_like(p) for p in self.parameters]
        self.second_moments = [torch.zeros_like(p) for p in self.parameters]
        self.step_counts = [p.new_zeros(()) for p in self.parameters]
        self.best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        self.loss, self.best_loss = torch.tensor(math.inf), torch.tensor(math.inf)
        self.epoch = torch.tensor(0)  # the number of completed epochs

    def fit(
        self,
        train: Objective,
        val: Objective,
        checkpoints: Path | None = None,
        max_loss_increase: float = math.inf,
    ) -> StateDict:
        """Return the weights with the lowest loss on `val`, or the last weights if it is empty.

        Training on `train` stops early once that loss exceeds its minimum by `max_loss_increase`.
        It resumes from the directory `checkpoints`, and writes to it after each epoch.
        """
        checkpoint = checkpoints and checkpoints / f"training-v{CHECKPOINT_VERSION}.npz"
        if checkpoint and checkpoint.exists():
            with np.load(checkpoint, allow_pickle=False) as arrays:
                for tensor, array in zip(self._list_state_tensors(), arrays.values(), strict=True):
                    tensor.copy_(torch.from_numpy(array))
        while self.epoch < self.config.epochs and self.loss <= self.best_loss + max_loss_increase:
            with _flush_denormals():
                self._train_epoch(train)
                self._validate_epoch(val)
            self.epoch += 1
            if checkpoint:
                with open_atomic(checkpoint) as file:
                    np.savez(file, *(tensor.cpu().numpy() for tensor in self._list_state_tensors()))
        return {name: value.cpu().contiguous().numpy() for name, value in self.best_weights.items()}

    def _train_epoch(self, train: Objective) -> None:
        self.network.train()
        epoch = int(self.epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(train.size)
        batches = _split_batches(order, self.config.batch_size)
        for step, indices in enumerate(batches, start=epoch * len(batches)):
            progress = (step + 0.5) / (self.config.epochs * len(batches))
            train.compute_loss(indices).backward()
            self._update_parameters(self.config.compute_learning_rate(progress))

    def _update_parameters(self, learning_rate: float) -> None:
        gradients = [cast(Tensor, parameter.grad) for parameter in self.parameters]
        state: tuple = self.first_moments, self.second_moments, [], self.step_counts
        options: dict[str, Any] = {"beta2": self.beta2, "weight_decay": self.config.weight_decay}
        _apply_adamw(self.parameters, gradients, *state, lr=learning_rate, **options)
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def _validate_epoch(self, val: Objective) -> None:
        self.network.eval()
        batches = _split_batches(np.arange(val.size), val.eval_batch_size)
        total = sum(val.compute_loss(indices).item() * len(indices) for indices in batches)
        if not math.isfinite(total):
            raise FloatingPointError(f"validation loss diverged to {total}: lower learning_rate")
        self.loss.fill_(total / max(val.size, 1))
        if self.loss <= self.best_loss:
            self.best_loss.copy_(self.loss)
            for name, value in self.network.state_dict().items():
                self.best_weights[name].copy_(value)

    def _list_state_tensors(self) -> list[Tensor]:
        """Return the tensors of a checkpoint, in their stored order."""
        weights = [*self.network.state_dict().values(), *self.best_weights.values()]
        progress = [self.loss, self.best_loss, self.epoch]
        return [*weights, *self.first_moments, *self.second_moments, *self.step_counts, *progress]


@contextmanager
def _flush_denormals() -> Iterator[None]:
    """Flush denormals to 0: the moments of a rare input decay into them, which slows many CPUs."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
