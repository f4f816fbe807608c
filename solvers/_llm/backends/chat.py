"""A chat model on a server."""

from collections.abc import Mapping, Sequence
from typing import Any

from solvers._llm.answer_parser import strip_reasoning
from solvers._llm.backends.base import Backend, Reply, ReplyCallback, Request
from solvers._llm.client import Client, InvalidReplyError

PROBE = Request("Reply with the number that follows 1, 2, 3.")
ERROR_FINISH_REASONS = (None, "error", "abort", "insufficient_system_resource")


class ChatBackend(Backend):
    """The chat completions of `client`.

    `settings` holds only what the user set, because reasoning models reject most settings.
    """

    method = "chat"

    def __init__(self, client: Client, settings: Mapping[str, Any]) -> None:
        self._client, self._settings = client, settings
        content = self._send_request(PROBE).content  # a weak model's text may be wrong, not empty
        if not strip_reasoning(content["text"]):
            raise InvalidReplyError(
                f"{client.url} replied to the probe with no text (finish_reason: "
                f"{content['finish_reason']}): check the server, or increase max_tokens"
            )
        self.served_model = client.pin_model()

    def send_requests(self, requests: Sequence[Request], on_reply: ReplyCallback) -> None:
        self._client.send_concurrently(self._send_request, requests, on_reply)

    def _send_request(self, request: Request) -> Reply:
        body = {"messages": [{"role": "user", "content": request.prompt}], **self._settings}
        if request.seed is not None and "temperature" in self._settings:
            body["seed"] = request.seed
        return self._client.request_completion("/chat/completions", body, self._parse_choice)

    def _parse_choice(self, choice: Any) -> dict[str, str]:
        text, finish_reason = choice["message"].get("content") or "", choice["finish_reason"]
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if not isinstance(text, str) or finish_reason in ERROR_FINISH_REASONS:
            raise ValueError("the server did not finish the message")
        redact_key = self._client.redact_key
        return {"text": redact_key(text), "finish_reason": redact_key(finish_reason)}
