"""Text for a standard output whose encoding may lack some characters."""

import sys

_ASCII_SYMBOLS = {
    "±": "+/-",
    "⊛": "(*)",
    "⊗": "(x)",
    "⊕": "(+)",
    "·": "*",
    "…": "...",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
    "→": "->",
    "←": "<-",
    "\N{EN DASH}": "-",
    "\N{MINUS SIGN}": "-",
    "\N{MULTIPLICATION SIGN}": "x",
}


def transliterate_text(text: str) -> str:
    """Return `text` with ASCII symbols or Python escapes for what stdout cannot encode."""
    if text.isascii():
        return text
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return "".join(
        c if c.encode(encoding, "ignore") else _ASCII_SYMBOLS.get(c, ascii(c)[1:-1]) for c in text
    )
