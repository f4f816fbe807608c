"""Solver specs: `name`, `name[key=value,...]`, and `key=[a,b]` for a sweep."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from harness.core.limits import MAX_NESTING_DEPTH, MAX_SOLVER_COUNT, MAX_SPEC_LENGTH, check_limit
from harness.errors import InputError

_TOKEN = re.compile(r"""(?<=[=\[,])\s*(?:"[^"]*"|'[^']*')|.""", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    """A solver's `name` or path, and its `arguments` as unparsed text."""

    name: str
    arguments: dict[str, str] = field(default_factory=dict)


class Sweep(NamedTuple):
    """A solver's `name`, and the `choices` of each parameter: one spec per combination."""

    name: str
    choices: dict[str, list[str]]


def _split_top_level(text: str) -> list[str]:
    """Split `text` at the commas outside brackets and quoted values."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token == "[") - (token == "]")
        check_limit("the nesting depth of a spec", depth, MAX_NESTING_DEPTH)
        if depth < 0:
            break
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(f"unbalanced brackets in {text!r:.200}; write name[key=value,key=value]")
    return [part.strip() for part in parts if part.strip()]


def _unquote_value(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value


def quote_value(value: str) -> str:
    """Return `value`, in quotes if a spec requires them."""
    if value == value.strip() and not re.search(r"[,\[\]]", value):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'


def expand_sweeps(sweeps: Sequence[Sweep]) -> list[Spec]:
    """Return a spec for each combination of each of `sweeps`, if they are within the limit."""
    for name, choices in sweeps:
        for key, values in choices.items():
            if not values:
                raise InputError(f"{name}: the list of values for {key} is empty")
    check_solver_count(sum(math.prod(map(len, sweep.choices.values())) for sweep in sweeps))
    return [
        Spec(name, dict(zip(choices, values, strict=True)))
        for name, choices in sweeps
        for values in product(*choices.values())
    ]


def check_solver_count(count: int) -> None:
    """Raise InputError if a request for `count` solvers exceeds the limit."""
    check_limit("the number of solvers, with sweeps expanded,", count, MAX_SOLVER_COUNT)


def _parse_sweep(text: str) -> Sweep:
    # A path comes first, because its directories may contain brackets.
    pattern = r"(?s)([^=]*?\.py(?::\w+)?\s*|[^\[]*)\[(.*)\]"
    if not (match := text.endswith("]") and re.fullmatch(pattern, text)):
        return Sweep(text, {})
    name, choices = match[1].rstrip(), {}
    for argument in _split_top_level(match[2]):
        key, equals, value = (part.strip() for part in argument.partition("="))
        if not equals:
            raise InputError(f"{name}: {argument!r} is not key=value; a sweep is key=[a,b]")
        if key in choices:
            raise InputError(f"{name}: {key} is given twice; a sweep is {key}=[a,b]")
        is_list = value.startswith("[") and value.endswith("]")
        items = _split_top_level(value[1:-1]) if is_list else [value]
        choices[key] = [_unquote_value(item) for item in items]
    return Sweep(name, choices)


def format_spec(name: str, arguments: dict[str, Any]) -> str:
    """Return the spec of solver `name` with `arguments`: `name[key=value,...]`."""
    text = ",".join(f"{key}={quote_value(str(value))}" for key, value in arguments.items())
    return f"{name}[{text}]" if text else name


def parse_sweeps(text: str) -> list[Sweep]:
    """Return the comma-separated specs in `text`, without expanding their sweeps."""
    check_limit("the length of a list of specs", len(text), MAX_SPEC_LENGTH)
    return list(map(_parse_sweep, _split_top_level(text)))


def parse_specs(text: str) -> list[Spec]:
    """Return the comma-separated specs in `text`, with sweeps expanded."""
    return expand_sweeps(parse_sweeps(text))
