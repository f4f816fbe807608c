"""The interface of a backend: requests in, replies out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol


class Request(NamedTuple):
    """A `prompt` and a `continuation` to score, or a chat `prompt` and an optional `seed`."""

    prompt: str
    continuation: str = ""
    seed: int | None = None


class Reply(NamedTuple):
    """A backend's reply to one request.

    Attributes:
        content: The log-probability of each token of the continuation; or, for a chat, a dict with
            "text" and "finish_reason".
        prompt_tokens: The number of input tokens that the request cost.
        completion_tokens: The number of generated tokens.
    """

    content: Any
    prompt_tokens: int = 0
    completion_tokens: int = 0


ReplyCallback = Callable[[dict[Request, Reply]], None]


class Backend(Protocol):
    """A verified model: the constructor probes the server, or loads and checks the weights.

    Attributes:
        method: "echo", "forced", "chat" or "local". It is shown in tables and stored in the cache.
        served_model: The model that actually replies. A change of it misses the cache.
        parameter_count: The number of parameters, if known.
    """

    method: str
    served_model: str
    parameter_count: int | None = None

    def send_requests(self, requests: Sequence[Request], on_reply: ReplyCallback) -> None:
        """Pass each reply to `requests` to `on_reply` on arrival, so a killed job loses none."""
