"""The tables, in a form that the terminal, Markdown and HTML all draw from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from steps_py.scoring.comparison import Comparison, in_order
from steps_py.scoring.meeting import TCP_COLLAR
from steps_py.scoring.results import WORN, System
from steps_py.scoring.significance import LEVEL, RESAMPLES, Difference

_METHOD = (
    "Intervals come from a bootstrap over {units} and p from a paired permutation test, each of "
    f"{RESAMPLES} draws. A difference is in points of WER. "
    "{star} Each row is tested against the baseline front end under the same "
    "model and, if its model is retrained, against the baseline model on the same front end. {Units} "
    "are taken as independent, so the figures hold for these sessions; others may differ by more. CPU: the "
    "front end's seconds for each second of audio. Kaldi's LM weight and insertion penalty are chosen on "
    "dev and reused on eval."
)
_SEEDS_METHOD = (
    " A model with several seeds has the mean WER of its trainings, and the sum of their errors. Their "
    "spread widens its intervals and tests. The weights and examples shown are the first training's."
)
_MEETING_METHOD = (
    "cpWER pairs found and true speakers once for each session, so a word of the wrong speaker is an error. "
    f"tcpWER also needs each word within {TCP_COLLAR:g} s of its place, and is what weights are chosen by. "
    "An inserted word is counted with the nearest utterance, and an utterance with the stretch in which it "
    "starts. All front ends share one diarisation, so they have one DER, and CPU leaves its cost out. A "
    "speaker who is split or merged spoils a whole session, which intervals over stretches understate."
)
FEWEST_STRETCHES = 10
"""A table of fewer says that its intervals cannot be trusted."""
MOST_GROUPS = 24
"""A split into more columns than this is left to results.json."""
SPLIT_TITLES = {
    "room": "room",
    "party": "session",
    "party_room": "session and room",
    "overlap": "how much of the utterance is overlapped",
}


@dataclass(frozen=True)
class Cell:
    text: str = ""
    tone: Literal["", "better", "worse", "quiet", "strong", "published"] = ""
    wer: float | None = None
    """For a report to shade the cell by, or, with `interval`, to draw."""
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    """Always says what audio the figures came from."""
    header: list[str]
    rows: list[list[Cell]]
    labels: int = 2
    """How many of the first columns hold names; the others hold figures."""
    apart: int = 0
    """How many of the last rows are set apart, since they do not compete with the others."""

    @property
    def sections(self) -> list[list[list[Cell]]]:
        first = len(self.rows) - self.apart
        return [rows for rows in (self.rows[:first], self.rows[first:]) if rows]


def metric_of(rows: Sequence[Comparison]) -> str:
    """All rows of a run have the same."""
    return rows[0].system.metric if rows else "WER"


def meaning_of_star(rows: Sequence[Comparison]) -> str:
    text = f"A star marks p < {LEVEL} after Holm's correction for the tests in its table."
    if spread := max((row.system.seed_spread for row in rows if not row.system.repeats), default=0):
        text += (
            f" With one seed, it also needs a difference of {spread:g} points, which training again can give."
        )
    return text


def method(rows: Sequence[Comparison]) -> str:
    """How the figures were made."""
    star, seeds = meaning_of_star(rows), _SEEDS_METHOD * any(row.system.repeats for row in rows)
    if metric_of(rows) == "WER":
        return _METHOD.format(units="utterances", Units="Utterances", star=star) + seeds
    units = f"stretches of {rows[0].system.stretch_s:g} s"
    return f"{_METHOD.format(units=units, Units='Stretches', star=star)}{seeds} {_MEETING_METHOD}"


def interval_cell(rate: float | None, interval: tuple[float, float], stretches: int | None = None) -> Cell:
    if stretches == 1:  # every resample would be the same
        return Cell("none", "quiet")
    return Cell("{:.1f} to {:.1f}".format(*interval), "quiet", rate, interval)


def wer_cells(system: System) -> list[Cell]:
    """Under the headings WER and interval."""
    wer, stretches = system.total.wer, len(system.units) if system.stretch_s else None
    return [Cell(f"{wer:.2f}", "strong"), interval_cell(wer, system.interval, stretches)]


def _seeds_cell(system: System) -> Cell:
    rates = [rate or 0 for rate in system.wer_by_seed]
    return Cell(f"{min(rates):.1f} to {max(rates):.1f} of {len(rates)}" if system.repeats else "", "quiet")


def _meeting_cells(system: System) -> list[Cell]:
    """Under the headings cpWER and DER."""
    if system.cp is None:
        return [Cell(), Cell()]
    if system.diarisation is None:
        return [Cell(f"{system.cp.total.wer:.2f}"), Cell("true times", "quiet")]
    der = system.diarisation.total.der
    return [Cell(f"{system.cp.total.wer:.2f}"), Cell("" if der is None else f"{der:.2f}")]


def p_text(difference: Difference) -> str:
    return "p<0.001" if difference.corrected_p < 0.001 else f"p={difference.corrected_p:.3f}"


def difference_cell(difference: Difference | None, baseline: str | None = None) -> Cell:
    if difference is None:
        return Cell()
    p = p_text(difference)
    text = f"{f'{baseline}: ' if baseline else ''}{difference.delta:+.2f}"
    if not difference.significant:
        return Cell(f"{text}  {p}")
    return Cell(f"{text}* {p}", "better" if difference.delta < 0 else "worse")


def cost_cell(system: System) -> Cell:
    return Cell("" if system.cost is None else f"{system.cost:.4f}" if system.cost else "0")


def ranked(rows: Sequence[Comparison]) -> list[Comparison]:
    """Set by set and model by model, the lowest WER first. The close-talk rows end their set."""
    sets = list(dict.fromkeys(row.system.set for row in rows))
    models = list(dict.fromkeys(row.system.model for row in rows))

    def place(row: Comparison) -> tuple[int, bool, int, float]:
        own = row.system
        return sets.index(own.set), own.frontend == WORN, models.index(own.model), own.total.wer or 0

    return sorted(rows, key=place)


def by_set(rows: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    """The rows of each set's table."""
    sets: dict[str, list[Comparison]] = {}
    for row in ranked([row for row in rows if row.is_shown]):
        sets.setdefault(row.system.set, []).append(row)
    return sets


def by_model(rows: Sequence[Comparison]) -> list[list[Comparison]]:
    """The front ends that compete: those under one model on one set, without the close-talk reference."""
    groups: dict[tuple[str, str], list[Comparison]] = {}
    for row in ranked([row for row in rows if row.system.frontend != WORN]):
        groups.setdefault((row.system.set, row.system.model), []).append(row)
    return list(groups.values())


def _names(row: Comparison) -> list[Cell]:
    is_worn = row.system.frontend == WORN
    return [Cell(row.system.model), Cell(f"{WORN} (close-talk reference)" if is_worn else row.label)]


def _with_worn_apart(table: Table, rows: Sequence[Comparison]) -> Table:
    """Those rows, and any after them, are not drawn or shaded: they would stretch the others' scale."""
    first = sum(row.system.frontend != WORN for row in rows)
    plain = [[Cell(cell.text, cell.tone) for cell in line] for line in table.rows[first:]]
    return replace(table, rows=table.rows[:first] + plain, apart=len(plain))


def _details(system: System) -> list[Cell]:
    total = system.total
    weights = "{:g}, {:g}".format(*system.weights) if system.weights else ""
    return [
        Cell(f"{total.substitutions} / {total.deletions} / {total.insertions}", "quiet"),
        Cell(weights, "quiet"),
    ]


def without_empty_columns(table: Table) -> Table:
    kept = [n for n in range(len(table.header)) if n < table.labels or any(row[n].text for row in table.rows)]
    rows = [[row[n] for n in kept] for row in table.rows]
    return replace(table, header=[table.header[n] for n in kept], rows=rows)


def _range(counts: Iterable[int]) -> str:
    ordered = sorted(counts)
    return " to ".join(f"{count:,}" for count in dict.fromkeys([ordered[0], ordered[-1]]))


def main_table(rows: Sequence[Comparison], corpus: str, *, details: bool) -> Table:
    """The rows of one set."""
    metric = metric_of(rows)
    header = ["model", "front end", f"{metric} %", "95% interval", "range of seeds"]
    header += ["against baseline", "against model", "cpWER %", "DER %", "CPU"]
    baselines = {(row.system.model, row.baseline) for row in rows if row.against_frontend}
    lines = []
    for row in rows:
        system = row.system
        is_baseline = (system.model, system.frontend) in baselines
        test = Cell("baseline", "quiet") if is_baseline else difference_cell(row.against_frontend)
        retraining = difference_cell(row.against_model, row.baseline_model)
        figures = [*wer_cells(system), _seeds_cell(system), test, retraining]
        figures += [*_meeting_cells(system), cost_cell(system)]
        lines.append(_names(row) + figures + _details(system))
    header += ["sub / del / ins", "LM weight, penalty"]
    if not details:
        header, lines = header[:-2], [line[:-2] for line in lines]
    # The rows' words differ where references offer alternatives.
    words = _range(row.system.total.words // len(row.system.trainings) for row in rows)
    size = f"{words} words in {_range(len(row.system.utterances) for row in rows)} utterances"
    if rows[0].system.stretch_s:
        count = len(rows[0].system.units)
        size += f" and {count:,} stretch{'es' * (count != 1)}"
        size += ", which is too few for intervals and tests to be trusted" * (count < FEWEST_STRETCHES)
    title = f"{metric} on {rows[0].system.set}"
    return _with_worn_apart(without_empty_columns(Table(title, f"{corpus} {size}.", header, lines)), rows)


def split_tables(rows: Sequence[Comparison], corpus: str) -> Iterator[Table]:
    """The rows of one set, by each condition that the corpus records."""
    for split, title in SPLIT_TITLES.items():
        groups = in_order(split, (group for row in rows for group in row.splits[split]))
        if not 0 < len(groups) <= MOST_GROUPS:
            continue
        lines = []
        for row in rows:
            rates = [row.splits[split][group].wer if group in row.splits[split] else None for group in groups]
            lines.append(_names(row) + [Cell("" if r is None else f"{r:.2f}", wer=r) for r in rates])
        own = [(row.splits[split], len(row.system.trainings)) for row in rows]
        words = [max(counts[g].words // seeds for counts, seeds in own if g in counts) for g in groups]
        lines.append([Cell(), Cell("words", "quiet"), *(Cell(f"{n:,}", "quiet") for n in words)])
        header = ["model", "front end", *groups]
        table = Table(f"{metric_of(rows)} % on {rows[0].system.set}, by {title}", corpus, header, lines)
        yield _with_worn_apart(table, rows)
