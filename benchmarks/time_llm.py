"""Local LLM scoring, against a baseline with one forward pass per candidate and channel."""

import time
from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.timing import Measurement
from harness import Problems, Runtime, Scores
from harness.tasks.registry import load_task
from solvers._llm.backends.factory import load_local_backend
from solvers._llm.prompts import build_questions
from solvers.llm import Llm

MODEL = "HuggingFaceTB/SmolLM2-135M"
PUZZLE_COUNT = 500
BASELINE_COUNT = 20  # all center prompts have the same length, so the time can be extrapolated


@torch.inference_mode()
def compute_baseline_scores(model, tokenizer, problems: Problems) -> Scores:
    """Return the scores of `problems` under `model` and `tokenizer`, without shared prefixes.

    Like the solver, it computes logits only for the scored tokens.
    """
    scores = np.zeros((len(problems), 8))
    for index, questions in enumerate(build_questions(problems, "disentangled", {})):
        for question in questions:
            start = len(tokenizer(question.prompt).input_ids)
            for candidate, continuation in enumerate(question.continuations):
                ids = tokenizer(question.prompt + continuation, return_tensors="pt").input_ids
                scored_ids = ids[0, start:, None]
                output = model(ids[:, :-1], logits_to_keep=len(scored_ids), use_cache=False)
                logprobs = output.logits[0].log_softmax(-1).gather(1, scored_ids)
                scores[index, candidate] += logprobs.sum().item()
    return scores


def measure_speed() -> Iterator[Measurement]:
    """Yield the CPU times of the solver and the baseline, and the agreement of their scores."""
    torch.set_num_threads(1)
    task = load_task("id/center", limit=PUZZLE_COUNT)
    problems = task.make_problems(task.test)
    # Both use these weights and kernels, and neither time includes loading.
    backend = load_local_backend(MODEL, "float32", "cpu", reuse=True)

    start = time.process_time()
    scores = Llm(MODEL, backend="local").score(problems, Runtime(cache=None))[:BASELINE_COUNT]
    seconds = time.process_time() - start
    start = time.process_time()
    baseline = compute_baseline_scores(backend.model, backend.tokenizer, problems[:BASELINE_COUNT])
    baseline_seconds = (time.process_time() - start) * PUZZLE_COUNT / BASELINE_COUNT

    label = f"llm, SmolLM2-135M, {PUZZLE_COUNT} center puzzles"
    yield Measurement(label, seconds, "CPU s")
    yield Measurement(f"{label}, baseline (from {BASELINE_COUNT})", baseline_seconds, "CPU s")
    yield Measurement(f"{label}, speed-up", baseline_seconds / seconds, "x", minimum=10)
    agreement = 100 * np.mean(scores.argmax(axis=1) == baseline.argmax(axis=1))
    yield Measurement(f"llm, same picks on {BASELINE_COUNT} puzzles", agreement, "%", minimum=100)
    difference = np.abs(scores - baseline).max()
    yield Measurement("llm, largest difference in a score", difference, "nats", maximum=1e-3)
