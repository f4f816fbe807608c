"""Each distinct request is sent once: within a job, after a failure, and across jobs."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import InputError, Runtime
from solvers._llm import prompts
from tests.helpers.llm_stub import (
    handle_echo,
    is_puzzle_request,
    make_echo_handler,
    make_problems,
    run_stub_server,
)


def test_each_prompt_is_sent_once_as_estimated(stub, runtime, monkeypatch):
    monkeypatch.setattr(prompts, "BATCH_SIZE", 2)
    problems, solver = make_problems()[[0, 1, 2, 0, 1]], stub.make_solver()
    estimate = solver.estimate(None, problems, runtime)
    assert not stub.requests
    scores, usage = solver.score(problems, runtime), solver.describe().usage
    prompt_count = len({body["prompt"] for body in stub.puzzle_requests})
    assert len(stub.puzzle_requests) == prompt_count == estimate["requests"] == usage["requests"]
    assert usage["prompt_tokens"] == 10 * prompt_count
    assert usage["cached"] > 0  # the later batches repeat puzzles of the first
    assert (scores[3:] == scores[:2]).all()
    assert (stub.make_solver().score(problems, runtime) == scores).all()
    assert len(stub.puzzle_requests) == prompt_count
    assert stub.make_solver().estimate(None, problems, runtime)["requests"] == 0


def test_resumed_job_repeats_no_successful_request(stub, runtime):
    counter, answered_prompts, problems = itertools.count(), [], make_problems()

    def handle_request(path, body):
        if next(counter) == 6:
            return 400, {}
        answered_prompts.append(body["prompt"])
        return handle_echo(path, body)

    stub.set_puzzle_handler(handle_request)
    with pytest.raises(InputError):
        stub.make_solver().score(problems, runtime)
    stub.make_solver().score(problems, runtime)
    expected_count = stub.make_solver().estimate(None, problems, Runtime())["requests"]
    assert len(answered_prompts) == len(set(answered_prompts)) == expected_count


def test_concurrent_jobs_repeat_no_request(stub, runtime):
    probe_barrier = threading.Barrier(2)

    def handle_request(path, body):
        if not is_puzzle_request(body):
            probe_barrier.wait(60)
        return handle_echo(path, body)

    stub.handler = handle_request
    with ThreadPoolExecutor(2) as pool:
        a, b = pool.map(lambda _: stub.make_solver().score(make_problems(), runtime), range(2))
    assert (a == b).all()
    assert len(stub.puzzle_requests) == len({body["prompt"] for body in stub.puzzle_requests}) > 0


def test_another_model_url_or_served_model_misses_the_cache(stub, runtime):
    def count_requests(server, **parameters):
        solver = server.make_solver(**parameters)
        solver.score(make_problems(count=1), runtime)
        return solver.describe().usage["requests"]

    assert count_requests(stub) == count_requests(stub, model="other") > 0
    assert count_requests(stub, reduce="mean", concurrency=1) == 0
    with run_stub_server() as other_server:
        assert count_requests(other_server) > 0
    stub.handler = make_echo_handler(model="replaced")
    assert count_requests(stub) > 0
