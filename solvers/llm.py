"""A language model that reads puzzles as text (Hu et al. 2023; Hersche et al. 2024)."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Le

from harness import CANDIDATE_COUNT, Examples, InputError, Problems
from harness.core.limits import MAX_SHOT_COUNT, MAX_TIMEOUT
from harness.core.parameters import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from harness.core.solver import TRANSPORT, Description, Explanation, Role, Runtime, Scores, Solver
from solvers._llm.backends.base import Backend
from solvers._llm.backends.factory import load_local_backend, make_server_backend
from solvers._llm.cache import ReplyCache
from solvers._llm.client import Client, resolve_base_url
from solvers._llm.few_shot import prepare_examples
from solvers._llm.prompts import build_questions, iterate_question_batches
from solvers._llm.scorers import ChatScorer, LogprobScorer, Scorer
from solvers._llm.session import Session, estimate_usage

CHAT_SETTINGS = ("temperature", "max_tokens", "reasoning_effort")
BACKENDS_BY_PARAMETER = {
    "base_url": ("auto", "echo", "forced", "chat"),
    "reduce": ("auto", "echo", "forced", "local"),
    "dtype": ("local",),
    **dict.fromkeys(("samples", *CHAT_SETTINGS), ("chat",)),
}


@dataclass
class Llm(Solver):
    """A language model, on a server or in process, that reads the puzzle as text.

    Attributes:
        model: The model's name on the server; with backend "local", a Hugging Face id or a
            directory. Required.
        mode: "disentangled" asks one question per channel, "entangled" one per puzzle.
        backend: "echo" and "forced" get log-probabilities from a server, and "auto" tries them in
            that order. "local" computes them in this process. "chat" parses a generated answer.
        base_url: The URL of an OpenAI-compatible server. Default: $OPENAI_BASE_URL, else OpenAI's.
        shots: The number of in-context examples.
        reduce: How the log-probabilities of a candidate's tokens are combined. Not for "chat".
        dtype: "local" only: the type of the weights.
        samples: "chat" only: the number of replies that vote on each question.
        temperature: "chat" only: the sampling temperature. None is not sent.
        max_tokens: "chat" only: the maximum length of a reply. None is not sent.
        reasoning_effort: "chat" only: the server's setting of that name. None is not sent.
        concurrency: The maximum number of simultaneous requests.
        timeout: The timeout of a request in seconds.
        retries: The number of times that a failed request is repeated.
    """

    report_role: ClassVar[Role] = "language-model"
    report_columns: ClassVar[Mapping[str, str]] = {"Mode": "mode", "Examples": "shots"}
    few_shot_arguments: ClassVar[Mapping[str, str]] = {"mode": "entangled"}

    model: str = ""
    mode: Literal["disentangled", "entangled"] = "disentangled"
    backend: Literal["auto", "echo", "forced", "chat", "local"] = "auto"
    base_url: str | None = field(default=None, repr=False)  # an invalid one may hold a secret
    shots: Annotated[NonNegativeInt, Le(MAX_SHOT_COUNT)] = 0
    reduce: Literal["sum", "mean"] = "sum"
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    samples: Annotated[PositiveInt, Le(1000)] = 1
    temperature: NonNegativeFloat | None = None
    max_tokens: Annotated[PositiveInt, Le(10_000_000)] | None = None
    reasoning_effort: str | None = None
    concurrency: Annotated[PositiveInt, Le(1024)] = field(default=4, metadata=TRANSPORT)
    timeout: Annotated[PositiveFloat, Le(MAX_TIMEOUT)] = field(default=300.0, metadata=TRANSPORT)
    retries: Annotated[NonNegativeInt, Le(100)] = field(default=5, metadata=TRANSPORT)

    def __post_init__(self) -> None:
        if not self.model:
            example = "llm[backend=local,model=HuggingFaceTB/SmolLM2-135M]"
            raise InputError(f"llm has no default model: set model, as in {example}")
        for name, backends in BACKENDS_BY_PARAMETER.items():
            if self.backend not in backends and getattr(self, name) != getattr(Llm, name):
                raise InputError(f"{name} has no effect with backend={self.backend}")
        if self.samples > 1 and self.temperature == 0:
            raise InputError(f"samples={self.samples} needs temperature > 0, or all are identical")
        if self.backend != "local":  # stored in the parameter, so that it is part of the job's key
            self.base_url = resolve_base_url(self.base_url)
        self.examples: dict[str, str] = {}
        self._description = Description()
        self._scored: tuple[Runtime, str] | None = None  # with the model that replied
        self._estimated_keys: set[bytes] = set()

    @property
    def learns(self) -> bool:
        return self.shots > 0

    def preflight(self, runtime: Runtime) -> None:
        self._open_cache(runtime).close()
        self._open_backend(runtime, reuse=False)

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        self.examples = prepare_examples(train, self.shots, self.mode, runtime.seed)

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        scores, scorer = np.zeros((len(problems), CANDIDATE_COUNT)), self._make_scorer(runtime)
        batches = iterate_question_batches(problems, self.mode, self.examples)
        with self._open_session(problems, runtime) as session:
            for index, question, replies in session.iterate_replies(batches, scorer):
                scores[index] += scorer.score_candidates(question, replies)
        backend, usage = session.backend, {**session.usage, **scorer.failure_counts}
        method = scorer.format_method(backend.method)
        # Some servers accept any model name, so the table shows the model that replied.
        if self.base_url and backend.served_model not in ("", self.model):
            method += f", served as {PurePath(backend.served_model).name}"
        self._description = Description(
            backend.parameter_count, approach=scorer.approach, method=method, usage=usage
        )
        self._scored = runtime, backend.served_model
        return scores

    def get_external_versions(self, runtime: Runtime) -> dict[str, str]:
        if self.base_url is None:  # a local model's files are dependencies of the job
            return {}
        if self._scored and self._scored[0] is runtime:
            served_model = self._scored[1]
        else:
            served_model = self._open_backend(runtime, reuse=False).served_model
        return {f"the model served as {self.model} at {self.base_url}": served_model}

    def describe(self) -> Description:
        return self._description

    def explain(self, problem: Problems, runtime: Runtime) -> list[Explanation]:
        scorer = self._make_scorer(runtime)
        batches = iterate_question_batches(problem, self.mode, self.examples)
        with self._open_session(problem, runtime) as session:
            answered = session.iterate_replies(batches, scorer)
            return [scorer.explain_question(question, replies) for _, question, replies in answered]

    def estimate(self, train: Examples, problems: Problems, runtime: Runtime) -> dict[str, int]:
        examples = prepare_examples(train, self.shots, self.mode, runtime.seed)
        batches = iterate_question_batches(problems, self.mode, examples)
        with closing(self._open_cache(runtime)) as cache:
            return estimate_usage(batches, self._make_scorer(runtime), cache, self._estimated_keys)

    def state(self) -> dict[str, Any]:
        return {"examples": self.examples}

    def _make_scorer(self, runtime: Runtime) -> Scorer:
        if self.backend == "chat":
            return ChatScorer(self.samples, None if self.temperature == 0 else runtime.seed)
        return LogprobScorer(self.reduce)

    def _get_settings(self) -> dict[str, Any]:
        """Return the parameters, other than `model` and `base_url`, that change a reply."""
        names = ("dtype",) if self.backend == "local" else CHAT_SETTINGS
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @contextmanager
    def _open_session(self, problems: Problems, runtime: Runtime) -> Iterator[Session]:
        if self.shots and not self.examples:
            raise InputError(f"shots={self.shots} needs examples: call fit() first")
        build_questions(problems[:1], self.mode, self.examples)  # raises Skip before any request
        with closing(self._open_cache(runtime)) as cache:
            yield Session(self._open_backend(runtime, reuse=True), cache)

    def _open_cache(self, runtime: Runtime) -> ReplyCache:
        scope = self.base_url or "", self.model, self._get_settings()
        return ReplyCache(runtime.cache, *scope, refresh=runtime.force)

    def _open_backend(self, runtime: Runtime, reuse: bool) -> Backend:
        if self.base_url is None:
            return load_local_backend(self.model, self.dtype, runtime.device, reuse)
        client = Client(self.base_url, self.model, self.concurrency, self.timeout, self.retries)
        return make_server_backend(self.backend, client, self._get_settings())
