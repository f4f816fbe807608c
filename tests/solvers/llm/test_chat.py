"""Scoring by chat replies, through the real client, against the stub server."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from harness import InputError
from harness.data.generator.iraven_x import generate_iraven_x
from solvers._llm.backends.chat import PROBE
from solvers._llm.prompts import build_questions
from tests.helpers.llm_stub import make_chat_handler, make_problems
from tests.helpers.tasks import measure_accuracy, split_task


def test_score_is_the_number_of_matching_attributes(stub, runtime):
    problems = make_problems(count=1)
    [[question]] = build_questions(problems, "entangled", {})
    reply = f"<think>Answer: (9,9,9)</think>Answer: {question.candidates[5]}"
    stub.handler = make_chat_handler(reply)
    solver = stub.make_solver(backend="chat", mode="entangled")
    expected = (problems.candidates[0, :, 0, 0, :3] == problems.candidates[0, 5, 0, 0, :3]).sum(1)
    assert solver.score(problems, runtime)[0].tolist() == expected.tolist()
    assert set(stub.puzzle_requests[0]) == {"model", "messages"}
    assert solver.describe().method == "chat, served as stub"
    assert solver.describe().approach == "predictive"


@pytest.mark.parametrize(
    ("text", "finish_reason", "counter"),
    [
        ("Answer: 4", "length", "cut_off"),
        ("The answer is 3, but row 2 sh", "model_length", "cut_off"),
        ("I like puzzles with 3 rows", "stop", "unreadable"),
        (None, "stop", "unreadable"),
    ],
)
def test_unusable_reply_is_a_counted_abstention(stub, runtime, text, finish_reason, counter):
    stub.handler, solver = make_chat_handler("4"), stub.make_solver(backend="chat")
    stub.set_puzzle_handler(make_chat_handler(text, finish_reason))
    assert (solver.score(make_problems(count=1), runtime) == -np.inf).all()
    assert solver.describe().usage[counter] == len(stub.puzzle_requests)


@pytest.mark.parametrize(("text", "finish_reason"), [(None, "stop"), ("<think>Let me", "length")])
def test_probe_rejects_a_server_that_returns_no_text(stub, runtime, text, finish_reason):
    stub.handler = make_chat_handler(text, finish_reason)
    with pytest.raises(InputError, match="with no text"):
        stub.make_solver(backend="chat").score(make_problems(), runtime)
    assert not stub.puzzle_requests


def test_reply_may_consist_of_content_parts(stub, runtime):
    stub.handler = make_chat_handler([{"type": "thinking"}, {"type": "text", "text": "Answer: 4"}])
    scores = stub.make_solver(backend="chat").score(make_problems(count=1), runtime)
    assert np.isfinite(scores).all()


def test_samples_vote_and_are_cached_by_seed(stub, runtime):
    problems = make_problems(count=1)
    [[question]] = build_questions(problems, "entangled", {})
    texts = itertools.cycle([question.candidates[i] for i in (1, 6, 6)] + ["no idea"])
    stub.handler = lambda path, body: make_chat_handler(next(texts))(path, body)
    solver = stub.make_solver(backend="chat", mode="entangled", samples=4, temperature=0.7)
    assert solver.score(problems, runtime).argmax() == 6
    assert solver.describe().method == "chat, vote of 4, served as stub"
    solver.score(problems, runtime)
    assert len(stub.puzzle_requests) == 4
    solver.score(problems, replace(runtime, seed=1))
    assert len({body["seed"] for body in stub.puzzle_requests}) == 8
    for seed in (0, 1):
        replace(solver, samples=1, temperature=0).score(problems, replace(runtime, seed=seed))
    assert len(stub.puzzle_requests) == 9


def test_correct_replies_solve_iraven_x(stub):
    task = split_task(generate_iraven_x(10, 1000, confounders=2, count=15))
    puzzles = build_questions(task.make_problems(task.test), "disentangled", {})
    pairs = zip(puzzles, task.test.answers, strict=True)
    replies = {q.message: q.candidates[answer] for questions, answer in pairs for q in questions}
    replies[PROBE.prompt] = "4"

    def handle_request(path, body):
        return make_chat_handler(replies[body["messages"][0]["content"]])(path, body)

    stub.handler = handle_request
    assert measure_accuracy(stub.make_solver(backend="chat"), task) == 100
