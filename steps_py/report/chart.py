"""Where the marks of the chart of WER against CPU cost go. The template draws them as SVG.

Front ends crowd together, and a name beside a point would be as near to another. So each point bears a
number, which a list beside the chart explains.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from steps_py.report.axes import PLOT, Point, RateAxis, Tick
from steps_py.scoring.comparison import Comparison

RADIUS = 9
"""Of the disc that holds a number."""
FREE = PLOT.left + 28
"""Front ends that cost nothing stand here. A break parts them from the logarithmic axis."""
BREAK = FREE + 28

Place = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    label: str
    point: Point
    disc: Place
    """On the point, or where there is no room, near it at the end of a line."""
    unbeaten: bool
    """True if every front end with a lower WER costs more."""


@dataclass(frozen=True)
class CostChart:
    title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    marks: list[Mark]
    axis_break: float | None


def _place(own: Place, others: Sequence[Place], discs: Sequence[Place]) -> Place:
    """The nearest place for a disc that hides no other disc, and no other point."""

    def is_free(place: Place) -> bool:
        is_clear = all(math.dist(place, disc) > 2 * RADIUS + 1 for disc in discs)
        return is_clear and all(math.dist(place, point) > RADIUS + 4 for point in others)

    if is_free(own):
        return own
    for distance in range(2 * RADIUS, int(PLOT.right), RADIUS):
        for angle in (n * math.pi / 8 for n in (1, 7, -1, -7, 0, 8, 2, 6, -2, -6, 3, 5, -3, -5)):
            x, y = (
                round(own[0] + distance * math.cos(angle), 1),
                round(own[1] + distance * math.sin(angle), 1),
            )
            is_inside = PLOT.left + RADIUS < x < PLOT.right and PLOT.top < y < PLOT.bottom - RADIUS
            if is_inside and is_free((x, y)):
                return x, y
    return own


def cost_chart(rows: Sequence[Comparison]) -> CostChart | None:
    """For the ranked rows of one set and model; None unless there are costs to compare."""
    costed = [(row, row.system.cost) for row in rows if row.is_shown and row.system.cost is not None]
    decades = [math.log10(cost) for _, cost in costed if cost]
    if len(costed) < 2 or not decades:
        return None
    first, last = math.floor(min(decades)), math.floor(max(decades)) + 1
    axis, has_free = RateAxis.around(row.system for row, _ in costed), len(decades) < len(costed)

    def x(cost: float) -> float:
        start = BREAK + 24 if has_free else PLOT.left + 2 * RADIUS
        share = (math.log10(cost) - first) / (last - first) if cost else None
        return FREE if share is None else round(start + share * (PLOT.right - start), 1)

    points = [Point.at(row.system, x(cost), axis) for row, cost in costed]
    places = [(point.x, point.y) for point in points]
    marks: list[Mark] = []
    for n, (row, cost), point in zip(count(), costed, points):
        disc = _place(places[n], places[:n] + places[n + 1 :], [mark.disc for mark in marks])
        better = (other for rival, other in costed[:n] if rival.system.total.wer != row.system.total.wer)
        marks.append(Mark(row.label, point, disc, unbeaten=all(other > cost for other in better)))
    multiples = (1, 2, 5) if last - first <= 2 else (1,)
    costs = [*[0] * has_free, *(k * 10**n for n in range(first, last) for k in multiples), 10**last]
    title = f"{rows[0].system.set}, {rows[0].system.model}"
    return CostChart(title, [(x(c), f"{c:g}") for c in costs], axis.ticks, marks, BREAK if has_free else None)
