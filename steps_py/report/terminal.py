"""Tables on the terminal."""

import sys
import textwrap
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from steps_py.report.tables import Table

_STYLES = {"better": "green", "worse": "red", "quiet": "dim", "strong": "bold", "published": "cyan"}


def show(tables: Sequence[Table], verdicts: Sequence[str] = ()) -> None:
    """On a narrow terminal a line may wrap, but no figure is ever cut short."""
    console = Console(file=sys.stdout, width=10_000, highlight=False)
    for verdict in verdicts:
        console.print(Text(f"\n{verdict}", "bold"))
    for table in tables:
        columns = [
            Column(Text(textwrap.fill(name, 18)), justify="left" if n < table.labels else "right")
            for n, name in enumerate(table.header)
        ]
        drawn = RichTable(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for section in table.sections:
            drawn.add_section()
            for row in section:
                drawn.add_row(*(Text(cell.text, _STYLES.get(cell.tone, "")) for cell in row))
        console.print(Text(f"\n{table.title}", "bold"), Text(table.caption), drawn, sep="\n")
