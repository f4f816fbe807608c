"""Reading a TOML config within the limits on its size and nesting."""

import re
import tomllib
from itertools import accumulate
from pathlib import Path
from typing import Any

from harness.core.limits import MAX_CONFIG_SIZE, MAX_NESTING_DEPTH, check_limit
from harness.errors import InputError

# An unclosed string matches too, which keeps the search linear.
_STRING_OR_COMMENT = re.compile(
    r'''(?s)"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\.|[^"\\\n])*"?'''
    r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*"""
)


def read_toml(path: Path) -> dict[str, Any]:
    """Return the content of config `path`. Raise InputError if it is empty or exceeds a limit."""
    check_limit("the size of a config in bytes", path.stat().st_size, MAX_CONFIG_SIZE)
    text = path.read_text(encoding="utf-8-sig")
    # Before parsing: tomllib recurses on brackets, and takes quadratic time on a dotted key.
    check_limit("the nesting depth of a config", _measure_depth(text), MAX_NESTING_DEPTH)
    if not (content := tomllib.loads(text)):
        raise InputError("the config is empty: set at least one option, such as solvers")
    return content


def _measure_depth(text: str) -> int:
    """Return the deepest nesting of brackets in TOML `text`, or the most parts of a dotted key."""
    syntax = _STRING_OR_COMMENT.sub("", text)
    depths = accumulate((character in "[{") - (character in "]}") for character in syntax)
    return max([*depths, *(key.count(".") + 1 for key in re.split(r"[=,\n]", syntax))])
