"""Log-probabilities of a given continuation from a server, and the probe that verifies them."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any
from urllib.parse import urljoin

from harness import InputError
from solvers._llm.backends.base import Backend, Reply, ReplyCallback, Request
from solvers._llm.client import Client, InvalidReplyError

# For any language model " 4, " is likely here, and the final 2 is not. Log-probabilities that are
# constant, computed after the grammar, or shifted by one token in either direction fail that test.
PROBE = Request("1, 2, 3, 4, 5, 6\n1, 2, 3,", " 4, 2")
MIN_LIKELY_LOGPROB, MAX_UNLIKELY_LOGPROB = math.log(0.25), math.log(0.05)


def score_by_echo(client: Client, request: Request) -> Reply:
    """Return the reply to `request` from the tokens that `client`'s server echoes.

    vLLM and llama-cpp-python support this.
    """
    text = request.prompt + request.continuation

    def parse_choice(choice: Any) -> list[float]:
        logprobs = choice.get("logprobs") or {}
        tokens = logprobs.get("tokens") or []
        if (start := "".join(tokens).find(text)) < 0:
            raise ValueError("it does not echo the prompt's tokens")
        pairs = zip(accumulate(map(len, tokens)), logprobs["token_logprobs"], strict=True)
        values = [p for end, p in pairs if len(request.prompt) < end - start <= len(text)]
        return _validate_logprobs(values)

    # One generated token, because some servers treat 0 as no limit.
    body = {"prompt": text, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
    return client.request_completion("/completions", body, parse_choice)


def score_by_grammar(client: Client, request: Request) -> Reply:
    """Return the reply to `request` by forcing `client`'s server to generate the continuation.

    llama-server supports this. The grammar lists token ids, because the model could generate the
    same text with other tokens.
    """
    text = request.prompt + request.continuation

    def split_continuation(response: Any) -> tuple[str, list[int]]:
        prompt, ids = text, list[int]()
        while len(prompt) > len(request.prompt):
            token = response["tokens"].pop()
            prompt = prompt[: len(prompt) - len(token["piece"])]
            ids.insert(0, int(token["id"]))
        return prompt, ids

    url = urljoin(client.url, "tokenize")  # a sibling of /v1
    prompt, ids = client.post_json(url, {"content": text, "with_pieces": True}, split_continuation)

    def parse_choice(choice: Any) -> list[float]:
        tokens = choice["logprobs"]["content"][: len(ids)]
        if [token["id"] for token in tokens] != ids:
            raise ValueError("it does not generate the forced continuation")
        return _validate_logprobs([token["logprob"] for token in tokens])

    grammar = "root ::= " + " ".join(f"<[{token}]>" for token in ids)
    body = {"prompt": prompt, "grammar": grammar, "logprobs": 1, "max_tokens": len(ids)}
    return client.request_completion("/completions", {**body, "temperature": 0}, parse_choice)


def _validate_logprobs(values: list[Any]) -> list[float]:
    if not values or not all(isinstance(p, int | float) and -math.inf < p < 1e-3 for p in values):
        raise ValueError("its log-probabilities are missing, positive or not finite")
    return values


METHODS = {"echo": score_by_echo, "forced": score_by_grammar}


class LogprobBackend(Backend):
    """Log-probabilities from `client`, by the first of `methods` that passes the probe."""

    def __init__(self, client: Client, methods: Sequence[str]) -> None:
        self._client, errors = client, []
        for method in methods:
            if not (error := self._probe_method(method)):
                self.method, self.served_model = method, client.pin_model()
                return
            errors.append(f"With backend={method}: {error}.")
        raise InputError(
            f"{client.model} at {client.url} does not score continuations. {' '.join(errors)} "
            "Use backend=chat for a chat model (OpenAI, Ollama), backend=auto with vLLM, "
            "llama-server or llama-cpp-python, or backend=local."
        )

    def send_requests(self, requests: Sequence[Request], on_reply: ReplyCallback) -> None:
        send_request = partial(METHODS[self.method], self._client)
        self._client.send_concurrently(send_request, requests, on_reply)

    def _probe_method(self, method: str) -> str | None:
        """Return the reason why `method` fails the probe, or None if it passes."""
        try:
            *likely, unlikely = METHODS[method](self._client, PROBE).content
        except InvalidReplyError as error:
            return str(error).removeprefix(self._client.url).strip()
        if likely and min(likely) > MIN_LIKELY_LOGPROB and unlikely < MAX_UNLIKELY_LOGPROB:
            return None
        values = ", ".join(f"{p:.2f}" for p in [*likely, unlikely])
        return (
            f"after '1, 2, 3,', {PROBE.continuation!r} gets log-probabilities {values}, where "
            "only the last should be low (llama-cpp-python shifts them if the model adds no BOS)"
        )
