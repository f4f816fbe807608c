"""LaTeX tables, in ASCII that needs only the booktabs package."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from harness.report.strings import escape_unprintable, truncate_text
from harness.report.table_model import Table, format_deviations, get_column_groups

_MAX_CELL_LENGTH = 200  # a much wider table exceeds TeX's maximum dimension
_MATH_SYMBOLS = {
    "⊛": "circledast",
    "⊗": "otimes",
    "⊕": "oplus",
    "±": "pm",
    "·": "cdot",
    "¬": "neg",
    "∧": "wedge",
    "∩": "cap",
    "≠": "neq",
    "≤": "leq",
    "≥": "geq",
    "→": "rightarrow",
    "←": "leftarrow",
    "…": "ldots",
    "Σ": "Sigma",
    "\N{LOGICAL OR}": "vee",
    "\N{UNION}": "cup",
    "\N{MULTIPLICATION SIGN}": "times",
}
_REPLACEMENTS = {
    **{character: f"\\{character}" for character in "#$%&_"},
    # In braces, or the `\\` that ends the previous row would parse them as its argument.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"\\texttt{{\\char{ord(character)}}}" for character in '\\^~"`'},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"$\\{character}$" for character in "{}"},
    **{character: f"$\\{name}$" for character, name in _MATH_SYMBOLS.items()},
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "\0": "{}",  # inserted by `_escape_text` to break a ligature, such as --
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def _escape_text(text: str) -> str:
    text = re.sub(r"([-',])(?=\1)", "\\1\0", escape_unprintable(text))
    return "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    """Return `character` as LaTeX, or its code point if plain pdfLaTeX cannot typeset it."""
    if character in _REPLACEMENTS or character.isascii():
        return _REPLACEMENTS.get(character, character)
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if base.isascii() and base.isalnum():
        if len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
        tag = unicodedata.decomposition(character).split()[0]
        if script := {"<sub>": "_", "<super>": "^"}.get(tag):
            return f"${script}{{{base}}}$"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _join_cells(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _format_header(table: Table) -> list[str]:
    cells, rules, start = [], [], 1
    for group, count in get_column_groups(table.columns):
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_escape_text(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + count - 1}}}"] if group else []
        start += count
    names = _join_cells(_escape_text(column.name) for column in table.columns)
    return [_join_cells(cells), " ".join(rules), names] if cells else [names]


def _format_body(table: Table) -> Iterator[str]:
    for block in table.blocks:
        yield r"\midrule"
        for row in block:
            texts = [_escape_text(truncate_text(cell.text, _MAX_CELL_LENGTH)) for cell in row]
            pairs = zip(texts, row, strict=True)
            line = _join_cells(rf"\textbf{{{text}}}" if c.is_bold else text for text, c in pairs)
            if deviations := format_deviations(row):
                yield f"{line}[-3pt]"
                line = _join_cells(t and rf"{{\scriptsize{_escape_text(t)}}}" for t in deviations)
            yield line


def format_table(table: Table, data_caption: str) -> str:
    """Return `table` as a LaTeX `table` environment, with `data_caption` after its legend."""
    body = list(_format_body(table))
    notes = _escape_text(" ".join([table.legend, data_caption, *table.footnotes]).strip())
    fallback = r"\providecommand{\circledast}{\mathbin{\ooalign{$\bigcirc$\cr\hfil$*$\hfil}}}"
    lines = [
        "% Needs booktabs. With graphicx, a wide table shrinks to fit.",
        r"\begin{table}",
        r"\providecommand{\resizebox}[3]{#3}",
        *([fallback] if r"\circledast" in "".join([*body, notes]) else []),
        r"\centering\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape_text(table.title.partition(': ')[2] or table.title)}}}",
        rf"\label{{tab:{table.name}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('r' if c.is_numeric else 'l' for c in table.columns)}}}",
        r"\toprule",
        *_format_header(table),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
