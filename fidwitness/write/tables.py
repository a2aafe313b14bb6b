"""Tables as CSV, Markdown and LaTeX, in which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Sequence

from fidwitness.write.words import visible

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or the line break before it would take it for an option
    "*": "{*}",
    "±": r"$\pm$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "é": r"\'e",
}


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 6) -> str:
    """Return CSV in which no text can be taken for a formula."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + visible(value)
        if isinstance(value, float):
            return None if math.isnan(value) else f"{value:.{digits}g}"
        return value

    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerows(map(cell, row) for row in (header, *rows))
    return buffer.getvalue()


def as_text(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is set to the left, and the others to the right."""
    return "".join("   ".join(line) + "\n" for line in _aligned([header, *rows], visible))


def _aligned(rows: list[Sequence[str]], escape: Callable[[str], str]) -> list[list[str]]:
    cells = [list(map(escape, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        [name.ljust(first), *map(str.rjust, rest, widths, strict=True)] for name, *rest in cells
    ]


def as_markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    top, *body = _aligned([header, *rows], markdown_text)
    rule = ["-" * len(top[0]), *("-" * (len(cell) - 1) + ":" for cell in top[1:])]
    return "".join(f"| {' | '.join(line)} |\n" for line in (top, rule, *body))


def markdown_text(text: str) -> str:
    """Return Markdown that shows `text` as it is: no tag, link, emphasis, mention or new cell."""
    special = r"[\\`*\[\]<>|&~#@!$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(special, lambda match: f"&#{ord(match[0])};", visible(text))


def as_latex(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    top, *body = (
        " & ".join(visible(cell).translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in (header, *rows)
    )
    lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"]
    lines += [r"\toprule", top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
