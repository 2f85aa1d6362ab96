"""A paper's tables with our figures filled in. The paper's own keep a column to themselves."""

from collections.abc import Sequence

from steps_py.report.settings import Published, PublishedRow, PublishedTable
from steps_py.report.tables import Cell, Table, cost_cell, difference_cell, metric_of, wer_cells
from steps_py.scoring.comparison import Comparison, find
from steps_py.scoring.results import System
from steps_py.scoring.significance import Difference, corrected

FEWEST_RANKED = 5


def _our_party(row: PublishedRow, table: PublishedTable, system: System | None) -> str | None:
    """The paper's party, or on a corpus that has other parties, ours in the same place of the order."""
    if row.party is None or system is None:
        return row.party
    theirs = list(dict.fromkeys(r.party for r in table.rows if r.party and r.set == row.set))
    ours = sorted({u.reference.session for u in system.utterances})
    if set(ours) <= set(theirs):
        return row.party
    return dict(zip(theirs, ours, strict=False)).get(row.party, row.party)


def _systems(
    row: PublishedRow, table: PublishedTable, systems: Sequence[System]
) -> tuple[str, System | None, Difference | None]:
    """The name of what stands for the row, its results, and its test against the table's baseline."""
    model = row.model or table.model
    system = find(systems, row.set, model, row.frontend)
    baseline = find(systems, row.set, *table.baseline)
    party = _our_party(row, table, system)
    if party or row.room:
        system, baseline = (
            s and s.only(lambda r: party in (None, r.session) and row.room in (None, r.room))
            for s in (system, baseline)
        )
    name = " ".join(filter(None, (model, row.frontend, party if party != row.party else None)))
    return name, system, system.against(baseline) if system and system.total.words else None


def _our_cells(system: System | None, test: Difference | None, table: PublishedTable) -> list[Cell]:
    if system is None or not system.total.words:
        return [Cell("not run" if system is None else "no words", "quiet"), Cell(), Cell(), Cell()]
    is_baseline = (system.model, system.frontend) == table.baseline
    verdict = Cell("baseline", "quiet") if is_baseline else difference_cell(test)
    return [*wer_cells(system), verdict, cost_cell(system)]


def _agreement(table: PublishedTable, systems: Sequence[System | None]) -> str:
    """A sentence on how well our ranking of the front ends agrees with the paper's, if the table has one."""
    ours = [system.total.wer for system in systems if system and system.total.words]
    is_ranking = len({row.frontend for row in table.rows}) == len(table.rows) >= FEWEST_RANKED
    if not is_ranking or len(ours) < len(table.rows) or len(set(ours)) == 1:
        return ""
    from scipy.stats import spearmanr  # here, since it is slow to import

    correlation = spearmanr(ours, [float(row.wer) for row in table.rows]).statistic
    return f" Spearman's rank correlation between ours and the paper's: {correlation:+.2f}."


def published_tables(published: Published, rows: Sequence[Comparison], corpus: str) -> list[Table]:
    every_system = [row.system for row in rows]
    caption = f"Ours: {corpus} The last column alone is the paper's, measured on {published.measured_on}."
    tables = []
    for table in published.tables:
        header = ["in the paper", "our system", f"our {metric_of(rows)} %", "95% interval"]
        header.append(f"against {' '.join(table.baseline)}")
        header += ["CPU", f"published WER % ({published.measured_on})"]
        names, systems, tests = zip(*(_systems(row, table, every_system) for row in table.rows), strict=True)
        lines = [
            [
                Cell(row.name),
                Cell(name, "quiet"),
                *_our_cells(system, test, table),
                Cell(row.wer, "published"),
            ]
            for row, name, system, test in zip(table.rows, names, systems, corrected(tests), strict=True)
        ]
        source = f"From {published.paper}. " if published.paper else ""
        tables.append(Table(table.title, source + caption + _agreement(table, systems), header, lines))
    return tables
