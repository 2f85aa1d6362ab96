"""A paper's tables with our figures filled in. The paper's own keep a column to themselves."""

from collections.abc import Sequence

from steps_py.report.settings import Published, PublishedRow, PublishedTable
from steps_py.report.tables import Cell, Table, cost_cell, difference_cell, metric_of, wer_cells
from steps_py.scoring.comparison import Comparison, find
from steps_py.scoring.results import System


def _our_party(row: PublishedRow, table: PublishedTable, system: System | None) -> str | None:
    """The paper's party, or on a corpus that has other parties, ours in the same place of the order."""
    if row.party is None or system is None:
        return row.party
    theirs = list(dict.fromkeys(r.party for r in table.rows if r.party and r.set == row.set))
    ours = sorted({u.reference.session for u in system.utterances})
    if set(ours) <= set(theirs):
        return row.party
    return dict(zip(theirs, ours, strict=False)).get(row.party, row.party)


def _line(row: PublishedRow, table: PublishedTable, systems: Sequence[System]) -> list[Cell]:
    model = row.model or table.model
    system = find(systems, row.set, model, row.frontend)
    baseline = find(systems, row.set, *table.baseline)
    party = _our_party(row, table, system)
    if party or row.room:
        system, baseline = (
            s and s.only(lambda r: party in (None, r.session) and row.room in (None, r.room))
            for s in (system, baseline)
        )
    if system is None or not system.total.words:
        ours = [Cell("not run" if system is None else "no words", "quiet"), Cell(), Cell(), Cell()]
    else:
        is_baseline = (model, row.frontend) == table.baseline
        test = Cell("baseline", "quiet") if is_baseline else difference_cell(system.against(baseline))
        ours = [*wer_cells(system), test, cost_cell(system)]
    name = " ".join(filter(None, (model, row.frontend, party if party != row.party else None)))
    return [Cell(row.name), Cell(name, "quiet"), *ours, Cell(row.wer, "published")]


def published_tables(published: Published, rows: Sequence[Comparison], corpus: str) -> list[Table]:
    systems = [row.system for row in rows]
    caption = f"Ours: {corpus} The last column alone is the paper's, measured on {published.measured_on}."
    tables = []
    for table in published.tables:
        header = ["in the paper", "our system", f"our {metric_of(rows)} %", "95% interval"]
        header.append(f"against {' '.join(table.baseline)}")
        header += ["CPU", f"published WER % ({published.measured_on})"]
        tables.append(Table(table.title, caption, header, [_line(row, table, systems) for row in table.rows]))
    return tables
