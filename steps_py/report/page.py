"""Fills the report's template."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import jinja2

from steps_py.core.jobs import Runner
from steps_py.report.chart import PLOT, cost_chart
from steps_py.report.diarisation import diarised_sets
from steps_py.report.examples import examples
from steps_py.report.tables import MOST_GROUPS, Table, method, metric_of
from steps_py.report.timeline import timeline
from steps_py.scoring.comparison import Comparison
from steps_py.scoring.results import System


def _scale(table: Table) -> tuple[float, float]:
    """The lowest WER that the table draws, and how far the highest lies above it."""
    cells = [cell for row in table.rows for cell in row]
    rates = [rate for cell in cells if cell.wer is not None for rate in (cell.wer, *(cell.interval or ()))]
    low = min(rates, default=0)
    return low, max(rates, default=0) - low or 1


def render(
    rows: Sequence[Comparison],
    corpus: str,
    overall: Sequence[Table],
    diarisation: Sequence[Table],
    published: Sequence[Table],
    splits: Sequence[Table],
    example_count: int,
    runner: Runner,
) -> str:
    groups: dict[tuple[str, str], list[System]] = defaultdict(list)
    for row in rows:
        groups[row.system.set, row.system.model].append(row.system)
    heard = max(groups.values(), key=len, default=[])
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"scale": _scale, "plot": PLOT, "most_sessions": MOST_GROUPS}
    return environment.get_template("page.html").render(
        corpus=corpus,
        method=method(rows),
        metric=metric_of(rows),
        diarisation=diarisation,
        timelines=[
            (d.name, timeline(session)) for d in diarised_sets(rows) for session in d.sessions[:MOST_GROUPS]
        ],
        overall=overall,
        published=published,
        splits=splits,
        charts=[chart for chart in map(cost_chart, groups.values()) if chart],
        heard=heard,
        examples=examples(heard, example_count, runner) if heard else [],
    )
