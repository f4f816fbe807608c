"""The local backend, on tiny random models, against one forward pass per text."""

import numpy as np
import pytest
import torch

from harness import InputError, Runtime, Skip
from harness.data.generator.iraven_x import generate_iraven_x
from solvers._llm.prompts import build_questions
from solvers.llm import Llm
from tests.helpers.llm_stub import make_problems
from tests.helpers.tasks import split_task
from tests.helpers.tiny_llm import save_tiny_model

pytest.importorskip("transformers", reason="the `local` extra is not installed")


@torch.inference_mode()
def compute_reference_scores(model, tokenizer, problems, mode):
    scores = np.zeros((len(problems), 8))
    for index, questions in enumerate(build_questions(problems, mode, {})):
        for question in questions:
            start = (
                len(tokenizer(question.prompt).input_ids) - 1
            )  # its comma merges with the next space
            for candidate, continuation in enumerate(question.continuations):
                ids = tokenizer(question.prompt + continuation, return_tensors="pt").input_ids
                logprobs = model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])
                scores[index, candidate] += logprobs[start - 1 :].sum().item()
    return scores


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    directory = tmp_path_factory.mktemp("llama")
    return str(directory), *save_tiny_model(directory)


@pytest.mark.parametrize("mode", ["disentangled", "entangled"])
@pytest.mark.parametrize("constellation", ["center", "out-in-grid"])
def test_shared_prefixes_give_the_reference_scores(llama, constellation, mode):
    directory, model, tokenizer = llama
    problems, solver = make_problems(constellation, 3), Llm(directory, mode, "local")
    expected = compute_reference_scores(model, tokenizer, problems, mode)
    assert solver.score(problems, Runtime()) == pytest.approx(expected, abs=1e-3)
    assert solver.describe().parameters == model.num_parameters()


def test_learned_position_embeddings_give_the_reference_scores_on_iraven_x(tmp_path):
    model, tokenizer = save_tiny_model(tmp_path, "gpt2", bos_token_id=0, eos_token_id=0)
    task = split_task(generate_iraven_x(10, 1000, confounders=1, count=10))
    problems = task.make_problems(task.test)
    scores = Llm(str(tmp_path), backend="local").score(problems, Runtime())
    expected = compute_reference_scores(model, tokenizer, problems, "disentangled")
    assert scores == pytest.approx(expected, abs=1e-3)


def test_scores_do_not_depend_on_candidate_order_or_batch(llama):
    problems, solver = make_problems(count=12), Llm(llama[0], backend="local")
    scores = solver.score(problems, Runtime())
    order = np.random.default_rng(0).permuted(np.tile(np.arange(8), (12, 1)), axis=1)
    shuffled = solver.score(problems.reorder_candidates(order), Runtime())
    assert (shuffled == np.take_along_axis(scores, order, axis=1)).all()
    assert solver.score(problems[[7]], Runtime()) == pytest.approx(scores[[7]], abs=1e-4)


def test_new_weights_in_the_same_directory_miss_the_cache(tmp_path):
    directory, runtime = tmp_path / "model", Runtime(cache=tmp_path)
    solver, request_counts = Llm(str(directory), backend="local"), []
    for should_save in (True, False, True):
        if should_save:
            save_tiny_model(directory)
        solver.score(make_problems(count=1), runtime)
        request_counts.append(solver.describe().usage["requests"])
    assert request_counts[0] == request_counts[2] > request_counts[1] == 0


def test_prompt_beyond_the_context_length_raises_skip(tmp_path):
    save_tiny_model(tmp_path, max_position_embeddings=60)
    with pytest.raises(Skip, match="attends to 60"):
        Llm(str(tmp_path), backend="local").score(make_problems(), Runtime())


def test_model_that_cannot_share_prefixes_is_rejected(tmp_path):
    save_tiny_model(tmp_path, "mpt")  # ALiBi ignores position ids
    with pytest.raises(InputError, match="share a prefix"):
        Llm(str(tmp_path), backend="local").preflight(Runtime())


def test_directory_without_a_model_is_rejected(tmp_path):
    with pytest.raises(InputError, match="cannot load"):
        Llm(str(tmp_path), backend="local").preflight(Runtime())
