"""The client of an OpenAI-compatible server. No error message or reply contains the API key."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from harness import InputError
from solvers._llm.backends.base import Reply, ReplyCallback, Request

OPENAI_URL = "https://api.openai.com/v1"
KEY_VARIABLE = "OPENAI_API_KEY"
MIN_SECRET_LENGTH = 8  # a placeholder key such as "1" must not be removed from replies


class ServerError(InputError):
    """The server is unreachable or overloaded, or rejects the API key."""


class InvalidReplyError(ServerError):
    """The server is reachable, but rejects this type of request or sends an invalid reply."""


def resolve_base_url(base_url: str | None) -> str:
    """Return the validated `base_url`; by default $OPENAI_BASE_URL, else OpenAI's URL.

    No error message quotes the URL, because it may contain a secret.
    """
    url = base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
    if any(character in url for character in "@?#"):
        raise InputError(
            "base_url is stored with the results, so it must contain no credentials or query: "
            f"put the key in {KEY_VARIABLE}"
        )
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    raise InputError("base_url must be a URL such as http://127.0.0.1:8080/v1")


class Client:
    """A connection to one model on a server.

    Args:
        url: The base URL.
        model: The model name to send.
        concurrency: The maximum number of simultaneous requests.
        timeout: The timeout of a request in seconds.
        retries: The number of times that a failed request is repeated.
    """

    def __init__(self, url: str, model: str, concurrency: int, timeout: float, retries: int):
        import openai

        self.url, self.model, self._concurrency = url, model, concurrency
        self._served_model, self._is_pinned = "", False
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        # `redact_key` would miss a key that a message contains in escaped form.
        if not re.fullmatch(r"[!#-&(-\[\]-~]*", self._key):
            raise InputError(f"{KEY_VARIABLE} must be ASCII without spaces, quotes or backslashes")
        self._openai = openai.OpenAI(
            base_url=url, api_key=self._key or "none", timeout=timeout, max_retries=retries
        )

    def post_json(self, path: str, body: dict[str, Any], parse: Callable[[Any], Any]) -> Any:
        """Post `body` to `path`, and return `parse` of the JSON response, or raise ServerError.

        On an invalid response, `parse` raises ValueError with the reason, or fails to index it.
        """
        import openai

        try:
            return parse(self._openai.post(path, body={"model": self.model} | body, cast_to=object))
        except openai.APITimeoutError:
            failure = self._make_retry_error("timed out", "increase timeout, or reduce concurrency")
        except openai.APIConnectionError:
            failure = self._make_retry_error("is unreachable", "check base_url and the server")
        except openai.APIStatusError as error:
            failure = self._make_status_error(error.status_code, error.body)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = self._quote_text(error) if type(error) is ValueError else "unexpected format"
            failure = InvalidReplyError(f"{self.url} sent an invalid reply: {cause}")
        raise failure  # outside `except`, to not chain the original error, which may quote the key

    def request_completion(self, path: str, body: dict, parse: Callable[[Any], Any]) -> Reply:
        """Post `body` to `path`, and return `parse` of the first choice, with the token counts."""

        def parse_response(response: Any) -> Reply:
            if response.get("error"):
                raise ValueError(response["error"])
            content, usage = parse(response["choices"][0]), response.get("usage") or {}
            model = self.redact_key(str(response.get("model", "")))
            if self._is_pinned and model != self._served_model:
                raise ValueError(f"its model is {model}, but the probe's was {self._served_model}")
            self._served_model = model
            counts = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
            return Reply(content, *counts)

        return self.post_json(path, body, parse_response)

    def pin_model(self) -> str:
        """Return the model name of the last reply, and require it of all later replies."""
        self._is_pinned = True
        return self._served_model

    def send_concurrently(
        self, send: Callable[[Request], Reply], requests: Sequence[Request], on_reply: ReplyCallback
    ) -> None:
        """Call `send` on each of `requests` in a thread pool, and pass its reply to `on_reply`.

        An error cancels the queued requests. Those in flight still reach `on_reply`.
        """
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            futures = [pool.submit(lambda r: on_reply({r: send(r)}), item) for item in requests]
            for future in as_completed(futures):
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def redact_key(self, text: str) -> str:
        """Return `text` without the API key, unless the key is short enough to be a placeholder."""
        return text.replace(self._key, "[key]") if len(self._key) >= MIN_SECRET_LENGTH else text

    def _quote_text(self, server_output: object) -> str:
        """Return `server_output` as one short line, without the API key even if that is short."""
        text = self.redact_key(str(server_output))
        if self._key:
            text = re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", text)
        return " ".join(text.split())[:300]

    def _make_retry_error(self, reason: str, hint: str) -> ServerError:
        """Return the error for a request that failed on every attempt."""
        return ServerError(f"{self.url} {reason} (tries: {self._openai.max_retries + 1}): {hint}")

    def _make_status_error(self, status: int, body: object) -> ServerError:
        if status in (401, 403):  # such a body often quotes a part of the key
            return ServerError(f"{self.url} returned HTTP {status}: check {KEY_VARIABLE}")
        reason = f"returned HTTP {status}, {self._quote_text(body)}"
        if status in (408, 429) or status >= 500:
            hint = "run again to resume, with more retries or less concurrency"
            return self._make_retry_error(reason, hint)
        hint = " (check model and base_url)" if status == 404 else ""
        return InvalidReplyError(f"{self.url} {reason}{hint}")
