"""Text and number formatting that all output formats share."""


def escape_unprintable(text: str) -> str:
    """Return `text` with line breaks, terminal codes and invisible characters as Python escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def truncate_text(text: str, max_length: int) -> str:
    """Return `text`, with an ellipsis in place of the characters after `max_length`."""
    return text if len(text) <= max_length else f"{text[:max_length]}…"


def format_percent(value: float) -> str:
    """Return `value` with one decimal, or with two if one would round it up to 100.0."""
    text = f"{value:.1f}"
    return f"{min(value, 99.99):.2f}" if text == "100.0" and value < 100 - 1e-9 else text


def format_magnitude(value: float) -> str:
    """Return `value` with three significant digits and a suffix: 750, 306 k, 6.6 M, 175 B."""
    value = float(f"{value:.3g}")
    for suffix, scale in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= scale:
            return f"{value / scale:g} {suffix}"
    return f"{value:g}"
