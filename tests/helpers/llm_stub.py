"""An OpenAI-compatible stub server on loopback, with a replaceable request handler.

A handler maps (path, request body) to (HTTP status, response body).
"""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Problems
from harness.data.generator import generate
from solvers.llm import Llm

FAKE_KEY = "sk-not-a-real-key-0123456789"


def make_problems(constellation="center", count=3):
    puzzles = generate(constellation, count=count, seed=3)
    return Problems(puzzles.layout, puzzles.panels)


def compute_stub_logprobs(text):
    """Return a log-probability per character. The likeliest digit is the previous digit plus 1."""
    logprobs, previous_digit = [], 0
    for character in text:
        logprobs.append(-0.01)
        if character.isdigit():
            logprobs[-1] -= abs(int(character) - previous_digit - 1)
            previous_digit = int(character)
    return logprobs


def make_response(choice, model="stub"):
    usage = {"prompt_tokens": 10, "completion_tokens": 1}
    return 200, {"model": model, "choices": [choice], "usage": usage}


def make_fixed_handler(status, response):
    return lambda path, body: (status, response)


def make_echo_handler(transform=lambda logprobs: logprobs, model="stub"):
    """Imitate vLLM: no log-probability for the first token, and one generated token."""

    def handle_request(path, body):
        if path != "/v1/completions" or not body.get("echo"):
            return 404, {"error": "not found"}
        text = body["prompt"] + "!"
        values = [None, *transform(compute_stub_logprobs(text))[1:]]
        return make_response({"logprobs": {"tokens": list(text), "token_logprobs": values}}, model)

    return handle_request


handle_echo = make_echo_handler()


def handle_grammar(path, body):
    """Imitate llama-server: ignore `echo`, and generate the tokens of the grammar."""
    if path == "/tokenize":
        return 200, {"tokens": [{"id": ord(c), "piece": c} for c in body["content"]]}
    ids = [int(token) for token in re.findall(r"\d+", body.get("grammar", "33"))]
    logprobs = compute_stub_logprobs(body["prompt"] + "".join(map(chr, ids)))[-len(ids) :]
    content = [{"id": i, "logprob": p} for i, p in zip(ids, logprobs, strict=True)]
    return make_response({"logprobs": {"content": content}})


def make_chat_handler(text, finish_reason="stop", model="stub"):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return make_fixed_handler(*make_response(choice, model))


class _HttpHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.authorization = self.headers["Authorization"]
        status, response = self.server.handler(self.path, body)
        data = response if isinstance(response, bytes) else json.dumps(response).encode()
        with suppress(ConnectionError):  # the client may have timed out
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def is_puzzle_request(body):
    """Return whether the request `body` is about a puzzle, and therefore not a probe."""
    return "row 1" in str(body)


class StubServer(ThreadingHTTPServer):
    """A server at `url` that passes each request to `handler`, and logs its body in `requests`."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HttpHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.handler = handle_echo
        self.requests = []

    @property
    def puzzle_requests(self):
        return list(filter(is_puzzle_request, self.requests))

    def set_puzzle_handler(self, puzzle_handler):
        """Pass puzzle requests to `puzzle_handler`, and probes to the current handler."""
        probe_handler = self.handler

        def dispatch_request(path, body):
            return (puzzle_handler if is_puzzle_request(body) else probe_handler)(path, body)

        self.handler = dispatch_request

    def make_solver(self, **parameters):
        """Return an `Llm` on this server, with `parameters`."""
        return Llm(**{"model": "m", "base_url": self.url, "retries": 1} | parameters)


@contextmanager
def run_stub_server():
    with StubServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
