"""The solver's parameters, preconditions and explanations."""

import math
import traceback

import pytest

from harness import InputError, Runtime, Skip
from harness.data.synthetic import get_default_dataset
from harness.plugins.solver_config import resolve_solver
from harness.tasks.registry import load_task
from solvers._llm.prompts import build_questions
from solvers.llm import Llm
from tests.helpers.llm_stub import FAKE_KEY, compute_stub_logprobs, make_chat_handler, make_problems
from tests.helpers.tasks import measure_accuracy


def test_misspelled_mode_is_rejected():
    with pytest.raises(InputError, match=r"mode must be .*'entangled', not 'Entangled'"):
        Llm(model="m", mode="Entangled")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": ""}, "no default model"),
        ({"base_url": f"http://user:{FAKE_KEY}@127.0.0.1/v1"}, "no credentials"),
        ({"base_url": f"http://127.0.0.1/v1?key={FAKE_KEY}"}, "no credentials"),
        ({"base_url": f"http://127.0.0.1:{FAKE_KEY}"}, "must be a URL"),
        ({"base_url": "127.0.0.1:8080"}, "must be a URL"),
        (
            {"backend": "local", "base_url": f"http://127.0.0.1/{FAKE_KEY}"},
            "base_url has no effect",
        ),
        ({"samples": 3}, "samples has no effect"),
        ({"backend": "chat", "samples": 3, "temperature": 0}, "samples=3 needs temperature > 0"),
        ({"backend": "chat", "samples": 0}, "samples must be greater than 0"),
        ({"backend": "chat", "max_tokens": 0}, "max_tokens must be greater than 0"),
        ({"backend": "chat", "temperature": math.nan}, "temperature must be"),
        ({"shots": -1}, "shots must be greater than or equal to 0"),
        ({"retries": -1}, "retries must be greater than or equal to 0"),
        ({"concurrency": 0}, "concurrency must be greater than 0"),
        ({"timeout": math.inf}, "timeout must be"),
    ],
)
def test_invalid_parameters_are_rejected_without_quoting_the_url(parameters, message):
    with pytest.raises(InputError, match=message) as caught:
        Llm(**{"model": "m"} | parameters)
    assert FAKE_KEY not in "".join(traceback.format_exception(caught.value))


def test_url_from_the_environment_is_a_result_parameter(stub, monkeypatch):
    def get_parameters(**arguments):
        return resolve_solver(Llm("m", **arguments)).parameters

    monkeypatch.setenv("OPENAI_BASE_URL", stub.url + "/")
    assert get_parameters(timeout=1, retries=0, concurrency=9) == get_parameters(base_url=stub.url)
    assert get_parameters()["base_url"] == stub.url
    assert get_parameters(backend="local")["base_url"] is None


def test_shots_without_fit_are_an_error(stub, runtime):
    with pytest.raises(InputError, match=r"call fit\(\) first"):
        stub.make_solver(shots=3).score(make_problems(), runtime)


def test_uncertain_input_is_skipped_before_any_request(stub):
    task = load_task("smooth/0.51", get_default_dataset(count=20), 2)
    with pytest.raises(Skip, match="uncertain"):
        measure_accuracy(stub.make_solver(), task)
    assert not stub.requests


def test_logprob_explanations_name_the_likeliest_value(stub):
    problems = make_problems(count=1)
    [questions] = build_questions(problems, "disentangled", {})
    expected = [
        max(q.candidates, key=lambda text: compute_stub_logprobs(f"{q.prompt} {text}")[-1])
        for q in questions
    ]
    explanations = stub.make_solver().explain(problems, Runtime())
    assert [item.channel for item in explanations] == ["type", "size", "color"]
    assert [item.prediction for item in explanations] == expected


def test_chat_explanations_show_the_reply_and_its_value(stub):
    problems, solver = make_problems(count=1), stub.make_solver(backend="chat")
    value = build_questions(problems, "disentangled", {})[0][0].candidates[0]
    stub.handler = make_chat_handler(f"<think>hm</think>Answer: {value}")
    explanation = solver.explain(problems, Runtime())[0]
    assert (explanation.rule, explanation.prediction) == (f"Answer: {value}", value)
    stub.handler = make_chat_handler("no idea")
    assert solver.explain(problems, Runtime())[0].prediction == "abstains"
