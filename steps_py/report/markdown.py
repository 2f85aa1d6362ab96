"""RESULTS.md."""

import re
from collections.abc import Sequence

from steps_py.report.tables import Table


def _escape(text: str) -> str:
    """Names and paths stay text. A < or * that could open no markup is left readable."""
    return re.sub(r"[\\|`\[$&]|<(?![\d ])|\*(?! p[<=])|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def markdown_table(table: Table) -> str:
    """Padded, so that it also reads well unrendered."""
    lines = [list(map(_escape, table.header)), *([_escape(cell.text) for cell in row] for row in table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * w if n < table.labels else "-" * (w - 1) + ":" for n, w in enumerate(widths)])
    text = f"## {_escape(table.title)}\n\n{_escape(table.caption)}\n\n"
    for line in lines:
        cells = (t.ljust(widths[n]) if n < table.labels else t.rjust(widths[n]) for n, t in enumerate(line))
        text += f"| {' | '.join(cells)} |\n"
    return text


def markdown(verdicts: Sequence[str], notes: Sequence[str], tables: Sequence[Table]) -> str:
    paragraphs = [*(f"**{_escape(verdict)}**" for verdict in verdicts), *map(_escape, notes)]
    return "\n".join(["# Results\n", *(f"{text}\n" for text in paragraphs), *map(markdown_table, tables)])
