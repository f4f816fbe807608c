"""Replies on disk, shared by all jobs on a machine, and readable with any SQLite client."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from harness import InputError
from solvers._llm.backends.base import Backend, Reply, Request

FORMAT_VERSION = 1
_SCHEMA = """CREATE TABLE IF NOT EXISTS replies (
    key BLOB, method TEXT, served TEXT, endpoint TEXT, model TEXT, settings TEXT,
    prompt TEXT, continuation TEXT, sample INTEGER,
    reply TEXT, prompt_tokens INTEGER, completion_tokens INTEGER,
    PRIMARY KEY (key, method, served)
)"""


class ReplyCache:
    """The cached replies of one model.

    Args:
        directory: The directory of the SQLite file. With None, the cache is in memory.
        url: The server's base URL, or "" for a local model.
        model: The model name.
        settings: The other parameters that change a reply.
        refresh: Whether earlier replies are ignored, and replaced by the new ones.
    """

    def __init__(
        self,
        directory: Path | None,
        url: str,
        model: str,
        settings: Mapping[str, Any],
        refresh: bool = False,
    ) -> None:
        self._refresh, self._written_keys = refresh, set[bytes]()
        self._directory, self._url, self._write_lock = directory, url, threading.Lock()
        self._scope = url, model, json.dumps(settings, sort_keys=True)
        if directory:
            directory.mkdir(parents=True, exist_ok=True)
        path = directory / f"llm-v{FORMAT_VERSION}.sqlite" if directory else ":memory:"
        try:
            self._database = sqlite3.connect(path, timeout=600, check_same_thread=False)
            self._database.execute(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot use the reply cache {path}: {error}") from error

    def close(self) -> None:
        """Close the database."""
        self._database.close()

    def _get_key_fields(self, request: Request) -> tuple[object, ...]:
        """Return the values of the columns `endpoint` to `sample` for `request`.

        These values and their order are stored data: a change orphans every cached reply. A new
        field of Request may enter the key only for the requests that set it.
        """
        return *self._scope, request.prompt, request.continuation, request.seed

    def compute_key(self, request: Request) -> bytes:
        """Return the cache key of `request`."""
        return hashlib.sha256(json.dumps(self._get_key_fields(request)).encode()).digest()

    def lock_endpoint(self) -> AbstractContextManager[object]:
        """Return a per-server lock, so that no process repeats a request that is in flight."""
        if not (self._directory and self._url):
            return nullcontext()
        from filelock import FileLock  # on use, because `list` imports this module

        url_hash = hashlib.sha256(self._url.encode()).hexdigest()[:16]
        return FileLock(self._directory / f"llm-{url_hash}.lock")

    def has_key(self, key: bytes) -> bool:
        """Return whether any method and served model has a reply for `key`. This needs no probe."""
        query = "SELECT 1 FROM replies WHERE key = ?"
        return not self._refresh and bool(self._database.execute(query, [key]).fetchall())

    def read_replies(self, requests: Iterable[Request], backend: Backend) -> dict[Request, Any]:
        """Return the content of each cached reply of `backend` to `requests`."""
        query = "SELECT reply FROM replies WHERE key = ? AND method = ? AND served = ?"
        source = backend.method, backend.served_model
        return {
            request: json.loads(reply)
            for request in requests
            if not self._refresh or self.compute_key(request) in self._written_keys
            for (reply,) in self._database.execute(query, [self.compute_key(request), *source])
        }

    def write_replies(self, replies: Mapping[Request, Reply], backend: Backend) -> None:
        """Store the `replies` of `backend`, from any thread."""
        rows = []
        for request, reply in replies.items():
            primary_key = self.compute_key(request), backend.method, backend.served_model
            values = json.dumps(reply.content), reply.prompt_tokens, reply.completion_tokens
            rows.append((*primary_key, *self._get_key_fields(request), *values))
        with self._write_lock, self._database:
            action = "REPLACE" if self._refresh else "IGNORE"
            query = f"INSERT OR {action} INTO replies VALUES (?{',?' * 11})"
            self._database.executemany(query, rows)
            self._written_keys.update(map(self.compute_key, replies) if self._refresh else ())
