"""The last stage: results.json, RESULTS.md, report.html and the table on the terminal."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from steps_py.core.files import write_results
from steps_py.core.jobs import Runner
from steps_py.report.diarisation import diarisation_table, diarised_sets
from steps_py.report.page import render
from steps_py.report.published import published_tables
from steps_py.report.settings import ScoringSettings
from steps_py.report.tables import Table, by_set, main_table, meaning_of_star, method, split_tables
from steps_py.scoring.comparison import compare
from steps_py.scoring.results import Decoded, score_systems

_STYLES = {"better": "green", "worse": "red", "quiet": "dim", "strong": "bold", "published": "cyan"}


def _escape(text: str) -> str:
    """Names and paths stay text. A < or * that could open no markup is left readable."""
    return re.sub(r"[\\|`\[$&]|<(?!\d)|\*(?! p[<=])|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def markdown(table: Table) -> str:
    """Padded, so that it also reads well unrendered."""
    lines = [list(map(_escape, table.header)), *([_escape(cell.text) for cell in row] for row in table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * w if n < table.labels else "-" * (w - 1) + ":" for n, w in enumerate(widths)])
    text = f"## {_escape(table.title)}\n\n{_escape(table.caption)}\n\n"
    for line in lines:
        cells = (t.ljust(widths[n]) if n < table.labels else t.rjust(widths[n]) for n, t in enumerate(line))
        text += f"| {' | '.join(cells)} |\n"
    return text


def show(tables: Sequence[Table]) -> None:
    """On a narrow terminal a line may wrap, but no figure is ever cut short."""
    console = Console(file=sys.stdout, width=1000, highlight=False)
    for table in tables:
        columns = [
            Column(Text(textwrap.fill(name, 18)), justify="left" if n < table.labels else "right")
            for n, name in enumerate(table.header)
        ]
        drawn = RichTable(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in table.rows:
            drawn.add_row(*(Text(cell.text, _STYLES.get(cell.tone, "")) for cell in row))
        console.print(Text(f"\n{table.title}", "bold"), Text(table.caption), drawn, sep="\n")


def publish(
    decodes: Iterable[Decoded],
    exp: Path,
    corpus: str,
    settings: ScoringSettings,
    retrained_from: Mapping[str, str] | None = None,
    runner: Runner | None = None,
) -> list[dict[str, Any]]:
    """Score `decodes` (dev first), write the three files into `exp`, and return the rows of results.json.

    `corpus` says what kind of audio this is; `retrained_from` gives each retrained model's baseline model.
    """
    published = settings.read_published()
    rows = compare(score_systems(decodes, settings.seed_spread), settings.baseline, retrained_from or {})
    records = [row.as_dict(corpus) for row in rows]
    norms = " and ".join(dict.fromkeys(row.system.norm for row in rows))
    corpus = f"{corpus.rstrip('.')}. Text normaliser: {norms}."
    sets = by_set(rows).values()
    groups = [*sets, *by_set([row.cp for row in rows if row.cp]).values()]
    overall, detailed = ([main_table(group, corpus, details=d) for group in groups] for d in (False, True))
    turns = [diarisation_table(diarised, corpus) for diarised in diarised_sets(rows)]
    paper = published_tables(published, rows, corpus) if published else []
    splits = [table for group in sets for table in split_tables(group, corpus)]
    sections = [f"# Results\n\n{method(rows)}\n", *map(markdown, detailed + turns + paper + splits)]
    page = render(rows, corpus, overall, turns, paper, splits, settings.examples, runner or Runner())
    files = {
        "results.json": json.dumps(records, indent=1) + "\n",
        "RESULTS.md": "\n".join(sections),
        "report.html": page,
    }
    write_results(exp, {name: text.encode() for name, text in files.items()})
    show(paper + turns + overall[: len(sets)])  # cpWER has a column there, so its own tables are left out
    print(f"\n{meaning_of_star(rows)} CPU: seconds for each second of audio.")
    return records
