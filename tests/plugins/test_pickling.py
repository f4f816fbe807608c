"""The hash of code that is defined in a script or a notebook."""

import os
import subprocess
import sys

import pytest

from harness.plugins.pickling import hash_object

SOURCE = """
def compute(x):
    try: y = int(x, base=10)
    except ValueError: y = 0
    if x in {"a", "b", "c"}: pass
    else: y += 1
    z = y * 2
    return [z for _ in range(3)]
"""


def hash_source(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return hash_object(namespace["compute"])[0]


@pytest.mark.parametrize(
    ("old", "new", "is_equal"),
    [
        (": ", ":\n        ", True),
        ("    z =", "    # A comment.\n\n    z =", True),
        ("(x, base", "(\nx,\nbase", True),
        ("    z =", "    z = ", True),
        ("y += 1\n    z", "y += 1; z", False),
        ("base=", "basis=", False),
        ("ValueError", "TypeError", False),
        ("* 2", "* 2.0", False),
        ("* 2", "+ 2", False),
        ('"c"', '"d"', False),
        ("range(3)", "range(4)", False),
        ("[z for", "[y for", False),
    ],
)
def test_hash_ignores_only_comments_and_formatting(old, new, is_equal):
    assert (hash_source(SOURCE) == hash_source(SOURCE.replace(old, new))) == is_equal


def test_hash_is_equal_across_processes():
    code = f"from harness.plugins.pickling import hash_object{SOURCE}print(hash_object(compute)[0])"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "123"
    }
    assert len(outputs) == 1
