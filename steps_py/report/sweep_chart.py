"""Where the lines of a chart of WER against a swept setting go. The template draws them as SVG."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from steps_py.frontend.variants import as_typed, variant_name
from steps_py.report.axes import PLOT, Point, RateAxis, Tick
from steps_py.report.frontends import SweepPoint
from steps_py.scoring.comparison import Comparison
from steps_py.scoring.results import System

_LETTER = 7
"""About the width of a character in a tick's label."""
_DODGE = 5
"""Lines lie this far apart sideways, so that their intervals do not hide each other."""


@dataclass(frozen=True)
class SweepChart:
    title: str
    setting: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: dict[str, list[Point]]
    """One for each front end and each choice of the other swept settings."""


def _ticks(places: Mapping[str, float]) -> list[Tick]:
    """Long values lose their start, and of many values only some are labelled."""
    room = max(8, int((PLOT.right - PLOT.left) / len(places) / _LETTER) - 1)
    labels = [value if len(value) <= room else f"…{value[1 - room :]}" for value in places]
    every = math.ceil(len(places) * (max(map(len, labels)) + 1) * _LETTER / (PLOT.right - PLOT.left))
    return list(zip(places.values(), labels, strict=True))[::every]


def _chart(setting: str, swept: Sequence[tuple[System, SweepPoint]]) -> SweepChart:
    """The values are evenly spaced: numbers by size, and others in the order given."""
    values = list(dict.fromkeys(as_typed(point.values[setting]) for _, point in swept))
    with suppress(ValueError):
        values = sorted(values, key=float)
    width = (PLOT.right - PLOT.left) / len(values)
    places = {value: round(PLOT.left + (n + 0.5) * width, 1) for n, value in enumerate(values)}
    series = defaultdict(list)
    for system, point in swept:
        others = {name: value for name, value in point.values.items() if name != setting}
        series[variant_name(point.frontend, others)].append((places[as_typed(point.values[setting])], system))
    axis, lines = RateAxis.around(system for system, _ in swept), {}
    for n, (name, own) in enumerate(series.items()):
        shift = (n - (len(series) - 1) / 2) * min(_DODGE, width / 2 / len(series))
        lines[name] = sorted(
            (Point.at(system, x + shift, axis) for x, system in own), key=lambda point: point.x
        )
    title = f"{setting}: {swept[0][0].set}, {swept[0][0].model}"
    return SweepChart(title, setting, _ticks(places), axis.ticks, lines)


def sweep_charts(rows: Sequence[Comparison], points: Mapping[str, SweepPoint]) -> Iterator[SweepChart]:
    """For the rows of one set and model, a chart for each setting. `points` are by front end."""
    systems = {row.system.frontend: row.system for row in rows}
    swept = [(systems[name], point) for name, point in points.items() if name in systems]
    for setting in dict.fromkeys(setting for _, point in swept for setting in point.values):
        yield _chart(setting, [(system, point) for system, point in swept if setting in point.values])
