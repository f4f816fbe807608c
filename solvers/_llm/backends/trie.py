"""Log-probabilities of many token sequences, with each shared prefix computed once.

The sequences form a trie. Its nodes go through the model in depth-first order, one window at a
time, as a single sequence: a node's position id is its depth, and it attends only to its ancestors.
Between windows, the key-value cache retains only the ancestors of the next window's first node.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import DynamicCache

from harness.core.problems import iterate_slices

WINDOW_SIZE = 256


class Tokens(NamedTuple):
    """The token `ids` of a text, which are scored from index `start` to the end."""

    ids: list[int]
    start: int


@dataclass
class _Node:
    token: int
    depth: int
    next_logprobs: dict[int, float] = field(default_factory=dict)  # by the token that is scored


def get_prefix_length(a: Sequence[int], b: Sequence[int]) -> int:
    """Return the length of the longest common prefix of `a` and `b`."""
    differences = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def compute_logprobs(model: Any, texts: Sequence[Tokens]) -> tuple[list[list[float]], list[int]]:
    """Score `texts` with the causal language model `model`.

    Returns:
        For each text, log p(token | preceding tokens) of its scored tokens; and for each text, the
        number of nodes that it added to the trie.
    """
    nodes: list[_Node] = []
    lookups: list[list[tuple[_Node, int]]] = [[] for _ in texts]  # (preceding node, scored token)
    node_counts = [0] * len(texts)
    path: list[_Node] = []  # the nodes of the previous text
    previous_inputs: list[int] = []
    for index in sorted(range(len(texts)), key=lambda i: texts[i].ids):
        ids, start = texts[index]
        inputs = ids[:-1]  # the last token predicts nothing
        shared_count = get_prefix_length(previous_inputs, inputs)
        new_nodes = [_Node(inputs[depth], depth) for depth in range(shared_count, len(inputs))]
        nodes += new_nodes
        path[shared_count:] = new_nodes
        node_counts[index], previous_inputs = len(new_nodes), inputs
        lookups[index] = list(zip(path[start - 1 :], ids[start:], strict=True))
        for node, token in lookups[index]:
            node.next_logprobs[token] = np.nan
    _evaluate_nodes(model, nodes)
    return [[node.next_logprobs[token] for node, token in pairs] for pairs in lookups], node_counts


@torch.inference_mode()
def _evaluate_nodes(model: Any, nodes: list[_Node]) -> None:
    """Fill in the `next_logprobs` of all `nodes`, which are in depth-first order."""
    cache: Any = DynamicCache()
    # By depth, the cache index of the latest node. In depth-first order, these are the ancestors.
    path = np.zeros(len(nodes), int)
    for window in (nodes[indices] for indices in iterate_slices(len(nodes), WINDOW_SIZE)):
        cache_length = window[0].depth
        ancestors = torch.tensor(path[:cache_length], device=model.device)
        for layer in cache.layers:
            layer.keys, layer.values = layer.keys[:, :, ancestors], layer.values[:, :, ancestors]
        path[:cache_length] = range(cache_length)
        is_masked = np.ones((len(window), cache_length + len(window)), bool)
        for index, node in enumerate(window):
            path[node.depth] = cache_length + index
            is_masked[index, path[: node.depth + 1]] = False
        mask = torch.zeros((1, 1, *is_masked.shape), dtype=model.dtype)
        mask.masked_fill_(torch.from_numpy(is_masked), torch.finfo(model.dtype).min)
        scored = [index for index, node in enumerate(window) if node.next_logprobs]
        logits = model(
            input_ids=torch.tensor([[node.token for node in window]], device=model.device),
            position_ids=torch.tensor([[node.depth for node in window]], device=model.device),
            attention_mask=mask.to(model.device),
            cache=cache,
            use_cache=True,
            logits_to_keep=torch.tensor(scored, dtype=torch.long, device=model.device),
        ).logits[0]
        for index, distribution in zip(scored, logits.float().log_softmax(-1).cpu(), strict=True):
            logprobs = window[index].next_logprobs
            logprobs.update(zip(logprobs, distribution[list(logprobs)].tolist(), strict=True))
