"""Construction of the backend that the `backend` parameter names."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from harness import InputError
from solvers._llm.backends.base import Backend
from solvers._llm.backends.chat import ChatBackend
from solvers._llm.backends.logprob import METHODS, LogprobBackend
from solvers._llm.client import Client


def make_server_backend(name: str, client: Client, settings: Mapping[str, Any]) -> Backend:
    """Return backend `name` on `client`, after a probe. Chat requests include `settings`."""
    if name == "chat":
        return ChatBackend(client, settings)
    return LogprobBackend(client, list(METHODS) if name == "auto" else [name])


def load_local_backend(model: str, dtype: str, device: str, reuse: bool) -> Backend:
    """Return `model` as `dtype` on `device`. With `reuse`, it stays loaded for the next job."""
    if not find_spec("transformers"):
        raise InputError('backend=local needs the "local" extra: pip install ".[local]"')
    from solvers._llm.backends import huggingface

    load_backend = huggingface.load_cached_backend if reuse else huggingface.HuggingFaceBackend
    return load_backend(model, dtype, device, huggingface.get_directory_revision(model))
