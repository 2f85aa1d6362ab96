"""The table of diarisation errors."""

from collections.abc import Iterable, Sequence

from steps_py.report.tables import MOST_GROUPS, Cell, Table, interval_cell
from steps_py.scoring.comparison import Comparison
from steps_py.scoring.der import DER_COLLAR, DiarisedSession, DiarisedSet, SpeakerTime


def diarised_sets(rows: Iterable[Comparison]) -> list[DiarisedSet]:
    """The rows of one set share their segments, so each set comes once."""
    found = filter(None, (row.system.diarisation for row in rows))
    return list({diarised.name: diarised for diarised in found}.values())


def _figures(total: SpeakerTime, interval: Cell) -> list[Cell]:
    if not total.speech:
        return [Cell("no speech", "quiet"), *[Cell()] * 5]
    kinds = (total.missed, total.false_alarm, total.confusion)
    shares = [Cell(f"{100 * seconds / total.speech:.2f}") for seconds in kinds]
    return [Cell(f"{total.der:.2f}", "strong"), interval, *shares, Cell(f"{total.speech:,.1f}", "quiet")]


def _session_line(session: DiarisedSession) -> list[Cell]:
    true, found = session.speaker_counts
    return [Cell(session.name), *_figures(session.total, Cell()), Cell(f"{found} / {true}")]


def _counted_right(sessions: Sequence[DiarisedSession]) -> Cell:
    right = sum(true == found for true, found in (session.speaker_counts for session in sessions))
    return Cell(f"right in {right} of {len(sessions)}")


def diarisation_table(diarised: DiarisedSet, corpus: str) -> Table:
    sessions, total = diarised.sessions, diarised.total
    lines = [_session_line(session) for session in sessions] if len(sessions) <= MOST_GROUPS else []
    interval = (
        interval_cell(total.der, diarised.interval, len(diarised.stretches)) if diarised.interval else Cell()
    )
    lines.append([Cell("all"), *_figures(total, interval), _counted_right(sessions)])
    header = ["session", "DER %", "95% interval", "missed %", "false alarm %", "confusion %"]
    header += ["speaker time, s", "talkers found / true"]
    caption = f"{corpus} Overlap is scored, with a collar of {DER_COLLAR:g} s on each side of a boundary."
    return Table(f"DER on {diarised.name}", caption, header, lines, labels=1)
