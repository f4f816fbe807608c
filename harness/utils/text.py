"""Text from a solver's exceptions, in a form that is safe to store and to print."""

import re
import traceback

_UNSAFE_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def sanitize_text(text: str) -> str:
    """Return `text` with surrogates and control characters escaped, except newlines and tabs."""
    return _UNSAFE_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def format_message(error: BaseException) -> str:
    """Return the sanitized text of `error` on one line, even if its `__str__` raises."""
    try:
        text = str(error.msg if isinstance(error, SyntaxError) else error)
    except BaseException:
        text = "<exception str() failed>"
    return sanitize_text(" ".join(text.split()))


def format_traceback(error: BaseException) -> str:
    """Return the sanitized traceback of `error`."""
    try:
        lines = traceback.format_exception(error)
    except BaseException:  # an attribute of `error`, such as __notes__, raises
        lines = traceback.format_tb(error.__traceback__)
    return sanitize_text("".join(lines))
