"""Learn-VRF in plain torch: python -m harness run --solvers examples/learn_vrf.py --tasks id/center

This is the model of the built-in `vrf`, written to be read and modified. Equation numbers are those
of Hersche et al. 2023. Scores and loss are differentiable with respect to the weights and the PMFs,
so a perception network can be trained through them. It runs on the CPU.

A vector is a sparse block code of 4 blocks of 256 cells, flattened to d = 1024.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, one_hot

from harness import Channel, Description, Examples, Problems, Runtime, Scores, Skip, Solver

BLOCK_LENGTH = 256
BASE_CELLS = torch.tensor([1, 77, 131, 203])  # the nonzero cell of the code of 1, in each block
LAST_PANELS = [2, 5, 8]  # the index of each row's last panel
TERM_COUNT = 6
INPUT_COUNT = 9  # the 8 context panels, then the identity


def to_spectrum(vectors: Tensor) -> Tensor:
    """Return the Fourier transform of each block: (..., d) -> (..., block, frequency)."""
    return torch.fft.rfft(vectors.unflatten(-1, (-1, BLOCK_LENGTH)))


def bind(*vectors: Tensor) -> Tensor:
    """Return the blockwise circular convolution ⊛ of `vectors`, which adds their values."""
    return torch.fft.irfft(math.prod(map(to_spectrum, vectors))).flatten(-2)


def unbind(x: Tensor, y: Tensor) -> Tensor:
    """Return the blockwise circular correlation `x` ⊗ `y`, which subtracts the value of `y`."""
    return torch.fft.irfft(to_spectrum(x) * to_spectrum(y).conj()).flatten(-2)


def bundle(weights: Tensor, vectors: Tensor) -> Tensor:
    """Return the sum of `vectors`, (..., k, d), times `weights`, (..., k): (..., d)."""
    return torch.einsum("...k,...kd->...d", weights, vectors)


def encode_values(values: Tensor) -> Tensor:
    """Return the fractional power code of integer `values`: (...) -> (..., d)."""
    return one_hot(values[..., None] * BASE_CELLS % BLOCK_LENGTH, BLOCK_LENGTH).flatten(-2).float()


def encode_pmfs(pmfs: Tensor, channel: Channel) -> Tensor:
    """Return the vectors of `pmfs` over `channel` (eq. 1): (n, panel, value) -> (n, panel, d)."""
    return bundle(pmfs, encode_values(torch.arange(channel.low, channel.high + 1)))


def compute_weights(logits: Tensor) -> Tensor:
    """Return the softmax of `logits`, (rule, row, term, input), over the inputs (eq. 4)."""
    is_target = torch.zeros(3, 1, INPUT_COUNT, dtype=torch.bool)
    is_target[[0, 1], :, LAST_PANELS[:2]] = True  # a formula may not read the panel it predicts
    return logits.masked_fill(is_target, -math.inf).softmax(-1)


def predict_panels(weights: Tensor, context: Tensor) -> Tensor:
    """Return each rule's prediction of each row's last panel: (n, 8, d) -> (n, rule, row, d)."""
    identity = encode_values(torch.zeros(len(context), 1, dtype=torch.long))
    inputs = torch.cat([context, identity], dim=1)
    terms = bundle(weights, inputs[:, None, None, None]).unbind(-2)  # eq. 3
    half = len(terms) // 2
    return unbind(bind(*terms[:half]), bind(*terms[half:]))  # eq. 2


def compute_confidence(predictions: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """Return the rule probabilities, (n, rule), from `targets` of 2 rows (eq. 5) or 3 (eq. 6).

    The cosines are averaged over the rows, as in the paper's code.
    """
    cosines = cosine_similarity(predictions[:, :, : targets.shape[1]], targets[:, None], dim=-1)
    return (cosines.mean(-1) / temperature).softmax(-1)


def estimate_panels(predictions: Tensor, confidence: Tensor, rules: Tensor | None) -> Tensor:
    """Return the `predictions` of `rules` (eq. 7), or their weighted mean (eq. 8): (n, row, d)."""
    if rules is not None:
        return predictions[torch.arange(len(rules)), rules]
    return bundle(confidence[:, None], predictions.transpose(1, 2))


def score_candidates(
    weights: Tensor, context: Tensor, candidates: Tensor, temperature: float, sampling: bool = False
) -> Tensor:
    """Return the cosines of `candidates`, (n, 8, d), with the estimate of the missing panel."""
    predictions = predict_panels(weights, context)
    confidence = compute_confidence(predictions, context[:, LAST_PANELS[:2]], temperature)
    rules = confidence.argmax(-1) if sampling else None
    estimates = estimate_panels(predictions, confidence, rules)
    return cosine_similarity(estimates[:, -1:], candidates, dim=-1)


def compute_loss(
    weights: Tensor, matrices: Tensor, temperature: float, uniforms: Tensor | None = None
) -> Tensor:
    """Return the loss on complete `matrices`, (n, 9, d) (eq. 9).

    With `uniforms`, (n,) random numbers in [0, 1), one rule per matrix is sampled by confidence.
    """
    predictions, targets = predict_panels(weights, matrices[:, :-1]), matrices[:, LAST_PANELS]
    confidence = compute_confidence(predictions, targets, temperature)
    thresholds = confidence.cumsum(-1)[:, :-1]
    rules = None if uniforms is None else (thresholds <= uniforms[:, None]).sum(-1)
    estimates = estimate_panels(predictions, confidence, rules)
    return 1 - cosine_similarity(estimates, targets, dim=-1).mean()


@dataclass
class TorchVRF(Solver):
    """Learn-VRF in plain torch, trained by autograd.

    Attributes:
        rules: The number of rules.
        restarts: The number of random initializations; the best on validation is selected.
        epochs: The number of epochs per restart.
        epoch_size: The maximum number of training puzzles that one epoch samples.
        selection: "weighted" averages the rules by confidence (eq. 8); "sampling" uses one (eq. 7).
        learning_rate: Adam's learning rate.
        batch_size: The number of puzzles per Adam step.
        temperature: The softmax temperature of the rule confidence.
    """

    rules: int = 5
    restarts: int = 4
    epochs: int = 1
    epoch_size: int = 1500
    selection: Literal["weighted", "sampling"] = "weighted"
    learning_rate: float = 0.1
    batch_size: int = 4
    temperature: float = 0.01

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        require_supported_layout(train.problems)
        torch.manual_seed(runtime.seed)
        val = val if len(val) else train
        trials = [self.train_weights(train) for _ in range(self.restarts)]
        picks = [self.score_problems(weights, val.problems).argmax(-1) for weights in trials]
        best_index = np.argmax([(pick == val.answers).mean() for pick in picks])
        self.weights = trials[best_index].numpy()  # an array, so that `harness.save` can store it

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        require_supported_layout(problems)
        return self.score_problems(torch.tensor(self.weights), problems)

    def describe(self) -> Description:
        parameter_count = self.rules * TERM_COUNT * (3 * INPUT_COUNT - 2)  # 2 inputs are masked
        return Description(parameter_count, self.epochs, "predictive")

    def train_weights(self, train: Examples) -> Tensor:
        """Return the weights of one restart on `train`. All channels share them."""
        logits = torch.randn(self.rules, 3, TERM_COUNT, INPUT_COUNT, requires_grad=True)
        optimizer = torch.optim.Adam([logits], lr=self.learning_rate)
        for _ in range(self.epochs):
            for indices in torch.randperm(len(train))[: self.epoch_size].split(self.batch_size):
                batch, channels = train[indices.numpy()], train.problems.channels
                pmfs = [torch.tensor(batch.matrices(c).to_pmf(c)) for c in channels]
                matrices = torch.cat(list(map(encode_pmfs, pmfs, channels)))
                uniforms = torch.rand(len(matrices)) if self.selection == "sampling" else None
                loss = compute_loss(compute_weights(logits), matrices, self.temperature, uniforms)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        return compute_weights(logits).detach()

    def score_problems(self, weights: Tensor, problems: Problems) -> Scores:
        """Return the cosines of the candidates of `problems`, summed over the channels: (n, 8)."""
        scores, sampling = torch.zeros(len(problems), 8), self.selection == "sampling"
        for indices, batch in problems.iterate_batches(16):
            for channel in problems.channels:
                vectors = [encode_pmfs(torch.tensor(p), channel) for p in batch.pmfs(channel)]
                scores[indices] += score_candidates(weights, *vectors, self.temperature, sampling)
        return scores.numpy()


def require_supported_layout(problems: Problems) -> None:
    """Raise Skip unless `problems` have 3 columns, and levels whose codes are distinct."""
    layout = problems.layout
    if layout.columns != 3 or any(item.high >= BLOCK_LENGTH for item in layout.attributes):
        raise Skip(f"it needs rows of 3 panels and levels below {BLOCK_LENGTH}")
