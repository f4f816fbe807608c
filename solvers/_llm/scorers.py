"""The two ways to score a question's candidates: by log-probability, or by a vote of replies."""

import random
from collections import Counter
from collections.abc import Mapping
from statistics import fmean
from typing import Any, Protocol

import numpy as np

from harness import Explanation, Scores
from solvers._llm.answer_parser import count_agreements, parse_answer, strip_reasoning
from solvers._llm.backends.base import Request
from solvers._llm.prompts import Question

NORMAL_FINISH_REASONS = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")


class Scorer(Protocol):
    """The requests for a question, and the scores that their replies give.

    Attributes:
        approach: "selective" or "predictive", for the tables.
        failure_counts: The number of unusable replies so far, by cause.
    """

    approach: str
    failure_counts: Mapping[str, int] = {}

    def make_requests(self, question: Question) -> list[Request]:
        """Return the requests for `question`."""

    def score_candidates(self, question: Question, replies: list[Any]) -> Scores:
        """Return the scores of the candidates of `question`, (8,), from its `replies`' contents."""

    def format_method(self, backend_method: str) -> str:
        """Return the tables' Method column for replies that were obtained by `backend_method`."""

    def format_evidence(self, question: Question, replies: list[Any]) -> str:
        """Return what is shown instead of a rule for `question` and its `replies`."""

    def explain_question(self, question: Question, replies: list[Any]) -> Explanation:
        """Return the explanation of `question`, with the values that `replies` score highest."""
        scores = self.score_candidates(question, replies)
        pairs = zip(question.candidates, scores, strict=True)
        best = {text for text, score in pairs if score == scores.max() > -np.inf}
        prediction = " or ".join(sorted(best)) or "abstains"
        return Explanation(question.subject, self.format_evidence(question, replies), prediction)


class LogprobScorer(Scorer):
    """One request per candidate. `reduce`, "sum" or "mean", combines its log-probabilities."""

    approach = "selective"

    def __init__(self, reduce: str) -> None:
        self._reduce = reduce

    def make_requests(self, question: Question) -> list[Request]:
        prompt = question.prompt
        return [Request(prompt, continuation) for continuation in question.continuations]

    def score_candidates(self, question: Question, replies: list[Any]) -> Scores:
        return np.array([*map(fmean if self._reduce == "mean" else sum, replies)])

    def format_method(self, backend_method: str) -> str:
        return f"{self._reduce} of log-probabilities, {backend_method}"

    def format_evidence(self, question: Question, replies: list[Any]) -> str:
        return f"{question.matrix.splitlines()[-1]} ?"


class ChatScorer(Scorer):
    """A vote of `sample_count` chat replies. If none has an answer, the puzzle is an abstention.

    `seed` generates the seeds of the requests. With None, for greedy decoding, they have none, so
    that all jobs share their replies.
    """

    approach = "predictive"

    def __init__(self, sample_count: int, seed: int | None) -> None:
        rng = random.Random(seed)
        self._seeds = [None if seed is None else rng.getrandbits(31) for _ in range(sample_count)]
        self.failure_counts: Counter[str] = Counter()

    def make_requests(self, question: Question) -> list[Request]:
        return [Request(question.message, seed=seed) for seed in self._seeds]

    def score_candidates(self, question: Question, replies: list[Any]) -> Scores:
        answers = []
        for reply in replies:
            if reply["finish_reason"].lower() not in NORMAL_FINISH_REASONS:
                self.failure_counts["cut_off"] += 1
            elif answer := parse_answer(reply["text"], question.candidates[0], question.is_set):
                answers.append(answer)
            else:
                self.failure_counts["unreadable"] += 1
        if not answers:
            return np.full(len(question.candidates), -np.inf)
        return np.array(count_agreements(answers, question.candidates), float)

    def format_method(self, backend_method: str) -> str:
        return "chat" if len(self._seeds) == 1 else f"chat, vote of {len(self._seeds)}"

    def format_evidence(self, question: Question, replies: list[Any]) -> str:
        return strip_reasoning(replies[0]["text"])
