"""The exceptions whose messages are written for users."""

from collections.abc import Iterable


class InputError(Exception):
    """Invalid usage or data. The command line prints the message and exits with status 2."""


class Skip(InputError):
    """The solver does not support the task, for the reason in the message.

    Raise it in `fit` or `score`. `run`, `--dry-run` and `show` report it and continue.
    """


def make_choice_error(subject: str, value: object, choices: Iterable[str]) -> InputError:
    """Return the error for a `value` of `subject` that is not among `choices`."""
    listed = ", ".join(choices) or "none"
    return InputError(f"unknown {subject} {str(value)!r}; choose from: {listed}")
