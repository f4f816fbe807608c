"""Real servers and a real model, as `.ci/llm-servers DIRECTORY` installs them."""

import os
import socket
import sqlite3
import subprocess
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from harness import InputError, Runtime
from solvers._llm.backends.base import Request
from solvers._llm.backends.factory import load_local_backend
from solvers._llm.backends.logprob import METHODS, LogprobBackend
from solvers._llm.client import Client
from solvers._llm.prompts import build_questions
from solvers.llm import Llm
from tests.helpers.llm_stub import make_problems

SERVERS_DIRECTORY = Path(os.environ.get("RAVEN_LLM_SERVERS", ""))
requires_servers = pytest.mark.skipif(
    not os.environ.get("RAVEN_LLM_SERVERS"),
    reason="no LLM servers: run `.ci/llm-servers DIRECTORY` and set RAVEN_LLM_SERVERS=DIRECTORY",
)
pytestmark = [requires_servers, pytest.mark.slow]


@contextmanager
def run_server(program, arguments, model, log_path):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    command = [
        SERVERS_DIRECTORY / program,
        *arguments.split(),
        "--model",
        SERVERS_DIRECTORY / model,
    ]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    url = f"http://127.0.0.1:{port}/v1"
    with (
        log_path.open("wb") as log_file,
        subprocess.Popen(command, stdout=log_file, stderr=log_file) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_ready(url):
                assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


def is_ready(url):
    with suppress(OSError), urllib.request.urlopen(f"{url}/models", timeout=5):
        return True
    return False


def run_llama_cpp_python(model, log_path):
    arguments = "-m llama_cpp.server --n_ctx 512 --interrupt_requests false"
    arguments += " --n_threads 1 --n_threads_batch 1"
    return run_server("llama-cpp-python/bin/python", arguments, model, log_path)


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    log_path = tmp_path_factory.mktemp("llama-server") / "log"
    with run_server(
        "llama-server/bin/llama-server", "-c 1024 -np 1 -t 1", "plain.gguf", log_path
    ) as url:
        yield url


@pytest.fixture(scope="module")
def local_backend():
    return load_local_backend(str(SERVERS_DIRECTORY / "model"), "float32", "cpu", reuse=False)


def compute_local_scores(backend, problems, mode):
    scores = np.zeros((len(problems), 8))
    for index, questions in enumerate(build_questions(problems, mode, {})):
        for question in questions:
            requests = [Request(question.prompt, c) for c in question.continuations]
            replies = {}
            backend.send_requests(requests, replies.update)
            scores[index] += [sum(replies[request].content) for request in requests]
    return scores


def assert_scores_match(scores, expected):
    assert np.ptp(expected) > 0.2
    assert scores == pytest.approx(expected, abs=0.03)  # the servers cache keys in float16


def make_two_candidate_puzzle():
    """Return a puzzle with two distinct candidates that differ in one attribute: two requests."""
    problems = make_problems("center", 1)
    differences = (problems.candidates[0] != problems.candidates[0, 0]).sum(axis=(1, 2, 3))
    return problems.reorder_candidates(np.array([[0, differences.tolist().index(1)] * 4]))


@pytest.mark.parametrize("mode", ["disentangled", "entangled"])
def test_llama_server_matches_the_local_backend(llama_server, local_backend, mode):
    problems = make_two_candidate_puzzle()
    solver = Llm("smol", mode, base_url=llama_server)
    scores = solver.score(problems, Runtime())
    assert_scores_match(scores, compute_local_scores(local_backend, problems, mode))
    assert solver.describe().method.startswith("sum of log-probabilities, forced")
    assert solver.describe().usage["prompt_tokens"] > 0


def test_llama_server_ignores_echo_and_is_rejected(llama_server):
    with pytest.raises(InputError, match="does not echo"):
        Llm("smol", backend="echo", base_url=llama_server).preflight(Runtime())


def test_llama_server_chat_replies_are_cached(llama_server, tmp_path):
    solver = Llm("smol", backend="chat", base_url=llama_server, temperature=0, max_tokens=4)
    solver.score(make_two_candidate_puzzle(), Runtime(cache=tmp_path))
    with closing(sqlite3.connect(tmp_path / "llm-v1.sqlite")) as cache:
        texts = cache.execute("SELECT json_extract(reply, '$.text') FROM replies").fetchall()
    assert len(texts) == solver.describe().usage["requests"] > 0
    assert all(text for (text,) in texts)


def test_truncated_chat_reply_of_llama_server_is_an_abstention(llama_server):
    solver = Llm("smol", "entangled", "chat", llama_server, temperature=0, max_tokens=1)
    assert (solver.score(make_two_candidate_puzzle(), Runtime()) == -np.inf).all()
    assert solver.describe().usage["cut_off"] == 1


def test_llama_cpp_python_matches_the_local_backend(local_backend, tmp_path):
    """Only one request, compared per token: this server sorts the vocabulary for each token."""
    [[question]] = build_questions(make_two_candidate_puzzle(), "disentangled", {})
    request = Request(question.prompt, question.continuations[0])
    with_bos = request._replace(prompt=local_backend.tokenizer.bos_token + request.prompt)
    replies = {}
    with run_llama_cpp_python("bos.gguf", tmp_path / "log") as url:
        backend = LogprobBackend(Client(url, "smol", 1, timeout=300, retries=0), list(METHODS))
        backend.send_requests([request], replies.update)
    local_backend.send_requests([with_bos], replies.update)
    assert_scores_match(replies[request].content, replies[with_bos].content)
    assert backend.method == "echo"


def test_llama_cpp_python_without_bos_is_rejected(tmp_path):
    with (
        run_llama_cpp_python("plain.gguf", tmp_path / "log") as url,
        pytest.raises(InputError, match="only the last should be low"),
    ):
        Llm("smol", base_url=url).preflight(Runtime())
