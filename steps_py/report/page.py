"""Fills the report's template."""

import base64
import hashlib
from collections import defaultdict
from pathlib import Path

import jinja2

from steps_py.core.files import read_text
from steps_py.core.jobs import Runner
from steps_py.report.axes import PLOT
from steps_py.report.chart import RADIUS, cost_chart
from steps_py.report.contents import Contents
from steps_py.report.diarisation import diarised_sets
from steps_py.report.examples import examples
from steps_py.report.sweep_chart import sweep_charts
from steps_py.report.tables import MOST_GROUPS, Table, by_model, by_set, method, metric_of
from steps_py.report.timeline import timeline
from steps_py.scoring.comparison import Comparison

_TEMPLATES = Path(__file__).with_name("templates")


def _scale(table: Table) -> tuple[float, float]:
    """The lowest WER that the table draws, and how far the highest lies above it."""
    cells = [cell for row in table.rows for cell in row]
    rates = [rate for cell in cells if cell.wer is not None for rate in (cell.wer, *(cell.interval or ()))]
    low = min(rates, default=0)
    return low, max(rates, default=0) - low or 1


def _rows_to_hear(contents: Contents) -> list[Comparison]:
    """Those of the set and model that has most."""
    groups = defaultdict(list)
    for name, rows in by_set(contents.rows).items():
        for row in rows:
            groups[name, row.system.model].append(row)
    return max(groups.values(), key=len)


def render(contents: Contents, example_count: int, runner: Runner) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    rows, groups, heard = contents.rows, by_model(contents.rows), _rows_to_hear(contents)
    environment.globals |= {"scale": _scale, "plot": PLOT, "radius": RADIUS, "most_sessions": MOST_GROUPS}
    environment.globals |= {"corpus": contents.corpus, "metric": metric_of(rows)}
    script = read_text(_TEMPLATES / "page.js")  # the page lets no other script run
    return environment.get_template("page.html").render(
        contents=contents,
        method=method(rows),
        timelines=[
            (d.name, timeline(session)) for d in diarised_sets(rows) for session in d.sessions[:MOST_GROUPS]
        ],
        sweeps=[chart for group in groups for chart in sweep_charts(group, contents.sweep_points)],
        charts=[chart for chart in map(cost_chart, groups) if chart],
        heard=heard[0].system,
        examples=examples(heard, example_count, runner),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
