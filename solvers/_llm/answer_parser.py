"""Parsing of a chat model's answer, and its agreement with the candidates."""

import re
from collections.abc import Hashable, Sequence
from statistics import multimode

ChannelValues = tuple[Hashable, ...]
"""An answer with one item per channel, so that it can match a candidate in part."""

_NUMBER = r"-?\d+(?:\.\d+)?"
_NUMBERS = rf"{_NUMBER}(?:\s*,\s*{_NUMBER})*"
_ENTITY = rf"\(\s*{_NUMBERS}\s*\)"
_SLOT = rf"(?:{_ENTITY}|-)"
_COMPONENT = rf"(?:\[\s*{_SLOT}(?:\s*,\s*{_SLOT})*\s*\]|{_ENTITY})"
_VALUE = rf"A\s*{_COMPONENT}\s*/\s*B\s*{_COMPONENT}|{_COMPONENT}|\[\s*{_NUMBERS}\s*\]|{_NUMBER}"
_PRODUCT = re.compile(r"(?<=\d) ?\* ?(?=\d)")
_MARKUP = re.compile(r"[*_`$\"]|\\[][(),; ]|\\left|\\right|\\(?:text|textbf|mathbf)\{([^{}]*)\}")
_STANDALONE_VALUE = rf"(?m)\s*({_VALUE})[.;]?[ \t\r]*$"
# A value that continues as a list, a sum or an alternative is not the model's answer.
_TERMINATED_VALUE = (
    rf"(?m)[ \t]*(?:\d+(?: *[^\w\s=,.;()] *\d+)+ *= *)?(?>({_VALUE}))[ \t\r]*"
    r"(?:$|[};!(]|\.(?!\d)|,(?! *(?:\d|or\b))|(?:because|since|as)\b)"
)
_IS = rf"\s*(?:is\s*:?|:|=)(?=\s*(?:{_VALUE}))"
_ANSWER_MARKERS = [rf"\banswer(?:\s*:|{_IS})|\\boxed\{{", rf"\bmissing \w+{_IS}"]  # by priority


def strip_reasoning(text: str) -> str:
    """Return the part of `text` after its reasoning block, or "" if that block is not closed."""
    rest = re.split(r"</think(?:ing)?>|\[/THINK\]", text)[-1]
    return "" if re.search(r"<think(?:ing)?>|\[THINK\]", rest) else rest.strip()


def _find_final_value(text: str) -> re.Match[str] | None:
    """Match the last answer in `text`. If it is invalid, return None, not an earlier answer."""
    if match := re.match(_STANDALONE_VALUE, text.rpartition("\n")[-1]):
        return match
    for marker in _ANSWER_MARKERS:
        if matches := list(re.finditer(marker, text, re.IGNORECASE)):
            rest = text[matches[-1].end() :]
            return re.match(_STANDALONE_VALUE, rest) or re.match(_TERMINATED_VALUE, rest)
    return None


def parse_answer(text: str, example: str, is_set: bool = False) -> ChannelValues | None:
    """Return the final value in the reply `text`, or None unless it has the shape of `example`.

    With `is_set`, the order and repetition of its numbers are ignored.
    """
    text = _MARKUP.sub(r"\1", _PRODUCT.sub(" · ", strip_reasoning(text)))
    match = _find_final_value(text.strip())
    if not match or _get_shape(value := match[1]) != _get_shape(example):
        return None
    if is_set:
        return (tuple(sorted(set(_parse_numbers(value)))),)
    if "(" not in value and len(_parse_numbers(value)) != len(_parse_numbers(example)):
        return None
    return split_channels(value)


def split_channels(value: str) -> ChannelValues:
    """Return the text `value` with one item per channel, as the disentangled prompts split it."""
    if "(" not in value:
        return (_parse_numbers(value),)
    items: list[Hashable] = []
    for component in value.split("/"):
        slots = re.findall(_SLOT, component)
        entities = [_parse_numbers(slot) for slot in slots if slot != "-"]
        if len(slots) > 1:
            items += [tuple(slot != "-" for slot in slots), len(entities)]
        items += map(frozenset, zip(*entities, strict=True))
    return tuple(items)


def count_agreements(answers: Sequence[ChannelValues], candidates: Sequence[str]) -> list[int]:
    """Return, for each of `candidates`, on how many channels it has a mode of `answers`."""
    modes = [multimode(values) for values in zip(*answers, strict=True)]
    return [
        sum(value in winners for value, winners in zip(split_channels(text), modes, strict=True))
        for text in candidates
    ]


def _parse_numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, re.findall(_NUMBER, text)))


def _get_shape(value: str) -> object:
    """Return a key that is equal for values with as many components, slots and attributes."""
    if "(" not in value:
        return value.startswith("[")
    return [
        (len(re.findall(_SLOT, part)), {len(_parse_numbers(e)) for e in re.findall(_ENTITY, part)})
        for part in value.split("/")
    ]
