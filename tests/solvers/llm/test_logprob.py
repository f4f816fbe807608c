"""Scoring by log-probability, through the real client, against the stub server."""

import numpy as np
import pytest

from harness import InputError
from solvers._llm.prompts import build_questions
from tests.helpers.llm_stub import (
    compute_stub_logprobs,
    handle_echo,
    handle_grammar,
    make_echo_handler,
    make_fixed_handler,
    make_problems,
    make_response,
)

IGNORED_ECHO = {"text": "!", "logprobs": {"tokens": ["!"], "token_logprobs": [-0.1]}}
INVALID_HANDLERS = {
    "ignored echo": make_fixed_handler(*make_response(IGNORED_ECHO)),
    "no log-probabilities": make_fixed_handler(*make_response({"text": "!", "logprobs": None})),
    "shifted left": make_echo_handler(lambda logprobs: [*logprobs[1:], -0.01]),
    "shifted right": make_echo_handler(lambda logprobs: [-0.01, *logprobs[:-1]]),
    "all zero": make_echo_handler(lambda logprobs: [0.0] * len(logprobs)),
    "all low": make_echo_handler(lambda logprobs: [-9.0] * len(logprobs)),
    "probabilities": make_echo_handler(lambda logprobs: np.exp(logprobs).tolist()),
    "NaN": make_echo_handler(lambda logprobs: [float("nan")] * len(logprobs)),
    "too few values": make_echo_handler(lambda logprobs: logprobs[:-3]),
    "not JSON": make_fixed_handler(200, b"<html>"),
    "no choices": make_fixed_handler(200, {"choices": []}),
    "chat only": make_fixed_handler(404, {"error": "this is a chat model"}),
}


@pytest.mark.parametrize(("handler", "method"), [(handle_echo, "echo"), (handle_grammar, "forced")])
@pytest.mark.parametrize(("reduce", "function"), [("sum", np.sum), ("mean", np.mean)])
def test_scores_cover_only_the_continuation(stub, runtime, handler, method, reduce, function):
    def score_question(question):
        texts = question.continuations
        return [function(compute_stub_logprobs(question.prompt + t)[-len(t) :]) for t in texts]

    stub.handler, problems = handler, make_problems("2x2", 2)
    solver = stub.make_solver(reduce=reduce)
    expected = [
        np.sum([*map(score_question, questions)], axis=0)
        for questions in build_questions(problems, "disentangled", {})
    ]
    assert solver.score(problems, runtime) == pytest.approx(np.array(expected))
    assert solver.describe().method == f"{reduce} of log-probabilities, {method}, served as stub"
    assert solver.describe().approach == "selective"


@pytest.mark.parametrize("name", INVALID_HANDLERS)
def test_probe_rejects_a_server_that_does_not_score(stub, runtime, name):
    stub.handler = INVALID_HANDLERS[name]
    with pytest.raises(InputError, match=r"does not score.*Use backend=chat"):
        stub.make_solver().preflight(runtime)
    with pytest.raises(InputError, match="does not score"):
        stub.make_solver().score(make_problems(), runtime)
    assert not stub.puzzle_requests


def test_truncated_prompt_fails_the_job(stub, runtime):
    stub.set_puzzle_handler(
        lambda path, body: handle_echo(path, body | {"prompt": body["prompt"][30:]})
    )
    with pytest.raises(InputError, match="does not echo"):
        stub.make_solver().score(make_problems(), runtime)
