"""The request loop: it sends each distinct request once, and counts the usage."""

import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from solvers._llm.backends.base import Backend, Reply, Request
from solvers._llm.cache import ReplyCache
from solvers._llm.prompts import Question, QuestionBatches
from solvers._llm.scorers import Scorer

_APPROXIMATE_TOKEN = re.compile(r" ?[A-Za-z]+| ?[^\w\s]+|.", re.DOTALL)


class Session:
    """A `backend` behind a `cache`. `usage` counts requests, cache hits and tokens."""

    def __init__(self, backend: Backend, cache: ReplyCache) -> None:
        self.backend, self._cache, self._usage_lock = backend, cache, threading.Lock()
        self.usage = Counter(requests=0, cached=0, prompt_tokens=0, completion_tokens=0)

    def iterate_replies(
        self, batches: QuestionBatches, scorer: Scorer
    ) -> Iterator[tuple[int, Question, list[Any]]]:
        """Yield (puzzle index, question, replies to the requests of `scorer`) for `batches`."""
        for batch in batches:
            groups = [scorer.make_requests(question) for _, question in batch]
            replies = self.fetch_replies(request for requests in groups for request in requests)
            for (index, question), requests in zip(batch, groups, strict=True):
                yield index, question, [replies[request] for request in requests]

    def fetch_replies(self, requests: Iterable[Request]) -> dict[Request, Any]:
        """Return the content of the reply to each of `requests`, from the cache if it is there."""
        distinct = list(dict.fromkeys(requests))
        with self._cache.lock_endpoint():
            cached = self._cache.read_replies(distinct, self.backend)
            missing = [request for request in distinct if request not in cached]
            self.backend.send_requests(missing, self._store_replies)
        self.usage["cached"] += len(cached)
        return cached | self._cache.read_replies(missing, self.backend)

    def _store_replies(self, replies: dict[Request, Reply]) -> None:
        self._cache.write_replies(replies, self.backend)
        with self._usage_lock:
            for _, prompt, completion in replies.values():
                self.usage.update(requests=1, prompt_tokens=prompt, completion_tokens=completion)


def estimate_usage(
    batches: QuestionBatches, scorer: Scorer, cache: ReplyCache, seen_keys: set[bytes]
) -> dict[str, int]:
    """Return the usage that the requests of `scorer` for `batches` would cause, given `cache`.

    Requests whose key is in `seen_keys` are not counted, and the keys of the others are added to
    it. A word, a digit or a run of punctuation counts as one token.
    """
    usage = Counter(requests=0, cached=0, prompt_tokens=0)
    questions = (question for batch in batches for _, question in batch)
    for request in (request for item in questions for request in scorer.make_requests(item)):
        if (key := cache.compute_key(request)) not in seen_keys:
            seen_keys.add(key)
            if cache.has_key(key):
                usage["cached"] += 1
            else:
                token_count = len(_APPROXIMATE_TOKEN.findall(request.prompt + request.continuation))
                usage.update(requests=1, prompt_tokens=token_count)
    return dict(usage)
