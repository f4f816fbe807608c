"""A Hugging Face model in this process."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import cached_file, logging

from harness import InputError, Skip
from harness.core.problems import iterate_slices
from solvers._llm.backends.base import Backend, Reply, ReplyCallback, Request
from solvers._llm.backends.trie import WINDOW_SIZE, Tokens, compute_logprobs, get_prefix_length

BATCH_SIZE = 512


class HuggingFaceBackend(Backend):
    """A causal language model.

    Args:
        name: A hub id or a directory.
        dtype: The type of the weights.
        device: The torch device.
        revision: For a directory, the result of `get_directory_revision`.
    """

    method = "local"

    def __init__(self, name: str, dtype: str, device: str, revision: str | None = None) -> None:
        logging.disable_progress_bar()
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load {name} as a causal language model: {error}") from error
        self.model, self.parameter_count = model.to(device).eval(), model.num_parameters()
        if device == "cpu" and dtype == "float32" and torch.backends.mkldnn.is_available():
            _replace_linear_layers(model)
        if revision is None:  # a hub model is cached in a directory named after its commit
            config_path = cached_file(name, "config.json", local_files_only=True)
            revision = Path(str(config_path)).parent.name
        self.served_model = f"{revision} on {device}"
        config = model.config.get_text_config()
        limits = ("max_position_embeddings", "sliding_window", "attention_chunk_size")
        self._max_length = min(getattr(config, limit, None) or np.inf for limit in limits)
        self._check_prefix_sharing(name)

    def send_requests(self, requests: Sequence[Request], on_reply: ReplyCallback) -> None:
        requests = sorted(requests)  # adjacent requests then share the longest prefixes
        for batch in iterate_slices(len(requests), BATCH_SIZE):
            logprobs, counts = compute_logprobs(self.model, self._tokenize_batch(requests[batch]))
            if not np.isfinite(np.concatenate(logprobs)).all():
                raise FloatingPointError("the model's logits overflowed: use dtype=float32")
            on_reply(dict(zip(requests[batch], map(Reply, logprobs, counts), strict=True)))

    def _tokenize_batch(self, requests: Sequence[Request]) -> list[Tokens]:
        """Tokenize each whole text, to be scored from the first token that its prompt lacks."""
        prompts = list({request.prompt for request in requests})
        prompt_ids = dict(zip(prompts, self.tokenizer(prompts).input_ids, strict=True))
        text_ids = self.tokenizer([r.prompt + r.continuation for r in requests]).input_ids
        if (length := max(map(len, text_ids))) > self._max_length:
            raise Skip(f"a prompt has {length} tokens, and the model attends to {self._max_length}")
        pairs = zip(requests, text_ids, strict=True)
        return [Tokens(ids, get_prefix_length(prompt_ids[r.prompt], ids)) for r, ids in pairs]

    @torch.inference_mode()
    def _check_prefix_sharing(self, name: str) -> None:
        """Reject a model that ignores position ids or the mask (ALiBi, state-space models)."""
        ids = self.tokenizer("row 1: 1, 2, 3; row 2: 4, 5, 6;").input_ids
        # These share 4 tokens with `ids` and sort first, so the rest of `ids` is in a later window.
        fillers = [Tokens([*ids[:4], 0, i, *[0] * 8], 4 + 9) for i in range(WINDOW_SIZE // 8 - 1)]
        text = torch.tensor(ids, device=self.model.device)
        logits = self.model(text[None]).logits[0, :-1].float()
        expected = logits.log_softmax(-1).gather(1, text[1:, None])[:, 0].tolist()
        message = (
            f"{name} gives different scores when prompts share a prefix, so backend=local cannot "
            "run it: serve it with vLLM or llama-server, and set base_url"
        )
        try:
            actual = compute_logprobs(self.model, [Tokens(ids, 1), *fillers])[0][0]
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(message) from error
        tolerance = 0.01 if self.model.dtype == torch.float32 else 0.5
        if not np.allclose(actual, expected, atol=tolerance):
            raise InputError(message)


class OneDnnLinear(torch.nn.Module):
    """The float32 layer `linear` as torch.compile emits it: twice MKL's speed on AMD processors."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), WINDOW_SIZE)
        self.bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return the affine transform of `inputs`."""
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def _replace_linear_layers(module: torch.nn.Module) -> None:
    for name, child in module.named_children():
        if type(child) is torch.nn.Linear:
            setattr(module, name, OneDnnLinear(child))
        else:
            _replace_linear_layers(child)


def get_directory_revision(name: str) -> str | None:
    """Return the path and last modification time of directory `name`, or None for a hub id."""
    if not (directory := Path(name)).is_dir():
        return None
    # With the ctime, because a file that is copied or moved in can keep an old mtime.
    statuses = [file.stat() for file in directory.iterdir()]
    modified_at = max((max(s.st_mtime_ns, s.st_ctime_ns) for s in statuses), default=0)
    return f"{directory.resolve()} at {modified_at}"


# Loading takes longer than a small job, so a process retains its last model for the next job.
load_cached_backend = lru_cache(maxsize=1)(HuggingFaceBackend)
