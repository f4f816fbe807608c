"""Text forms of learned formulas."""

from collections.abc import Iterable


def format_linear_sum(terms: Iterable[tuple[str, int]], times: str = "", minus: str = "-") -> str:
    """Return a sum such as `2b - a + 1`, with its first positive term moved to the front.

    Args:
        terms: (name, coefficient) pairs. The name "" stands for the constant 1.
        times: The text between a coefficient and its name.
        minus: The sign of a negative first term.
    """
    nonzero = [(name, coefficient) for name, coefficient in terms if coefficient]
    first = next((i for i, (_, coefficient) in enumerate(nonzero) if coefficient > 0), 0)
    text = ""
    for name, coefficient in [*nonzero[first : first + 1], *nonzero[:first], *nonzero[first + 1 :]]:
        factor = "" if abs(coefficient) == 1 and name else f"{abs(coefficient)}{times}"
        text += f" {'+' if coefficient > 0 else '-'} {factor}{name}"
    return (minus + text[3:] if text.startswith(" -") else text[3:]) or "0"
