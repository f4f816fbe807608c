"""Errors, retries, concurrency and redaction of the API key, against the stub server."""

import itertools
import threading
import time
import traceback

import pytest

from harness import InputError, Runtime
from tests.helpers.llm_stub import (
    FAKE_KEY,
    handle_echo,
    make_chat_handler,
    make_echo_handler,
    make_fixed_handler,
    make_problems,
    run_stub_server,
)


@pytest.mark.parametrize(
    ("status", "response", "message"),
    [
        (429, {"error": "slow down"}, "429.*slow down.*tries: 2"),
        (500, {"error": "internal error"}, "500.*tries: 2"),
        (400, {"error": "context is full"}, "400.*context is full"),
        (200, b'{"choices": [{"logpr', "invalid reply"),
        (200, {"error": {"message": "no credit"}}, "no credit"),
    ],
)
@pytest.mark.parametrize("backend", ["echo", "chat"])
def test_error_after_the_probe_fails_the_job(stub, runtime, backend, status, response, message):
    stub.handler = make_chat_handler("4") if backend == "chat" else handle_echo
    stub.set_puzzle_handler(make_fixed_handler(status, response))
    with pytest.raises(InputError, match=message):
        stub.make_solver(backend=backend).score(make_problems(), runtime)


def test_timeout_fails_the_job(stub, runtime):
    is_released = threading.Event()
    stub.handler = lambda path, body: (is_released.wait(60), (500, {}))[1]
    try:
        with pytest.raises(InputError, match="timed out"):
            stub.make_solver(timeout=0.05, retries=0).score(make_problems(), runtime)
    finally:
        is_released.set()


def test_connection_error_names_the_url(runtime):
    with run_stub_server() as stub:
        solver = stub.make_solver(retries=0)
    with pytest.raises(InputError, match=f"{stub.url} is unreachable"):
        solver.preflight(runtime)


def test_transient_429_is_retried(stub):
    expected = stub.make_solver().score(make_problems(), Runtime())
    handlers = itertools.cycle([make_fixed_handler(429, {}), handle_echo])
    stub.handler = lambda path, body: next(handlers)(path, body)
    assert (stub.make_solver(concurrency=1).score(make_problems(), Runtime()) == expected).all()


def test_concurrency_limits_the_simultaneous_requests(stub, runtime):
    in_flight, in_flight_counts, has_reached_limit = [], [], threading.Event()

    def handle_request(path, body):
        in_flight.append(1)
        in_flight_counts.append(len(in_flight))
        if len(in_flight) == 3:
            time.sleep(0.05)  # a fourth request would arrive now
            has_reached_limit.set()
        has_reached_limit.wait(20)
        in_flight.pop()
        return handle_echo(path, body)

    stub.set_puzzle_handler(handle_request)
    stub.make_solver(concurrency=3).score(make_problems(), runtime)
    assert max(in_flight_counts) == 3


def test_replies_of_another_model_fail_the_job_and_are_not_cached(stub, runtime):
    stub.set_puzzle_handler(make_echo_handler(model="fallback"))
    with pytest.raises(InputError, match="its model is fallback"):
        stub.make_solver().score(make_problems(), runtime)
    assert stub.make_solver().estimate(None, make_problems(), runtime)["cached"] == 0


@pytest.mark.parametrize("status", [400, 401, 429, 500])
@pytest.mark.parametrize("key", [FAKE_KEY, "s3cret"])
def test_echoed_key_is_redacted_in_errors(stub, runtime, monkeypatch, status, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    stub.handler = lambda path, body: (status, {"error": f"bad {stub.authorization}"})
    with pytest.raises(InputError) as caught:
        stub.make_solver().preflight(runtime)
    assert stub.authorization == f"Bearer {key}"
    assert key not in "".join(traceback.format_exception(caught.value))


def test_echoed_key_is_redacted_in_the_cache(stub, runtime, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", FAKE_KEY)
    stub.handler = make_chat_handler(f"hi {FAKE_KEY}", model=FAKE_KEY)
    stub.make_solver(backend="chat").score(make_problems(), runtime)
    content = (runtime.cache / "llm-v1.sqlite").read_bytes()
    assert b"hi [key]" in content and FAKE_KEY.encode() not in content


def test_invalid_key_is_rejected_without_being_quoted(stub, runtime, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{FAKE_KEY}\nmore")
    with pytest.raises(InputError, match="OPENAI_API_KEY must be") as caught:
        stub.make_solver().preflight(runtime)
    assert FAKE_KEY not in str(caught.value)
