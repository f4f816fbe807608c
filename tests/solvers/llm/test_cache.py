import sqlite3
from collections import namedtuple
from contextlib import closing
from types import SimpleNamespace

import pytest

from harness import InputError
from solvers._llm.backends.base import Reply, Request
from solvers._llm.cache import ReplyCache

URL = "http://127.0.0.1:8080/v1"
ECHO, FORCED, CHAT = (
    SimpleNamespace(method=method, served_model="m") for method in ("echo", "forced", "chat")
)
# The format of users' existing caches. Never change this text.
VERSION_1_SQL = """
CREATE TABLE replies (
    key BLOB, method TEXT, served TEXT, endpoint TEXT, model TEXT, settings TEXT,
    prompt TEXT, continuation TEXT, sample INTEGER,
    reply TEXT, prompt_tokens INTEGER, completion_tokens INTEGER,
    PRIMARY KEY (key, method, served)
);
INSERT INTO replies VALUES (
    X'c66f4881244c7d9833008f87247c9458d0e57eee499ba1f73aa608beddef1317', 'echo', 'm',
    'http://127.0.0.1:8080/v1', 'm', '{}', 'row 1: 1, 2,', ' 3;', NULL, '[-0.5, -0.25]', 12, 1
), (
    X'03717d1a8e78515eefc8e369422b37d7727abb90b1f9b3f9a7f8f3ab23c5b152', 'chat', 'm',
    'http://127.0.0.1:8080/v1', 'm', '{"max_tokens": 9, "temperature": 0.5}', 'row 1: 1, 2, ?', '',
    7, '{"text": "3", "finish_reason": "stop"}', 12, 1
);
"""


def test_version_1_file_is_read_and_extended(tmp_path):
    with closing(sqlite3.connect(tmp_path / "llm-v1.sqlite")) as database:
        database.executescript(VERSION_1_SQL)
    old, new = Request("row 1: 1, 2,", " 3;"), Request("'); DROP TABLE replies; --", " 4;")
    with closing(ReplyCache(tmp_path, URL, "m", {})) as cache:
        cache.write_replies({old: Reply([-9.0]), new: Reply([-2.0])}, ECHO)
        assert cache.read_replies([old, new], ECHO) == {old: [-0.5, -0.25], new: [-2.0]}
        assert not cache.read_replies([old], FORCED)
    chat = Request("row 1: 1, 2, ?", seed=7)
    with closing(ReplyCache(tmp_path, URL, "m", {"temperature": 0.5, "max_tokens": 9})) as cache:
        assert cache.read_replies([chat], CHAT) == {chat: {"text": "3", "finish_reason": "stop"}}
    with closing(ReplyCache(tmp_path, URL, "m", {"temperature": 0.7, "max_tokens": 9})) as cache:
        assert not cache.has_key(cache.compute_key(chat))


def test_key_does_not_depend_on_the_order_or_number_of_request_fields():
    extended = namedtuple("Request", "images seed continuation prompt")((), 7, " 3;", "1, 2,")
    with closing(ReplyCache(None, URL, "m", {})) as cache:
        assert cache.compute_key(extended) == cache.compute_key(Request("1, 2,", " 3;", 7))


def test_corrupt_file_is_reported_and_not_modified(tmp_path):
    path = tmp_path / "llm-v1.sqlite"
    path.write_text("no database " * 20)
    with pytest.raises(InputError, match=r"llm-v1\.sqlite: file is not a database"):
        ReplyCache(tmp_path, URL, "m", {})
    assert path.read_text() == "no database " * 20
