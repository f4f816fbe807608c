"""Learn-VRF without optimizations: 1024-wide vectors, direct convolution, one formula at a time.

This is the speed baseline. It has the cost structure of the paper's released code without that
code's data loading. Its times are CPU seconds on one thread, extrapolated from a few batches.
"""

import statistics
import time

import torch
from torch import Tensor
from torch.nn import functional

BLOCK_COUNT, BLOCK_LENGTH, RULE_COUNT, BATCH_SIZE, CHANNEL_COUNT = 4, 256, 5, 4, 3
# For each row, the inputs of its formula. Input 8 is the identity.
ROW_INPUTS = ([0, 1, 3, 4, 5, 6, 7, 8], [0, 1, 2, 3, 4, 6, 7, 8], list(range(9)))


def unbind(x: Tensor, key: Tensor) -> Tensor:
    """Return the blockwise circular correlation of `x` with `key`, both (n, block, cell)."""
    wrapped = torch.cat([x, x[..., :-1]], -1).flatten(0, 1)[None]
    filters = key.flatten(0, 1)[:, None]
    return functional.conv1d(wrapped, filters, groups=len(x) * BLOCK_COUNT).view_as(x)


def bind(x: Tensor, y: Tensor) -> Tensor:
    """Return the blockwise circular convolution of `x` and `y`."""
    return unbind(x, y.flip(-1).roll(1, -1))


def predict_panel(logits: Tensor, panels: Tensor) -> Tensor:
    """Return the prediction of the formula with `logits` from `panels` (eq. 2 to 4)."""
    a, b, c, d, e, f = (torch.einsum("p,npkl->nkl", term.softmax(0), panels) for term in logits)
    return unbind(bind(bind(a, b), c), bind(bind(d, e), f)).flatten(1)


def compute_channel_loss(logits: list[list[Tensor]]) -> Tensor:
    """Return the loss of the rules with `logits` on one channel of a random batch (eq. 6, 8, 9)."""
    values = torch.randint(10, (BATCH_SIZE, 10))
    values[:, 8] = 0
    cells = values[..., None] * torch.tensor([1, 3, 5, 7])
    vectors = functional.one_hot(cells, BLOCK_LENGTH).float()
    targets = vectors[:, [2, 5, 9]].flatten(2)
    rows = [
        [predict_panel(rule[row], vectors[:, inputs]) for row, inputs in enumerate(ROW_INPUTS)]
        for rule in logits
    ]
    predictions = torch.stack([torch.stack(rule_rows, 1) for rule_rows in rows])
    cosines = torch.cosine_similarity(predictions, targets[None], dim=-1)
    confidence = (cosines.mean(-1) / 0.01).softmax(0)
    estimates = (predictions * confidence[..., None, None]).sum(0)
    return 1 - torch.cosine_similarity(estimates, targets, dim=-1).mean()


def time_dense_baseline(puzzle_count: int, train: bool, batch_count: int = 8) -> float:
    """Return the CPU seconds of one epoch (if `train`) or of scoring, on `puzzle_count` puzzles.

    The time is extrapolated from the median of `batch_count` batches of center puzzles.
    """
    torch.set_num_threads(1)
    torch.manual_seed(0)
    logits = [
        [torch.randn(6, len(inputs), requires_grad=True) for inputs in ROW_INPUTS]
        for _ in range(RULE_COUNT)
    ]
    optimizer = torch.optim.Adam([w for rule in logits for w in rule], lr=0.1)
    durations = []
    for _ in range(batch_count):
        start = time.process_time()
        with torch.set_grad_enabled(train):
            loss = torch.stack([compute_channel_loss(logits) for _ in range(CHANNEL_COUNT)]).mean()
        if train:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        durations.append(time.process_time() - start)
    return statistics.median(durations) * puzzle_count / BATCH_SIZE
