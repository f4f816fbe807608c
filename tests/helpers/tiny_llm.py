"""Tiny Hugging Face models with random weights."""

import string

import pytest
import torch

SIZE_SETTINGS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA_SETTINGS = {"intermediate_size": 16, "num_key_value_heads": 1, "attention_bias": True}


def save_tiny_model(directory, architecture="llama", **settings):
    """Save a model and its tokenizer to `directory`, and return both.

    Each character is a token, except for two merged pairs. One of them spans the end of a prompt.
    """
    transformers = pytest.importorskip("transformers", reason="the `local` extra is not installed")
    tokenizers = pytest.importorskip("tokenizers")

    merges = [(")", ";"), (",", " ")]
    tokens = [*string.printable, *map("".join, merges)]
    bpe = tokenizers.models.BPE({token: index for index, token in enumerate(tokens)}, merges)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(bpe))
    tokenizer.save_pretrained(directory)
    settings |= SIZE_SETTINGS | (LLAMA_SETTINGS if architecture == "llama" else {})
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(tokens), initializer_range=0.5, **settings
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(directory)
    return model, tokenizer
