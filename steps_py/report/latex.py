"""results.tex: the tables, for a paper."""

import re
from collections.abc import Iterable, Sequence

from steps_py.report.tables import Table

_SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": "$<$", ">": "$>$", "[": "{[}", "]": "{]}", "*": "$^*$"}
)
_NO_WIDER_THAN_THE_TEXT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def _escape(text: str) -> str:
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", " ".join(text.split()).translate(_SPECIAL))


def _line(texts: Iterable[str]) -> str:
    return " & ".join(map(_escape, texts)) + r" \\"


def _table(table: Table) -> str:
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{_escape(f'{table.title}. {table.caption}')}}}"]
    lines += [rf"{_NO_WIDER_THAN_THE_TEXT}{{\begin{{tabular}}{{{columns}}}", r"\toprule", _line(table.header)]
    for section in table.sections:
        lines += [r"\midrule", *(_line(cell.text for cell in row) for row in section)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def latex(notes: Sequence[str], tables: Sequence[Table]) -> str:
    comments = [r"Needs \usepackage{booktabs,graphicx}.", *notes]
    return "\n".join(["".join(f"% {' '.join(text.split())}\n" for text in comments), *map(_table, tables)])
